"""Find where each key, value and table of a TOML text stands. What they mean is left to tomli."""

import re
from dataclasses import dataclass, field
from typing import Literal

from functions.errors import ParseError
from functions.formats.splices import scan
from functions.formats.toml.scalars import read_key
from functions.limits import LIMITS, too_deep, too_many_nodes

_BASIC, _LITERAL = r'"(?:[^"\\\n]++|\\.)*+"', r"'[^'\n]*+'"
_KEY = re.compile(rf"[A-Za-z0-9_-]++|{_BASIC}|{_LITERAL}")
_DOT = re.compile(r"[ \t]*\.[ \t]*")
_EQUALS = re.compile(r"[ \t]*=[ \t]*")
_OPEN_HEADER = re.compile(r"(\[\[?)[ \t]*")
_CLOSE_HEADER = re.compile(r"[ \t]*\]\]?")
_STRING = re.compile(
    r'"""(?:[^"\\]++|\\[\s\S]|"(?!""))*+"{3,5}|' + rf"'''(?:[^']++|'(?!''))*+'{{3,5}}|{_BASIC}|{_LITERAL}"
)
_BARE = re.compile(r"(?:\d{4}-\d\d-\d\d (?=\d\d:))?[A-Za-z0-9_+.:-]++")
_FILLER = re.compile(r"(?:[ \t\r\n]++|#[^\n]*+)*+")
_LONGEST_NUMBER = 1000  # Python refuses to print integers that are much longer

# "table" has a header, or is the file; "implied" is only named by longer headers; "tables" is an array of tables.
Kind = Literal["scalar", "array", "inline", "table", "implied", "dotted", "tables"]


@dataclass(slots=True, eq=False)
class Entry:
    """`key = value`."""

    body: "Body"
    index: int
    start: int
    equals: str  # with the space around it
    value: "Node"


@dataclass(slots=True, eq=False)
class Body:
    """The entries below one header, above the first header, or between braces."""

    start: int
    end: int  # of the header or the braces
    inline: bool = False
    entries: list[Entry] = field(default_factory=list)


@dataclass(slots=True, eq=False)
class Node:
    kind: Kind
    start: int
    end: int
    children: dict[str, "Node"] = field(default_factory=dict)
    items: list["Node"] = field(default_factory=list)
    name: str = ""  # a table's dotted name, as its header or its keys spell it
    body: Body | None = None  # where its keys are written
    entries: list[Entry] = field(default_factory=list)  # the entries that define it; a dotted table has several
    sections: list[Body] = field(default_factory=list)  # its own header and all that lie below it


class Malformed(ParseError):
    """The outline is more lenient than TOML, so tomli can say what is wrong at this place or before it."""


class Outline:
    """Runs before tomli, to enforce the limits on depth and size that tomli lacks."""

    def __init__(self, text: str) -> None:
        self.text, self._at, self._count = text, 0, 0
        self.root = table = Node("table", 0, 0, body=Body(0, 0))
        depth = 1
        while self._skip():
            if opening := _OPEN_HEADER.match(text, self._at):
                table, depth = self._header(opening)
            else:
                self._entry(table, depth)

    def _skip(self) -> str:
        self._at = scan(_FILLER, self.text, self._at).end()
        return self.text[self._at : self._at + 1]

    def _take(self, pattern: re.Pattern[str]) -> str:
        found = pattern.match(self.text, self._at)
        if not found:
            if (odd := self.text[self._at : self._at + 1]) > "~" and not odd.isprintable():
                raise ParseError.at(f"remove the invisible character U+{ord(odd):04X}", self.text, self._at)
            raise Malformed.at("this is not valid TOML", self.text, self._at)
        self._at = found.end()
        return found[0]

    def _node(self, kind: Kind, start: int, depth: int, name: str = "") -> Node:
        self._count += 1
        if depth > LIMITS.depth and kind != "scalar":
            raise ParseError.at(too_deep(), self.text, start)
        if self._count > LIMITS.nodes:
            raise ParseError.at(too_many_nodes(), self.text, start)
        return Node(kind, start, self._at, name=name)

    def _keys(self) -> list[tuple[str, int]]:
        """Each part of a dotted key, and where it ends."""
        keys = [(read_key(self._take(_KEY)), self._at)]
        while dot := _DOT.match(self.text, self._at):
            if len(keys) > LIMITS.depth:
                raise ParseError.at(too_deep(), self.text, self._at)
            self._at = dot.end()
            keys.append((read_key(self._take(_KEY)), self._at))
        return keys

    def _header(self, opening: re.Match[str]) -> tuple[Node, int]:
        start, self._at = opening.span()
        keys = self._keys()
        self._take(_CLOSE_HEADER)
        section, node, depth = Body(start, self._at), self.root, 1
        node.sections.append(section)
        for key, end in keys:
            depth += 1
            appending = opening[1] == "[[" and end == keys[-1][1]
            if key not in node.children:
                name = self.text[opening.end() : end]
                node.children[key] = self._node("tables" if appending else "implied", start, depth, name)
            node = node.children[key]
            if node.kind == "tables":
                node.sections.append(section)
                depth += 1
                if appending:
                    node.items.append(self._node("table", start, depth, node.name))
                node = node.items[-1]
            node.sections.append(section)
        node.kind, node.body, node.start, node.end = "table", section, start, self._at
        return node, depth

    def _entry(self, table: Node, depth: int) -> None:
        start, body = self._at, table.body
        assert body is not None
        *parents, (last, _) = self._keys()
        equals = self._take(_EQUALS)
        entry = Entry(body, len(body.entries), start, equals, self._value(depth + len(parents) + 1))
        body.entries.append(entry)
        for level, (key, end) in enumerate(parents, depth + 1):
            if key not in table.children:
                table.children[key] = self._node("dotted", start, level)
            table = table.children[key]
            table.kind, table.body, table.name = "dotted", body, self.text[start:end]
            table.entries.append(entry)
        table.children[last] = entry.value
        entry.value.entries.append(entry)

    def _value(self, depth: int) -> Node:
        start = self._at
        opening = self.text[start : start + 1]
        if opening not in ("[", "{"):
            if opening in ("'", '"'):
                self._take(_STRING)
            elif len(self._take(_BARE)) > _LONGEST_NUMBER:
                raise ParseError.at(f"a number may have at most {_LONGEST_NUMBER:,} characters", self.text, start)
            return self._node("scalar", start, depth)
        node = self._node("array" if opening == "[" else "inline", start, depth)
        node.body = Body(start, start, inline=True)
        self._at += 1
        while self._skip() not in ("]", "}"):
            if opening == "[":
                node.items.append(self._value(depth + 1))
            else:
                self._entry(node, depth)
            if self._skip() == ",":
                self._at += 1
        self._at = node.end = node.body.end = self._at + 1
        return node
