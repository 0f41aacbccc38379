"""What a text says beyond its tree: the things that the tree drops although some reader sees them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple


class Written(NamedTuple):
    """How one place is written. `marks` and `spelling` are only compared, and are empty where all readers agree."""

    text: str  # to show to a reviewer
    marks: str = ""  # what stands beside the value, such as a tag, `export` or the earlier uses of a repeated key
    spelling: str = ""  # of the value itself, so it says nothing new once the value has changed
    start: int | None = None  # of `text`, from after a byte order mark, if it stands there in one piece
    uses: tuple["Written", ...] = ()  # of a repeated key

    def moved(self, distance: int) -> "Written":
        start = None if self.start is None else self.start + distance
        return self._replace(start=start, uses=tuple(use.moved(distance) for use in self.uses))


def repeated(uses: Sequence[Written]) -> Written:
    """All uses of one key. The tree has the last, but other readers take the first, collect them all, or refuse."""
    if len(uses) == 1:
        return uses[0]
    marks = repr([*(use.text for use in uses[:-1]), uses[-1].marks])
    return Written("\n".join(use.text for use in uses), marks, uses[-1].spelling, uses=tuple(uses))


def marks_of(marks: Iterable[str]) -> str:
    return " ".join(filter(None, marks))
