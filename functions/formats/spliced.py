"""The base of formats that read the whole text again after each edit."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import ClassVar, Self

from functions.errors import ParseError
from functions.formats.changes import ListChange
from functions.formats.document import Document, unsafe_edit
from functions.formats.line_index import LineIndex
from functions.formats.splices import Splices
from functions.formats.tallies import Tally, refuse_if_crowded
from functions.text.lines import BOM
from functions.values import Place, Value, same


class SplicedDocument(Document):
    """A subclass parses and makes the splices. This class keeps the byte order mark and verifies each edit."""

    tallies: ClassVar[Sequence[Tally]] = ()

    def __init__(self, text: str) -> None:
        self.text = text
        self.body = text.removeprefix(BOM)  # all offsets count from here
        refuse_if_crowded(self.body, self.tallies)
        self.roots = self.read()

    @abstractmethod
    def read(self) -> list[Value]:
        """Parse `body`, remember where its parts are, and return the roots. Raises ParseError."""

    @abstractmethod
    def splice(self, splices: Splices, change: ListChange) -> None:
        """Write a change to the roots. Raises EngineError for what the format cannot hold."""

    @abstractmethod
    def splice_comment(self, splices: Splices, place: Place, comment: str) -> None:
        """Replace the comment at a place; an empty one removes it."""

    @abstractmethod
    def offset(self, place: Place) -> int:
        """Where a place, or its nearest ancestor that exists, starts."""

    def as_read_back(self, roots: list[Value]) -> list[Value]:
        """What these roots look like once written and read again, for a format that has fewer types than JSON."""
        return roots

    def edited(self, change: ListChange) -> Self:
        splices = Splices(self.body)
        self.splice(splices, change)
        return self._proved(splices, self.as_read_back(change.value))

    def commented(self, comments: Mapping[Place, str]) -> Self:
        splices = Splices(self.body)
        for place, comment in comments.items():
            self.splice_comment(splices, place, comment)
        return self._proved(splices, self.roots)

    def _proved(self, splices: Splices, intended: list[Value]) -> Self:
        body = splices.result()
        if body == self.body and same(self.roots, intended):
            return self
        try:
            result = type(self)(self.text[: len(self.text) - len(self.body)] + body)
        except ParseError:
            result = None
        if result is None or not same(result.roots, intended):
            first = next((i for i, (a, b) in enumerate(zip(body, self.body, strict=False)) if a != b), len(self.body))
            raise unsafe_edit(self.line_at(first))
        return result

    def line(self, place: Place) -> int:
        return self.line_at(self.offset(place))

    def line_at(self, offset: int) -> int:
        return self._line_index.line_at(offset)

    @cached_property
    def _line_index(self) -> LineIndex:
        return LineIndex(self.body)

    def source(self, place: Place) -> str:
        return self.body
