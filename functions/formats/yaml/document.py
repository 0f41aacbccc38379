"""A YAML stream as a document: its roots are the documents that are not empty."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import accumulate

from functions.errors import ParseError
from functions.formats.changes import Change, ListChange, Swap
from functions.formats.document import Document, repeated_key, unsafe_edit
from functions.formats.line_index import LineIndex
from functions.formats.written import Written
from functions.formats.yaml import skim
from functions.formats.yaml.chunk import Chunk
from functions.formats.yaml.dump import to_yaml
from functions.formats.yaml.editor import RepeatedKeyError
from functions.formats.yaml.nodes import span_of
from functions.formats.yaml.scalars import Schema
from functions.formats.yaml.written import written_places
from functions.text.lines import BOM, line_ending
from functions.values import Place, SourcedMap, Value, lookup

_STARTS_WITH_MARKER = re.compile(r"(?:[ \t]*+(?:#[^\r\n]*+)?[\r\n])*+(?:---(?:\s|\Z)|%)")
_END_MARKER = re.compile(r"(?<![^\r\n])\.\.\.")
_BARE_MARKER = re.compile(r"\A---[ \t]*(?:\r\n?|\n)")


class YamlDocument(Document):
    def __init__(self, chunks: list[Chunk], bom: str, schema: Schema) -> None:
        self.chunks, self.bom, self.schema = chunks, bom, schema
        self.text = bom + "".join([chunk.text for chunk in chunks])
        self._root_chunks = [index for index, chunk in enumerate(chunks) if chunk.value is not None]
        self.roots = [chunks[index].value for index in self._root_chunks]

    @classmethod
    def parse(cls, text: str, schema: Schema) -> "YamlDocument":
        bom = BOM if text.startswith(BOM) else ""
        chunks = Chunk.split(text[len(bom) :], schema)
        for chunk in chunks:
            if not isinstance(chunk.value, dict | list | None):
                reason = "a document must be a map or a list, not a single value"
                raise ParseError.at(reason, chunk.stream, span_of(chunk.parsed.node)[0])
        return cls(chunks, bom, schema)

    @classmethod
    def unread(cls, text: str, schema: Schema, roots: list[Value]) -> "YamlDocument | None":
        """A text that is known to read as these roots. None if it takes a parse to tell where each of them stands."""
        bom = BOM if text.startswith(BOM) else ""
        pieces = skim.documents(text[len(bom) :]) or []
        filled = [index for index, piece in enumerate(pieces) if not skim.is_blank(piece)]
        if len(filled) != len(roots):  # a document may also spell out that it is null
            return None
        values = dict(zip(filled, roots, strict=True))
        chunks = [Chunk(schema, piece, 0, len(piece), values.get(i), None) for i, piece in enumerate(pieces)]
        return cls(chunks, bom, schema)

    def revised(self, text: str, spare_nodes: int) -> "YamlDocument | None":
        """Another text, of which only the documents that differ are read. None if it has to be parsed whole.

        The reader's limits hold for a whole text, so what is read here may have only `spare_nodes`, and no aliases.
        """
        bom = BOM if text.startswith(BOM) else ""
        pieces = skim.documents(text[len(bom) :]) or []
        unused = {chunk.text: chunk for chunk in self.chunks}
        known = [unused.pop(piece, None) for piece in pieces]
        if len(pieces) == len(self.chunks) and known.count(None) == 1 and len(unused) == 1:
            at = known.index(None)
            known[at] = unused.popitem()[1].revised(pieces[at], spare_nodes)
        if not any(known):
            return None
        chunks = []
        for piece, chunk in zip(pieces, known, strict=True):
            if chunk:
                chunks.append(chunk)
                continue
            new, *more = Chunk.split(piece, self.schema)
            if more or not isinstance(new.value, dict | list) or new.parsed.has_aliases:
                return None
            if (spare_nodes := spare_nodes - new.parsed.events) < 0:
                return None
            chunks.append(new)
        return YamlDocument(chunks, bom, self.schema)

    def chunk(self, root: int) -> Chunk:
        return self.chunks[self._root_chunks[root]]

    def edited(self, change: ListChange) -> "YamlDocument":
        chunks = [*self.chunks]
        for root, inner in change.changed.items():
            chunks[self._root_chunks[root]] = self._edited_chunk(root, inner)
        if change.removed or change.inserted:
            chunks = self._rearranged(chunks, change)
        return YamlDocument(chunks, self.bom, self.schema)

    def swapped(self, swaps: Sequence[Swap]) -> "YamlDocument | None":
        by_chunk: dict[int, list[Swap]] = {}
        for place, value in swaps:
            by_chunk.setdefault(self._root_chunks[int(place[0])], []).append((place[1:], value))
        chunks = [*self.chunks]
        for index, own in by_chunk.items():
            if not (chunk := chunks[index].swapped(own)):
                return None
            chunks[index] = chunk
        return YamlDocument(chunks, self.bom, self.schema)

    def swaps_between(self, old: Value, new: Value, root: int) -> list[Place] | None:
        chunk = self.chunk(root)
        return chunk.swaps_since(old) if chunk.value is new else None

    def _edited_chunk(self, root: int, change: Change) -> Chunk:
        try:
            chunk = self.chunk(root).edited(change)
        except RepeatedKeyError as error:
            raise repeated_key(error.key, self._line_at(root, error.offset)) from None
        return self._or_refuse(chunk, root)

    def _or_refuse(self, chunk: Chunk | None, root: int) -> Chunk:
        if chunk is None:
            raise unsafe_edit(self.line((root,)) if root < len(self.roots) else 1)
        return chunk

    def _rearranged(self, chunks: list[Chunk], change: ListChange) -> list[Chunk]:
        """Drop and add whole documents, keeping a marker between each two."""
        eol = line_ending(self.text)
        removed = {self._root_chunks[root] for root in change.removed}
        arriving = {
            self._root_chunks[root] if root < len(self.roots) else len(chunks): root for root in change.inserted
        }
        pieces: list[tuple[str, Value]] = []
        for index, chunk in enumerate([*chunks, None]):
            for value in change.inserted.get(arriving.get(index, -1), []):
                source = value.source if isinstance(value, SourcedMap) else to_yaml(value)
                pieces.append((source.replace("\n", eol), value))
            if chunk and chunk.text and index not in removed:
                pieces.append((chunk.text, chunk.value))
        if not self.roots and len(pieces) == 2 and pieces[0][1] is None and not _END_MARKER.search(self.text):
            # The first content of a file goes below its comments, with no marker between.
            (blank, _), (source, value) = pieces
            pieces = [(blank + ("" if blank.endswith(("\n", "\r")) else eol) + source, value)]
        header = self._header() if 0 in removed else ""
        drop_marker = 0 in removed and not _STARTS_WITH_MARKER.match(chunks[0].text)
        known = {chunk.text: chunk for chunk in chunks}
        result = []
        for position, (piece, value) in enumerate(pieces):
            if position == 0:
                text = header + (_BARE_MARKER.sub("", piece) if drop_marker else piece)
            else:
                text = piece if _STARTS_WITH_MARKER.match(piece) else f"---{eol}{piece}"
            if position < len(pieces) - 1 and not text.endswith(("\n", "\r")):
                text += eol
            result.append(known[text] if text in known and known[text].value is value else self._new_chunk(text, value))
        return result or Chunk.split(header, self.schema)

    def _new_chunk(self, text: str, value: Value) -> Chunk:
        chunk = Chunk(self.schema, text, 0, len(text), None, None)
        return chunk if value is None else self._or_refuse(chunk.settled(text, value), 0)

    def _header(self) -> str:
        """The comments at the top of the file that belong to no document, such as a licence."""
        first = self.chunks[0]
        start = first.parsed.start
        if not first.stream.startswith(("---", "%"), start):
            start = first.geometry.above_comments(start)
        return first.stream[: first.geometry.line_start(start)]

    def commented(self, comments: Mapping[Place, str]) -> "YamlDocument":
        by_root: defaultdict[int, dict[Place, str]] = defaultdict(dict)
        for place, comment in comments.items():
            by_root[int(place[0])][place[1:]] = comment
        chunks = [*self.chunks]
        for root, own in by_root.items():
            chunks[self._root_chunks[root]] = self._or_refuse(self.chunk(root).commented(own), root)
        return YamlDocument(chunks, self.bom, self.schema)

    def comment(self, place: Place) -> str:
        return self.chunk(int(place[0])).comment(place[1:])

    def line(self, place: Place) -> int:
        root = int(place[0])
        return self._line_at(root, self.chunk(root).offset(place[1:]))

    @cached_property
    def _line_index(self) -> LineIndex:
        return LineIndex(self.text)

    @cached_property
    def _chunk_starts(self) -> list[int]:
        return [*accumulate((len(chunk.text) for chunk in self.chunks), initial=len(self.bom))]

    def _line_at(self, root: int, offset: int) -> int:
        """The offset counts in the chunk's own stream, which after an edit is no longer this text."""
        return self._line_index.line_at(self._chunk_starts[self._root_chunks[root]] + offset - self.chunk(root).start)

    def source(self, place: Place) -> str:
        return self.chunk(int(place[0])).source(place[1:]) or to_yaml(lookup(self.roots, place))

    def written_places(self) -> Iterator[tuple[Place, Written]]:
        for root in range(len(self.roots)):
            chunk = self.chunk(root)
            distance = self._chunk_starts[self._root_chunks[root]] - len(self.bom) - chunk.start
            yield from ((place, written.moved(distance)) for place, written in written_places(chunk, (root,)).items())

    def ordered_parts(self) -> list[Hashable]:
        return []
