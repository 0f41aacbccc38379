"""A TOML file: one root, with values from tomli and places from the outline."""

import re
from collections.abc import Hashable, Iterator

import tomli

from functions.errors import EngineError, ParseError
from functions.formats.changes import ListChange, MapChange, plan
from functions.formats.document import only_root
from functions.formats.line_comments import LineCommentDocument
from functions.formats.splices import Splices
from functions.formats.tallies import TOML_TALLIES
from functions.formats.toml.editor import Editor
from functions.formats.toml.outline import Malformed, Node, Outline
from functions.formats.toml.scalars import is_kept_as_text
from functions.formats.written import Written
from functions.values import Place, Value

_LOCATED = re.compile(r"(.*) \(at (?:line (\d+), column (\d+)|end of document)\)", re.DOTALL)


class TomlDocument(LineCommentDocument):
    tallies = TOML_TALLIES
    no_room = "choose a value that ends its line, or a table that has a header"

    def read(self) -> list[Value]:
        if lone := re.search(r"\r(?!\n)", self.body):
            raise ParseError.at("TOML's lines end in LF or CRLF, not in CR alone", self.body, lone.start())
        try:
            self._root = Outline(self.body).root
        except Malformed:
            self._load()
            raise
        return [self._plain(self._load(), self._root)]

    def _load(self) -> Value:
        try:
            return tomli.loads(self.body)
        except tomli.TOMLDecodeError as error:
            found = _LOCATED.fullmatch(str(error))
            assert found is not None
            reason = found[1][0].lower() + found[1][1:200]
            if found[2]:
                raise ParseError(reason, int(found[2]), int(found[3])) from None
            raise ParseError.at(reason, self.body, len(self.body.rstrip())) from None

    def _plain(self, value: Value, node: Node) -> Value:
        if isinstance(value, dict):
            return {key: self._plain(item, node.children[key]) for key, item in value.items()}
        if isinstance(value, list):
            return [*map(self._plain, value, node.items)]
        return self.body[node.start : node.end] if is_kept_as_text(value) else value

    def splice(self, splices: Splices, change: ListChange) -> None:
        if not isinstance(root := only_root(change.value, "TOML"), dict):
            raise EngineError("a file in TOML is a table, and cannot be a single value or a list")
        replaced = change.inserted or change.removed
        inner = plan(self.roots[0], root) if replaced else change.changed.get(0)
        if isinstance(inner, MapChange):
            splices.replace_exactly(0, len(self.body), Editor(self.body, self._root).apply(inner))

    def written_places(self) -> Iterator[tuple[Place, Written]]:
        return self._written(self._root, self.roots[0], (0,))

    def _written(self, node: Node, value: Value, place: Place) -> Iterator[tuple[Place, Written]]:
        """The tree has dates, inf and nan as strings, rounds floats, and drops the CR of a line break in a string."""
        if node.kind == "scalar":
            source = self.body[node.start : node.end]
            exact = isinstance(value, int) or (source[0] in "'\"" and "\r" not in source)
            yield place, Written(source, spelling="" if exact else source, start=node.start)
        for key, child in node.children.items() or enumerate(node.items):
            yield from self._written(child, value[key], (*place, key))

    def ordered_parts(self) -> list[Hashable]:
        return []

    def _trail(self, place: Place) -> list[Node]:
        """The nodes on the way to a place, as far as they exist."""
        trail = [self._root]
        for key in place[1:]:
            node = trail[-1]
            if key not in (node.children if isinstance(key, str) else range(len(node.items))):
                break
            trail.append(node.children[key] if isinstance(key, str) else node.items[key])
        return trail

    def offset(self, place: Place) -> int:
        return self._trail(place)[-1].start

    def comment_anchors(self, place: Place) -> list[int]:
        trail = self._trail(place)
        node = trail[-1]
        if len(trail) < max(len(place), 2) or node.kind in ("implied", "dotted"):
            return []
        opening = [node.start + 1] if node.kind == "array" else []
        around = [outer.end for outer in reversed(trail) if outer.kind in ("array", "inline")]
        return [*opening, node.end, *self.on_line_of(node.end, around)]
