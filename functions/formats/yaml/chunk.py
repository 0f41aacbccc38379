"""One document of a YAML stream. An edit re-reads only the document that it touches."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache

from functions.errors import ParseError
from functions.formats.changes import Change, Swap, plan, replaced, replacements
from functions.formats.yaml import skim
from functions.formats.yaml.aliases import unshare
from functions.formats.yaml.editor import Editor, StyleKept
from functions.formats.yaml.excerpts import Excerpt, changed_entries
from functions.formats.yaml.geometry import Geometry
from functions.formats.yaml.nodes import Branch, ParsedDocument
from functions.formats.yaml.places import comment_slot, comment_span, offset_of, trail, value_node
from functions.formats.yaml.reader import count_events, read
from functions.formats.yaml.scalars import Schema, write_scalar
from functions.limits import LIMITS
from functions.values import Place, Value, leaves, lookup, same, with_value, written_alike

_STREAM_EVENTS = 2
_LONGEST_REMEMBERED = 1000
_MOST_SKIMS = 10  # by then, one parse would have cost as much


class Chunk:
    """The text from `start` to `end` of `stream`: a document with the marker before it and the comments after it."""

    def __init__(
        self, schema: Schema, stream: str, start: int, end: int, value: Value, parsed: ParsedDocument | None
    ) -> None:
        self.schema, self.stream, self.start, self.end, self.value = schema, stream, start, end, value
        self.text = stream[start:end]
        self._parsed = parsed
        self._before_swap: Chunk | None = None  # has the same comments, so asking for one costs no second parse
        self._swaps: list[Place] | None = None  # where it differs from that chunk, if that is known
        self.recommented: tuple[Chunk, list[Place]] | None = None  # only there may that chunk's comments differ
        self._excerpt: tuple[Excerpt, Chunk] | None = None  # some of its entries, which answer without a parse of all
        self._skims = 0
        self._scalars: dict[Place, skim.Scalar | None] = {}

    @classmethod
    def split(cls, text: str, schema: Schema) -> list["Chunk"]:
        documents = read(text, schema)
        bounds = [0, *(document.start for document in documents[1:]), len(text)]
        chunks = [cls(schema, text, bounds[i], bounds[i + 1], doc.value, doc) for i, doc in enumerate(documents)]
        return chunks or [cls(schema, text, 0, len(text), None, None)]

    @property
    def parsed(self) -> ParsedDocument:
        """Where the value was known without parsing, the spans are read only if someone asks."""
        if self._parsed is None:
            self._parsed, self._before_swap = read(self.stream, self.schema)[0], None
        return self._parsed

    @cached_property
    def geometry(self) -> Geometry:
        return Geometry(self.stream, self.start, self.end)

    def edited(self, change: Change) -> "Chunk | None":
        """None if no way of writing the change reads back as intended."""
        if self._parsed is None and (chunk := self.swapped(replacements(change) or [])):
            return chunk
        for style_kept in StyleKept:
            with suppress(ParseError):
                editor = self._editor(change, style_kept)
                text = editor.result()
                if not self.text.endswith(("\n", "\r")):
                    text = text.removesuffix(editor.eol)
                if self._swap_is_sound(editor, text):
                    return self._after_swap(text, replaced(self.value, change))
                if chunk := self.settled(text, change.value, max(style_kept, StyleKept.STYLE)):
                    return chunk
        return None

    def revised(self, text: str, spare_nodes: int) -> "Chunk | None":
        """A chunk of that text, for which only the entries that differ are read. None if it has to be parsed whole."""
        excerpt = changed_entries(self.text, self.value, text)
        if not excerpt or not self._may_skim():
            return None
        new = self._read_entries(excerpt, spare_nodes)
        if new and isinstance(new.value, list) and len(new.value) != excerpt.stop - excerpt.first:
            # The later elements move, so their comments have to be compared too.
            excerpt = changed_entries(self.text, self.value, text, to_the_end=True)
            new = excerpt and self._read_entries(excerpt, spare_nodes)
        if not excerpt or not new or not (joined := excerpt.joined(new.value)):
            return None
        old = Chunk(self.schema, excerpt.old, 0, len(excerpt.old), excerpt.old_value, None)
        chunk = Chunk(self.schema, text, 0, len(text), with_value(self.value, excerpt.place, joined), None)
        self._excerpt, chunk._excerpt = (excerpt, old), (excerpt, new)
        kept = {place for place, _ in leaves(old.value)} if old._may_have_comments or new._may_have_comments else ()
        chunk.recommented = self, [excerpt.in_document(place) for place, _ in leaves(new.value) if place in kept]
        return chunk

    def _read_entries(self, excerpt: Excerpt, spare_nodes: int) -> "Chunk | None":
        """None if they could read otherwise in their place, or take the whole text past a limit."""
        kind = type(excerpt.collection)
        if not excerpt.new:
            return Chunk(self.schema, "", 0, 0, kind(), None)
        chunk = self._reread(excerpt.new)
        if not chunk or type(chunk.value) is not kind or chunk.parsed.has_aliases:
            return None
        too_deep = len(excerpt.place) + _height(chunk.value) >= LIMITS.depth
        merges = isinstance(chunk.parsed.node, Branch) and chunk.parsed.node.merges
        return None if too_deep or merges or chunk.parsed.events > spare_nodes else chunk

    def _in_excerpt(self, place: Place) -> "tuple[Chunk, Place] | None":
        if self._excerpt is None:
            return None
        excerpt, chunk = self._excerpt
        return (chunk, within) if (within := excerpt.within(place, chunk.value)) else None

    def _after_swap(self, text: str, value: Value) -> "Chunk":
        swapped = Chunk(self.schema, text, 0, len(text), value, None)
        swapped._before_swap = self
        return swapped

    def swapped(self, swaps: Sequence[Swap]) -> "Chunk | None":
        """Without a parse, the chunk after edits that only swap one-line scalars in block style. Otherwise None.

        Each old one ends its line but for a comment, and each new one reads as meant, so nothing else can differ.
        """
        if not 0 < len(swaps) <= _MOST_SKIMS:
            return None
        found = []
        for place, value in swaps:
            if not (_fits_a_line(value) and (old := self._scalar(place))):
                return None
            source = write_scalar(value, old.quote)
            if not self._reads_as(source, False, value):
                return None
            found.append((old, source, place, value))
        found.sort()
        text, tree = self.text, self.value
        for old, source, place, value in reversed(found):
            text, tree = f"{text[: old.start]}{source}{text[old.end :]}", with_value(tree, place, value)
        chunk = self._after_swap(text, tree)
        chunk._swaps = [place for _, _, place, value in found if not same(lookup(self.value, place), value)]
        return chunk

    def swaps_since(self, value: Value) -> list[Place] | None:
        """In the text's order, the places where it differs from that tree, if `swapped` made it from that."""
        return self._swaps if self._before_swap and self._before_swap.value is value else None

    def _reads_as(self, source: str, flow: bool, value: Value) -> bool:
        try:
            return len(source) <= _LONGEST_REMEMBERED and same(_read_scalar(source, flow, self.schema), value)
        except ParseError:
            return False

    def _may_skim(self) -> bool:
        if self._skims >= _MOST_SKIMS:
            return False
        if not (self._skims or skim.is_regular(self.text)):
            self._skims = _MOST_SKIMS
            return False
        self._skims += 1
        return True

    def _scalar(self, place: Place) -> skim.Scalar | None:
        if place not in self._scalars and _fits_a_line(value := lookup(self.value, place)) and self._may_skim():
            self._scalars[place] = skim.scalar_at(self.text, place, value, self.schema)
        return self._scalars.get(place)

    def offset(self, place: Place) -> int:
        """Where in `stream` a place, or its nearest ancestor that is written, starts."""
        entry = skim.entry_at(self.text, place) if self._parsed is None and self._may_skim() else None
        return entry.start if entry else offset_of(self.parsed.node, place)

    def settled(self, text: str, value: Value, style_kept: StyleKept = StyleKept.STYLE) -> "Chunk | None":
        """A chunk of this text that reads as `value`, or None. If it reads otherwise, one repair is tried.

        A block scalar is the usual cause: its last line break depends on what follows it.
        """
        chunk = self._reread(text)
        if chunk and not same(chunk.value, value) and (leftover := plan(chunk.value, value)):
            chunk = self._reread(chunk._editor(leftover, style_kept).result())
            if chunk and not same(chunk.value, value):
                return None
        # It shares its untouched parts with the old tree, so diffs stay cheap. But keys must be in the text's order.
        if chunk and written_alike(chunk.value, value):
            chunk.value = value
        return chunk

    def _reread(self, text: str) -> "Chunk | None":
        chunks = Chunk.split(text, self.schema)
        return chunks[0] if len(chunks) == 1 and chunks[0].value is not None else None

    def _editor(self, change: Change, style_kept: StyleKept) -> Editor:
        parsed, stream, end = self.parsed, self.stream, self.end
        if not self.text.endswith(("\n", "\r")):
            stream += self.geometry.eol
            end = len(stream)
        editor = Editor(stream, self.start, end, parsed.node, style_kept)
        shared = parsed.has_aliases or "<<" in self.text
        if written := unshare(parsed.node, self.value, change) if shared else change:
            editor.apply(written)
        editor.restructured |= shared
        return editor

    def _swap_is_sound(self, editor: Editor, text: str) -> bool:
        """Verify replaced one-line scalars without a full parse: each reads as meant, and the shape is unchanged."""
        return (
            not editor.restructured
            and all(self._reads_as(*scalar) for scalar in editor.scalars)
            and count_events(text) == self.parsed.events + _STREAM_EVENTS
        )

    @cached_property
    def _may_have_comments(self) -> bool:
        return "#" in self.text

    def comment(self, place: Place) -> str:
        if before := self._before_swap:
            return before.comment(place)
        if found := self._in_excerpt(place):
            return found[0].comment(found[1])
        if scalar := self._scalars.get(place):
            return scalar.comment
        if not self._may_have_comments:
            return ""
        if self._parsed is None and (scalar := self._scalar(place)):
            return scalar.comment
        steps = trail(self.parsed.node, place)
        span = comment_span(self.geometry, steps[-1]) if steps and len(steps) == len(place) else None
        return self.stream[slice(*span)].rstrip() if span else ""

    def commented(self, comments: Mapping[Place, str]) -> "Chunk | None":
        geometry = Geometry(self.stream, self.start, self.end)
        slots = {comment_slot(geometry, trail(self.parsed.node, place)): text for place, text in comments.items()}
        for span, comment in slots.items():
            if span is None:
                return None
            start, end = span
            if not comment:
                line_start = geometry.line_start(start)
                geometry.delete(line_start + len(self.stream[line_start:start].rstrip()), end)
            else:
                geometry.replace(start, end, ("# " if self.stream[start - 1] in " \t" else " # ") + comment)
        with suppress(ParseError):
            return self.settled(geometry.result(), self.value)
        return None

    def source(self, place: Place) -> str | None:
        """The text of a block map with "\\n" for line breaks, moved to the margin. None if it cannot stand alone."""
        if found := self._in_excerpt(place):
            return found[0].source(found[1])
        steps, geometry = trail(self.parsed.node, place), self.geometry
        node = value_node(*steps[-1]) if steps else self.parsed.node
        if len(steps) < len(place) or not isinstance(node, Branch) or node.flow or (place and self.parsed.has_aliases):
            return None
        first = geometry.entry_start(node, 0)
        column = geometry.column(first)
        text = self.stream[geometry.above_comments(first) : first] if geometry.starts_line(first) else " " * column
        text += self.stream[first : geometry.next_line(geometry.stop(node))]
        lines = text.replace("\r\n", "\n").replace("\r", "\n")
        lines = re.sub(rf"(?m)^ {{1,{column}}}", "", lines) if column else lines
        if lines.endswith("\n"):
            return lines
        # A block scalar at the very end of the file would gain a line break.
        return f"{lines}\n" if same(read(f"{lines}\n", self.schema)[0].value, node.value) else None


def _height(value: Value) -> int:
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(_height, value.values() if isinstance(value, dict) else value), default=0)


def _fits_a_line(value: Value) -> bool:
    return "\n" not in value if isinstance(value, str) else not isinstance(value, dict | list)


@lru_cache(maxsize=256)
def _read_scalar(source: str, flow: bool, schema: Schema) -> Value:
    items = read(f"[{source}]" if flow else f"- {source}", schema)[0].value
    return items[0] if len(items) == 1 else items
