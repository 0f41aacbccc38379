"""JSON, edited in place in the layout that the file has."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from functools import cached_property

from functions.errors import EngineError
from functions.formats.brackets import Bracketed
from functions.formats.changes import Change, ListChange, MapChange, Replace, plan
from functions.formats.document import only_root, repeated_key
from functions.formats.json_reader import SPELLING, Node, Reader
from functions.formats.spelling import hunks, respell
from functions.formats.spliced import SplicedDocument
from functions.formats.splices import Splices, scan
from functions.formats.tallies import JSON_TALLIES
from functions.formats.written import Written, repeated
from functions.values import Place, Value

_COLON = re.compile(r"[ \t]?:[ \t]?")
_NON_ASCII_ESCAPE = re.compile(r"\\u(?!00[0-7])[0-9a-fA-F]{4}")
_LINE_TAIL = re.compile(r"(?:[ \t]*+,)?(?P<gap>[ \t]*+)(?P<comment>//[^\r\n]*|/\*(?:(?!\*/)[^\r\n])*+\*/|)")
_LINE_IS_OVER = re.compile(r"[ \t]*+(?:[\r\n]|\Z)")


class JsonDocument(SplicedDocument):
    """A text without a value reads as an empty object."""

    tallies = JSON_TALLIES

    def read(self) -> list[Value]:
        reader = Reader(self.body)
        self.root, self._has_comments = reader.root, reader.has_comments
        self._members: dict[int, dict[str, Node]] = {}
        return [self.root.value if self.root else {}]

    def splice(self, splices: Splices, change: ListChange) -> None:
        value = only_root(change.value, "JSON")
        inner = change.changed.get(0) or plan(self.roots[0], value)
        if inner is None:
            return
        writer = _Writer(self, splices)
        if self.root:
            writer.change(self.root, inner, "", spread=writer.spread)
        else:
            lead = "\n" if self.body[-1:] not in "\r\n" else ""
            splices.insert(len(self.body), lead + writer.render(value, spread=True) + "\n")

    def written_places(self) -> Iterator[tuple[Place, Written]]:
        return self._written([self.root], (0,)) if self.root else iter(())

    def _written(self, uses: list[Node], place: Place) -> Iterator[tuple[Place, Written]]:
        """Readers that keep a number's digits see more of it than a float holds."""
        node = uses[-1]
        source = self.body[node.start : node.end] if node.children is None or len(uses) > 1 else "…"
        own = Written(source, spelling=source if self.body[node.start] in "-0123456789" else "", start=node.start)
        yield place, repeated([*(Written(self.body[use.start : use.end]) for use in uses[:-1]), own])
        children: defaultdict[str | int, list[Node]] = defaultdict(list)
        for index, child in enumerate(node.children or ()):
            children[child.key if isinstance(node.value, dict) else index].append(child)
        for key, namesakes in children.items():
            yield from self._written(namesakes, (*place, key))

    def ordered_parts(self) -> list[Hashable]:
        return [self.root is None]

    def _nearest(self, place: Place) -> tuple[Node | None, bool]:
        """The node at a place or else its nearest ancestor, and whether the place itself was found."""
        node = self.root
        for key in place[1:]:
            if node is None or not (children := node.children):
                return node, False
            if isinstance(node.value, dict) and key in node.value:
                if node.start not in self._members:
                    self._members[node.start] = {child.key: child for child in children}
                node = self._members[node.start][str(key)]
            elif isinstance(node.value, list) and isinstance(key, int) and key < len(children):
                node = children[key]
            else:
                return node, False
        return node, True

    def offset(self, place: Place) -> int:
        node, _ = self._nearest(place)
        return node.item_start if node else 0

    def _tail(self, place: Place) -> re.Match[str] | None:
        """The rest of the line after a value, or after its opening bracket. None if more data follows there."""
        node, exact = self._nearest(place)
        if node is None or not exact:
            return None
        ends = (node.start + 1, node.end) if node.children else (node.end,)
        tails = (scan(_LINE_TAIL, self.body, end) for end in ends)
        return next((tail for tail in tails if _LINE_IS_OVER.match(self.body, tail.end())), None)

    def comment(self, place: Place) -> str:
        tail = self._tail(place) if self._has_comments else None
        return tail["comment"].rstrip() if tail else ""

    def splice_comment(self, splices: Splices, place: Place, comment: str) -> None:
        tail = self._tail(place)
        if not comment:
            if tail and tail["comment"]:
                splices.delete(tail.start("gap"), tail.end())
        elif not self._has_comments:
            raise EngineError("JSON has no comments; one is written only into a file that already has some")
        elif tail is None:
            raise EngineError(f"line {self.line(place)}: this value does not end its line, so no comment can follow it")
        else:
            splices.replace(tail.start("gap"), tail.end(), f"{(tail['comment'] and tail['gap']) or ' '}// {comment}")


