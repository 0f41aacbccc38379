"""Parse HCL's expressions: constants become values with their places, and the rest is checked and kept as text."""

import math
import re
from dataclasses import dataclass, field
from typing import Literal

from functions.errors import ParseError
from functions.formats.hcl.strings import ESCAPE, Part, flush_left, template, unescape, unprotect
from functions.formats.splices import scan
from functions.limits import LIMITS, too_deep, too_many_nodes
from functions.values import Value

NAME = re.compile(r"[^\W\d][\w-]*+")
SPACE = re.compile(r"(?:[ \t]++|/\*.*?\*/)*+", re.DOTALL)
LINES = re.compile(r"(?:[ \t\r\n]++|(?:#|//)[^\n]*+|/\*.*?\*/)*+", re.DOTALL)
LINE_END = re.compile(r"(?:(?:#|//)[^\r\n]*+)?(?=\r?\n|\Z)")
_NUMBER = re.compile(r"-?[0-9]++(\.[0-9]++)?([eE][+-]?[0-9]++)?")
_OPERATOR = re.compile(r"[=!<>]=|&&|\|\||[-+*%<>?]|/(?![/*])")
_SUFFIX = re.compile(r"\[|\.(?!\.)")
_MEMBER = re.compile(rf"\*|[0-9]++|{NAME.pattern}")
_FUNCTION = re.compile(rf"{NAME.pattern}(?:::{NAME.pattern})*+")
_FOR = re.compile(r"for\s++(?=[^\W\d])")
_HEREDOC = re.compile(rf"<<(-?)({NAME.pattern})\r?\n")
_TEXT = r"\$\$\{|%%\{|[$%](?!\{)"
_QUOTED_TEXT = re.compile(rf'(?:[^"\\$%\r\n]++|{ESCAPE}|{_TEXT})*+')
_LINE_TEXT = re.compile(rf"(?:[^$%\n]++|{_TEXT})*+\n?")
_BARE_TEXT = re.compile(rf"(?:[^$%]++|{_TEXT})*+")
_MARKER = re.compile(rf"[ \t]*+({NAME.pattern})[ \t]*+(?=\r?\n|\Z)")
_KEYWORDS = {"true": True, "false": False, "null": None}
_LONGEST_NUMBER = 1000  # Python refuses to print integers that are much longer

Kind = Literal["constant", "quoted", "heredoc", "tuple", "object", "code"]


@dataclass(slots=True, eq=False)
class Node:
    kind: Kind
    start: int
    end: int
    value: Value = None
    items: list["Node"] = field(default_factory=list)
    pairs: list["Pair"] = field(default_factory=list)


@dataclass(slots=True, eq=False)
class Pair:
    """An attribute, or an item of an object."""

    key: str
    start: int
    key_end: int
    node: Node
    stop: int = 0  # of an attribute: where its line's break is


