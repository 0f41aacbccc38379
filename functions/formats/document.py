"""The interface between the engine and a file format."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import ClassVar

from functions.errors import EngineError
from functions.formats.changes import ListChange, Swap
from functions.formats.written import Written
from functions.values import Place, Value


class Document(ABC):
    """A parsed text. It never changes: an edit gives a new document.

    `roots` has one tree for each top-level record. A place starts with an index into it.
    """

    text: str
    roots: list[Value]
    roots_are_ordered: ClassVar[bool] = True  # whether some reader goes by their order

    @abstractmethod
    def edited(self, change: ListChange) -> "Document":
        """Splice a change to `roots` into the text, and prove that the result reads as `change.value`."""

    def swapped(self, swaps: Sequence[Swap]) -> "Document | None":
        """A short cut for `edited`, where only scalars take other values. None if the format knows of none here."""
        return None

    def swaps_between(self, old: Value, new: Value, root: int) -> list[Place] | None:
        """If `new` is that root, and the short cut made it from `old`: the places in it that differ, in order."""
        return None

    @abstractmethod
    def commented(self, comments: Mapping[Place, str]) -> "Document":
        """Replace the end-of-line comments at these places. The texts come without a comment mark."""

    @abstractmethod
    def comment(self, place: Place) -> str:
        """The end-of-line comment at a place with its mark, or an empty string."""

    @abstractmethod
    def line(self, place: Place) -> int:
        """The line of a place, or of its nearest ancestor that exists, from 1."""

    @abstractmethod
    def source(self, place: Place) -> str:
        """A resource's text in this format, fit to stand alone."""

    # The tree drops things that some readers see. A change is only one of layout if these stay the same too.

    @cached_property
    def written(self) -> dict[Place, Written]:
        return dict(self.written_places())

    def written_places(self) -> Iterator[tuple[Place, Written]]:
        """How each place is written."""
        return iter(())

    def ordered_parts(self) -> list[Hashable]:
        """The parts whose presence or order matters beyond the tree. Unless a format knows better, all of the text."""
        return [self.text]

    # The strings of a tree are plain text, except in a format whose strings can also hold code.

    def stored_text(self, text: str) -> str:
        """The string that stands for this literal text in the tree."""
        return text

    def shown_text(self, stored: str) -> str:
        """What a getter reports for a string of the tree."""
        return stored

    def replaced_text(self, stored: str, search: str, replacement: str) -> str:
        """Search and replace in a string of the tree."""
        return stored.replace(search, replacement)


def unsafe_edit(line: int) -> EngineError:
    return EngineError(f"line {line}: this edit cannot be written without changing something else; make it by hand")


def repeated_key(key: str, line: int) -> EngineError:
    return EngineError(f"line {line}: the key {key!r} is repeated, so it is unclear which one to edit; remove one")


def only_root(roots: list[Value], format_name: str) -> Value:
    """For a format in which the file is the resource."""
    if len(roots) != 1:
        raise EngineError(f"a file in {format_name} is exactly one resource, and this would make {len(roots)}")
    return roots[0]
