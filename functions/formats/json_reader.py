"""Read JSON, with the comments and trailing commas of settings files, into values and their spans."""

import json
import math
import re
from dataclasses import dataclass

from functions.errors import ParseError
from functions.formats.splices import scan
from functions.limits import LIMITS, too_deep, too_many_nodes
from functions.values import Value

SPELLING = re.compile(r"\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u....|\\.|.", re.DOTALL)  # of one character

_TOKEN = re.compile(
    r"[ \t\r\n]*+(?P<comments>(?:(?://[^\r\n]*+|/\*.*?\*/)[ \t\r\n]*+)++)?"
    r'(?P<token>"(?:[^"\\\x00-\x1f]++|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+(?P<closed>")?|[-+.\w]++|.|)',
    re.DOTALL,
)
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?P<decimal>(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?)")
_SURROGATE = re.compile("[\ud800-\udfff]")
_WORDS = {"true": True, "false": False, "null": None}
_LONGEST_NUMBER = 4000  # converting longer runs of digits takes quadratic time


@dataclass(slots=True)
class Node:
    value: Value
    start: int
    end: int
    children: "list[Node] | None" = None
    item_start: int = 0  # of the key, in an object
    key: str = ""
    key_end: int = 0


class Reader:
    """`root` is None for a text that holds no value."""

    def __init__(self, text: str) -> None:
        self.text, self.has_comments = text, False
        self._start = self._end = self._count = 0
        self._advance()
        self.root = self._tree() if self._token else None

    def _advance(self) -> None:
        found = scan(_TOKEN, self.text, self._end)
        comments, self._token, self._closed = found.groups()
        self._start, self._end = found.span("token")
        if comments:
            self.has_comments = True

    def _tree(self) -> Node:
        root = self._value(0)
        root.item_start = root.start
        stack = [] if root.children is None else [root]
        while stack:
            parent = stack[-1]
            closer = "}" if isinstance(parent.value, dict) else "]"
            if parent.children and self._token != closer:
                self._expect(",", f"a comma or {closer}")
            if self._token == closer:
                stack.pop().end = self._end
                self._advance()
            elif (child := self._item(parent, len(stack))).children is not None:
                stack.append(child)
        if self._token:
            raise self._unexpected("the end of the text, since a JSON file holds one value")
        return root

    def _item(self, parent: Node, depth: int) -> Node:
        start = self._start
        if isinstance(parent.value, list):
            node = self._value(depth)
            parent.value.append(node.value)
        else:
            if not self._token.startswith('"'):
                raise self._unexpected("a key in double quotes")
            key, key_end = self._string(), self._end
            self._advance()
            self._expect(":", "a colon")
            node = self._value(depth)
            node.key, node.key_end = key, key_end
            parent.value[key] = node.value
        node.item_start = start
        assert parent.children is not None
        parent.children.append(node)
        return node

    def _value(self, depth: int) -> Node:
        self._count += 1
        if self._count > LIMITS.nodes:
            raise self._error(too_many_nodes())
        if self._token in ("{", "["):
            if depth >= LIMITS.depth:
                raise self._error(too_deep())
            node = Node({} if self._token == "{" else [], self._start, self._end, [])
        else:
            node = Node(self._scalar(), self._start, self._end)
        self._advance()
        return node

    def _scalar(self) -> Value:
        token = self._token
        if token.startswith('"'):
            return self._string()
        if token in _WORDS:
            return _WORDS[token]
        found = _NUMBER.fullmatch(token)
        if not found:
            raise self._unexpected("a JSON value")
        # A number that no program could hold stays text, as it does in YAML.
        if len(token) > _LONGEST_NUMBER:
            return token
        if not found["decimal"]:
            return int(token)
        return number if math.isfinite(number := float(token)) else token

    def _string(self) -> str:
        token = self._token
        if not self._closed:
            stop = self.text[self._end : self._end + 1]
            if stop in "\r\n":
                raise self._error("this string has no closing quote on its line")
            reason = "this is not a JSON escape; write a backslash as \\\\"
            if stop != "\\":
                reason = f"the control character U+{ord(stop):04X} must be escaped in a string"
            raise ParseError.at(reason, self.text, self._end)
        if "\\" not in token:
            return token[1:-1]
        value: str = json.loads(token)
        if lone := _SURROGATE.search(value):
            offset = self._start + sum(map(len, SPELLING.findall(token)[: lone.start() + 1]))
            raise ParseError.at("half of a surrogate pair is not valid Unicode", self.text, offset)
        return value

    def _expect(self, token: str, description: str) -> None:
        if self._token != token:
            raise self._unexpected(description)
        self._advance()

    def _unexpected(self, wanted: str) -> ParseError:
        if self.text.startswith("/*", self._start):
            return self._error("this comment has no closing */")
        found = repr(self._token[:40]) if self._token else "the end of the text"
        return self._error(f"expected {wanted}, but found {found}")

    def _error(self, reason: str) -> ParseError:
        return ParseError.at(reason, self.text, self._start)