class _Writer:
    """`margin` is the indentation of the line that a node starts on; `spread` means one item a line."""

    def __init__(self, document: JsonDocument, splices: Splices) -> None:
        self.document, self.splices, self.text = document, splices, document.body
        root = document.root
        items = (root.children if root else None) or []
        self.spread = not items or splices.starts_line(items[-1].item_start)
        self.ascii_only = self.text.isascii() and _NON_ASCII_ESCAPE.search(self.text) is not None
        self.step = "  "
        if root and items and self.spread:
            self.step = self._margin(items[-1], "").removeprefix(self._margin(root, ""))

    @cached_property
    def colon(self) -> str:
        """What stands between the first key and its value."""
        waiting = [self.document.root] if self.document.root else []
        for node in waiting:
            if node.children and isinstance(node.value, dict):
                return self._colon_of(node.children[0]) or ": "
            waiting += node.children or []
        return ": "

    def _colon_of(self, member: Node) -> str:
        written = self.text[member.key_end : member.start]
        return written if _COLON.fullmatch(written) else ""

    def _margin(self, node: Node, outer: str) -> str:
        if not self.splices.starts_line(node.item_start):
            return outer
        start = node.item_start
        while start and self.text[start - 1] in " \t":
            start -= 1
        return self.text[start : node.item_start]

    def render(self, value: Value, *, spread: bool = False) -> str:
        comma = ", " if not spread and self.colon.endswith(" ") else ","
        try:
            return json.dumps(
                value,
                ensure_ascii=self.ascii_only,
                allow_nan=False,
                indent=self.step if spread else None,
                separators=(comma, self.colon),
            )
        except ValueError:
            raise EngineError("JSON cannot hold NaN, infinity or a number of thousands of digits") from None

    def change(self, node: Node, change: Change, margin: str, *, spread: bool) -> None:
        margin = self._margin(node, margin)
        if isinstance(change, Replace):
            self._replace(node, change.value, margin, spread)
        elif not node.children:
            self._fill(node, change.value, margin, spread)
        elif isinstance(change, MapChange):
            self._change_object(node, node.children, change, margin)
        else:
            for index, inner in change.changed.items():
                self._change_item(node.children[index], inner, margin)
            spread = self.splices.starts_line(node.children[-1].item_start)
            texts = {i: [self.render(item, spread=spread) for item in new] for i, new in change.inserted.items()}
            self._rearrange(node, node.children, set(change.removed), texts)

    def _change_item(self, node: Node, change: Change, margin: str) -> None:
        self.change(node, change, margin, spread=self.splices.starts_line(node.item_start))

    def _replace(self, node: Node, value: Value, margin: str, spread: bool) -> None:
        written = self.text[node.start : node.end]
        if isinstance(value, str) and written.startswith('"') and "\\" in written:
            spellings = SPELLING.findall(written[1:-1])
            parts = respell(node.value, spellings, hunks(node.value, value), lambda new: self.render(new)[1:-1])
            text = f'"{"".join(parts)}"'
        else:
            text = self.render(value, spread=spread).replace("\n", "\n" + margin)
        self.splices.replace(node.start, node.end, text)

    def _fill(self, node: Node, value: Value, margin: str, spread: bool) -> None:
        """Give an empty object or array its first items, after any comments that it holds."""
        inside = self.text[node.start + 1 : node.end - 1]
        text = self.render(value, spread=spread or "\n" in inside or "\r" in inside)
        self.splices.replace(node.start + 1 + len(inside.rstrip()), node.end, text[1:].replace("\n", "\n" + margin))

    def _change_object(self, node: Node, members: list[Node], change: MapChange, margin: str) -> None:
        indexes = {member.key: index for index, member in enumerate(members)}
        if len(indexes) < len(members):
            counts = Counter(member.key for member in members)
            for key in (*change.changed, *change.removed):
                if counts[key] > 1:
                    raise repeated_key(key, self.document.line_at(members[indexes[key]].item_start))
        for key, inner in change.changed.items():
            self._change_item(members[indexes[key]], inner, margin)
        spread, colon = self.splices.starts_line(members[-1].item_start), self._colon_of(members[-1]) or self.colon
        texts = [self.render(key) + colon + self.render(item, spread=spread) for key, item in change.added.items()]
        self._rearrange(node, members, {indexes[key] for key in change.removed}, {len(members): texts} if texts else {})

    def _rearrange(self, node: Node, items: list[Node], removed: set[int], inserted: dict[int, list[str]]) -> None:
        if not (removed or inserted):
            return
        spans = [(item.item_start, item.end) for item in items]
        start, end = spans[0]
        if len(items) == 1 and inserted and not self.colon.endswith(" ") and not self.splices.starts_line(start):
            # A single item shows no comma to copy, but the colon shows that the file is minified.
            before, after = inserted.get(0, []), inserted.get(1, [])
            if removed:
                self.splices.replace(start, end, ",".join(before + after))
            else:
                self.splices.insert(start, "".join(f"{text}," for text in before))
                self.splices.insert(end, "".join(f",{text}" for text in after))
        else:
            Bracketed(self.splices, (node.start + 1, node.end - 1), spans).edit(removed, inserted)
