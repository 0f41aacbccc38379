"""A document whose roots are known already, so that its text is parsed only if more is asked."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from functools import cached_property

from functions.formats.changes import ListChange
from functions.formats.comments import may_hold_comment
from functions.formats.document import Document
from functions.formats.written import Written
from functions.values import Place, Value


class UnreadDocument(Document):
    def __init__(self, text: str, roots: list[Value], parse: Callable[[str], Document]) -> None:
        self.text, self.roots, self._parse = text, roots, parse

    @cached_property
    def _parsed(self) -> Document:
        return self._parse(self.text)

    @cached_property
    def _may_have_comments(self) -> bool:
        return may_hold_comment(self.text)

    def edited(self, change: ListChange) -> Document:
        return self._parsed.edited(change)

    def commented(self, comments: Mapping[Place, str]) -> Document:
        return self._parsed.commented(comments)

    def comment(self, place: Place) -> str:
        return self._parsed.comment(place) if self._may_have_comments else ""

    def line(self, place: Place) -> int:
        return self._parsed.line(place)

    def source(self, place: Place) -> str:
        return self._parsed.source(place)

    def written_places(self) -> Iterator[tuple[Place, Written]]:
        return self._parsed.written_places()

    def ordered_parts(self) -> list[Hashable]:
        return self._parsed.ordered_parts()
