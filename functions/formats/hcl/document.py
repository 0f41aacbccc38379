"""An HCL file: a root for its top-level attributes, if it has any, and one for each top-level block."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from typing import Self

from functions.formats.changes import Change, ListChange, MapChange
from functions.formats.document import Document
from functions.formats.hcl.blocks import Block, Parser
from functions.formats.hcl.editor import Editor, is_loose
from functions.formats.hcl.expressions import Node
from functions.formats.hcl.identity import IDENTITY, LOOSE
from functions.formats.hcl.strings import protect
from functions.formats.hcl.values import is_code, replace_within, split
from functions.formats.line_comments import LineCommentDocument
from functions.formats.splices import Splices
from functions.formats.tallies import HCL_TALLIES
from functions.formats.unread import UnreadDocument
from functions.formats.written import Written, repeated
from functions.text.lines import line_ending
from functions.values import Place, Value


class _Hcl(Document):
    """What holds for HCL whether or not its text has been parsed."""

    roots_are_ordered = False

    def stored_text(self, text: str) -> str:
        return protect(text)

    def shown_text(self, stored: str) -> str:
        parts = split(stored)
        if is_code(parts):
            return stored[2:-1]
        return stored if any(part.code for part in parts) else "".join(part.text for part in parts)

    def replaced_text(self, stored: str, search: str, replacement: str) -> str:
        return replace_within(stored, search, replacement)


class UnreadHclDocument(_Hcl, UnreadDocument):
    pass


class HclDocument(_Hcl, LineCommentDocument):
    tallies = HCL_TALLIES
    no_room = "choose a value that ends its line and is not a heredoc"

    def read(self) -> list[Value]:
        self._file = Parser(self.body).file()
        self._roots = [statement for statement in self._file.statements if isinstance(statement, Block)]
        if self._file.attributes:
            self._file.value = {IDENTITY: {**LOOSE}, **self._file.value}
            self._file.start = next(iter(self._file.attributes.values())).start
            self._roots.insert(0, self._file)
        self._members: dict[Node, dict[str, Node]] = {}
        self._eol = line_ending(self.body)
        return [root.value for root in self._roots]

    def splice(self, splices: Splices, change: ListChange) -> None:
        splices.replace_exactly(0, len(self.body), Editor(self.body, self._file).apply(self._roots, change))

    def edited(self, change: ListChange) -> Self:
        splices = Splices(self.body)
        self.splice(splices, change)
        roots = [root for root in _without_emptied(self._roots, change) if root != {IDENTITY: LOOSE}]
        return self._proved(splices, sorted(roots, key=lambda root: not is_loose(root)))

    def written_places(self) -> Iterator[tuple[Place, Written]]:
        for index, root in enumerate(self._roots):
            yield from self._written_block(root, (index,))

    def _written_block(self, block: Block, place: Place) -> Iterator[tuple[Place, Written]]:
        """The tree does not tell blocks from a list of objects, nor where a dynamic block stands among the others."""
        nested = {} if block is self._file else block.blocks
        order = [inner.keyword for inner in block.statements if isinstance(inner, Block) and "dynamic" in nested]
        header = " ".join([block.keyword, *block.labels])
        yield place, Written(f"{header} {{ … }}", spelling=repr([header, *order]) if order else "")
        for key, pair in block.attributes.items():
            yield from self._written_value([pair.node], (*place, key))
        for key, blocks in nested.items():
            yield (*place, key), Written(f"{key} {{ … }}", "blocks")
            for index, inner in enumerate(blocks):
                yield from self._written_block(inner, (*place, key, index))

    def _written_value(self, uses: list[Node], place: Place) -> Iterator[tuple[Place, Written]]:
        """The tree rounds numbers, drops a heredoc's CRs, and has the same string for `x` and `"${x}"`."""
        node = uses[-1]
        source = self.body[node.start : node.end] if len(uses) > 1 or not (node.items or node.pairs) else "…"
        inexact = isinstance(node.value, float) or (node.kind == "heredoc" and "\r" in source)
        own = Written(source, spelling=source if inexact else "code" if node.kind == "code" else "", start=node.start)
        yield place, repeated([*(Written(self.body[use.start : use.end]) for use in uses[:-1]), own])
        children: defaultdict[str | int, list[Node]] = defaultdict(list)
        for key, child in [(pair.key, pair.node) for pair in node.pairs] or enumerate(node.items):
            children[key].append(child)
        for key, namesakes in children.items():
            yield from self._written_value(namesakes, (*place, key))

    def ordered_parts(self) -> list[Hashable]:
        return []

    def _trail(self, place: Place) -> tuple[list[Block | Node], bool]:
        """The blocks and values on the way to a place, and whether they reach it."""
        trail: list[Block | Node] = []
        here: Block | Node | list[Block] | None = self._roots
        for key in place:
            if isinstance(here, Block):
                if key == IDENTITY:
                    break
                here = here.attributes[key].node if key in here.attributes else here.blocks.get(str(key))
            elif isinstance(key, int):
                items = here.items if isinstance(here, Node) else here or []
                here = items[key] if key < len(items) else None
            else:
                here = self._members_of(here).get(key) if isinstance(here, Node) else None
            if here is None:
                return trail, False
            trail.append(here[0] if isinstance(here, list) else here)
        return trail, bool(trail)

    def _members_of(self, node: Node) -> dict[str, Node]:
        if node not in self._members:
            self._members[node] = {pair.key: pair.node for pair in node.pairs}
        return self._members[node]

    def offset(self, place: Place) -> int:
        trail, _ = self._trail(place)
        return trail[-1].start if trail else 0

    def comment_anchors(self, place: Place) -> list[int]:
        trail, reached = self._trail(place)
        if not reached or (last := trail[-1]) is self._file:
            return []
        if isinstance(last, Block):
            return [last.opening, last.end]
        if last.kind == "heredoc":
            return []
        opening = [last.start + 1] if last.kind in ("tuple", "object") else []
        around = [outer.end for outer in reversed(trail) if outer is not self._file]
        return [*opening, *self.on_line_of(last.end, around)]

    def source(self, place: Place) -> str:
        root = self._roots[int(place[0])]
        statements = root.attributes.values() if root is self._file else [root]
        return "".join(self.body[statement.start : statement.stop] + self._eol for statement in statements)


def _without_emptied(blocks: list[Block], change: ListChange) -> list[Value]:
    """The new values of these blocks, without the keys whose last nested block was removed."""
    pruned = {id(inner.value): _pruned(blocks[index], inner) for index, inner in change.changed.items()}
    return [pruned.get(id(value), value) for value in change.value]


def _pruned(block: Block, change: Change) -> Value:
    if not isinstance(change, MapChange):
        return change.value
    value = dict(change.value)
    for key, inner in change.changed.items():
        if key in block.blocks and isinstance(inner, ListChange):
            value[key] = _without_emptied(block.blocks[key], inner)
            if not value[key]:
                del value[key]
    return value