class Expressions:
    """`gap` is what may stand between two tokens: SPACE where a line break ends the expression, else LINES."""

    def __init__(self, text: str) -> None:
        self.text, self.at, self.depth = text, 0, 0
        self._count, self._heredoc_end = 0, -1

    def fail(self, reason: str, at: int | None = None) -> ParseError:
        return ParseError.at(reason, self.text, self.at if at is None else at)

    def expected(self, what: str) -> ParseError:
        if self.text.startswith("/*", self.at):
            return self.fail("this comment is never closed")
        if self.text.startswith("<<", self.at):
            return self.fail("a heredoc opens with <<NAME, and nothing may follow on that line, not even a space")
        found = self.text[self.at : self.at + 1]
        names = {"": "the end of the text", "\n": "the end of the line", "\r": "the end of the line"}
        return self.fail(f"expected {what}, not {names.get(found, repr(found))}")

    def skip(self, gap: re.Pattern[str] = LINES) -> str:
        self.at = scan(gap, self.text, self.at).end()
        return self.text[self.at : self.at + 1]

    def accept(self, token: str, gap: re.Pattern[str] = LINES) -> bool:
        self.skip(gap)
        found = self.text.startswith(token, self.at)
        self.at += len(token) * found
        return found

    def require(self, token: str, gap: re.Pattern[str] = LINES) -> None:
        if not self.accept(token, gap):
            raise self.expected(repr(token))

    def take(self, pattern: re.Pattern[str], what: str, gap: re.Pattern[str] = LINES) -> str:
        self.skip(gap)
        if not (found := pattern.match(self.text, self.at)):
            raise self.expected(what)
        self.at = found.end()
        return found[0]

    def descend(self, levels: int = 1) -> None:
        self.depth += levels
        self._count += 1
        if self.depth > LIMITS.depth:
            raise self.fail(too_deep())
        if self._count > LIMITS.nodes:
            raise self.fail(too_many_nodes())

    def expression(self, gap: re.Pattern[str] = LINES) -> Node:
        self.skip(gap)
        self.descend()
        start = self.at
        node = self._operand(gap)
        while True:
            end = self.at
            self.skip(gap)
            if suffix := _SUFFIX.match(self.text, self.at):
                self.at += 1
                if suffix[0] == ".":
                    self.take(_MEMBER, "a name", gap)
                else:
                    if not self.accept("*"):
                        self.expression()
                    self.require("]")
            elif operator := _OPERATOR.match(self.text, self.at):
                self.at = operator.end()
                if operator[0] == "?":
                    self.expression(gap)
                    self.require(":", gap)
                self.descend(0)
                self._operand(gap)
            else:
                break
        self.at = end
        self.depth -= 1
        if node and (node.start, node.end) == (start, end):
            return node
        source = self.text[start:end].replace("\r\n", "\n") + "\n" * (end == self._heredoc_end)
        return Node("code", start, end, f"${{{source}}}")

    def _operand(self, gap: re.Pattern[str]) -> Node | None:
        """Read one operand. Returns None unless it is a constant or a collection."""
        while (first := self.skip(gap)) in ("!", "-") and not _NUMBER.match(self.text, self.at):
            self.at += 1
        start = self.at
        if first == '"':
            return self.quoted()
        if first in ("[", "{"):
            self.at += 1
            self.skip()
            if _FOR.match(self.text, self.at):
                self._comprehension(first)
                return None
            return self._tuple(start) if first == "[" else self._object(start)
        if first == "(":
            self.at += 1
            self.expression()
            self.require(")")
            return None
        if number := _NUMBER.match(self.text, start):
            return self._number(number)
        if opening := _HEREDOC.match(self.text, start):
            return self._heredoc(opening)
        name = self.take(_FUNCTION, "a value", gap)
        end = self.at
        if self.accept("(", gap):
            self._arguments()
            return None
        self.at = end
        return Node("constant", start, end, _KEYWORDS[name]) if name in _KEYWORDS else None

    def _number(self, found: re.Match[str]) -> Node | None:
        self.at = found.end()
        if len(found[0]) > _LONGEST_NUMBER:
            return None
        value = float(found[0]) if found.lastindex else int(found[0])
        return None if value in (math.inf, -math.inf) else Node("constant", *found.span(), value)

    def _arguments(self) -> None:
        while not self.accept(")"):
            self.expression()
            if self.accept("...") or not self.accept(","):
                self.require(")")
                return

    def _tuple(self, start: int) -> Node:
        items = []
        while not self.accept("]"):
            items.append(self.expression())
            if not self.accept(",") and self.skip() != "]":
                raise self.expected("',' or ']'")
        return Node("tuple", start, self.at, [item.value for item in items], items=items)

    def _object(self, start: int) -> Node:
        pairs = []
        while not self.accept("}"):
            key = self.expression(SPACE)
            source = self.text[key.start : key.end]
            if not self.accept(":", SPACE):
                self.require("=", SPACE)
            name = source if not isinstance(key.value, str) or NAME.fullmatch(source) else key.value
            pairs.append(Pair(name, key.start, key.end, self.expression(SPACE)))
            if not self.accept(",", SPACE) and self.skip(SPACE) != "}":
                self.take(LINE_END, "',', '}' or a new line", SPACE)
        return Node("object", start, self.at, {pair.key: pair.node.value for pair in pairs}, pairs=pairs)

    def _loop_head(self) -> None:
        self.require("for")
        self.take(NAME, "a name")
        if self.accept(","):
            self.take(NAME, "a name")
        self.require("in")

    def _comprehension(self, opening: str) -> None:
        self._loop_head()
        self.expression()
        self.require(":")
        self.expression()
        if opening == "{":
            self.require("=>")
            self.expression()
            self.accept("...")
        if self.accept("if"):
            self.expression()
        self.require("]" if opening == "[" else "}")

    def quoted(self) -> Node:
        start = self.at
        self.at += 1
        parts = self.parts(_QUOTED_TEXT)
        if self.text.startswith("\\", self.at):
            raise self.fail("HCL has no such escape; a backslash is written \\\\")
        if not self.text.startswith('"', self.at):
            raise self.fail("this string is not closed on its line", start)
        self.at += 1
        return Node("quoted", start, self.at, template(parts))

    def _heredoc(self, opening: re.Match[str]) -> Node:
        self.at = opening.end()
        self.parts(_LINE_TEXT, opening[2])
        if not (marker := _MARKER.match(self.text, self.at)):
            raise self.fail(f"this heredoc has no closing line {opening[2][:100]}", opening.start())
        text = self.text[opening.end() : self.at].replace("\r\n", "\n")
        self.at = self._heredoc_end = marker.end(1)
        return Node("heredoc", opening.start(), self.at, flush_left(text) if opening[1] else text)

    def parts(self, literal: re.Pattern[str] = _BARE_TEXT, marker: str = "") -> list[Part]:
        """Read a template for as long as it goes, or up to the line that holds `marker`."""
        parts: list[Part] = []
        unclosed: list[str] = []
        while not (marker and self._closes(marker)):
            start = self.at
            if text := scan(literal, self.text, start)[0]:
                self.at += len(text)
                parts.append(Part(unescape(unprotect(text)) if literal is _QUOTED_TEXT else unprotect(text)))
            elif self.text.startswith(("${", "%{"), start):
                self._code(unclosed)
                parts.append(Part(self.text[start : self.at].replace("\r\n", "\n"), code=True))
            else:
                break
        if unclosed:
            raise self.fail(f"expected %{{ end{unclosed[-1]} }}")
        return parts

    def _closes(self, marker: str) -> bool:
        found = self.text[self.at - 1] == "\n" and _MARKER.match(self.text, self.at)
        return bool(found and found[1] == marker)

    def _code(self, unclosed: list[str]) -> None:
        start = self.at
        self.at += 2
        self.accept("~")
        self.descend()
        word = self.take(NAME, "a directive") if self.text[start] == "%" else ""
        if word == "for":
            self.at -= len(word)
            self._loop_head()
        if word in ("", "if", "for"):
            self.expression()
            unclosed += [word] if word else []
        elif not unclosed or (word, unclosed[-1]) not in (("else", "if"), ("endif", "if"), ("endfor", "for")):
            raise self.fail(f"%{{ {word[:100]} }} does not belong here", start)
        elif word != "else":
            unclosed.pop()
        self.accept("~")
        self.require("}")
        self.depth -= 1
