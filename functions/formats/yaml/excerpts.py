"""The few entries of a document in which another text differs from it, which can be read without the rest.

In a regular document (see `skim`), a run of one block collection's entries reads alone as it does in its place. So
does any text that replaces it, if it starts with such an entry at the same column and has no line further left.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from functions.formats.splices import scan
from functions.formats.yaml import skim
from functions.text.alignment import common_start
from functions.values import Place, Value

_LEAD = re.compile(r" *+(?:- ++)*+")


class Excerpt(NamedTuple):
    """The entries from `first` up to `stop` of the collection at `place`, as they were written and as they are."""

    place: Place
    collection: Value
    first: int
    stop: int
    old: str
    new: str

    @property
    def old_value(self) -> Value:
        if isinstance(self.collection, list):
            return self.collection[self.first : self.stop]
        return dict(islice(self.collection.items(), self.first, self.stop))

    def joined(self, new: Value) -> Value:
        """The collection with these entries instead. None if that would repeat a key."""
        if isinstance(self.collection, list):
            return [*self.collection[: self.first], *new, *self.collection[self.stop :]]
        if [*new] == [*self.old_value]:
            return self.collection | new
        items = self.collection.items()
        joined = dict(chain(islice(items, self.first), new.items(), islice(items, self.stop, None)))
        return joined if len(joined) == len(items) - (self.stop - self.first) + len(new) else None

    def within(self, place: Place, value: Value) -> Place | None:
        """What a place of the document is called in one side of the excerpt, which reads as `value`."""
        depth = len(self.place)
        if len(place) == depth or place[:depth] != self.place:
            return None
        step, below = place[depth], place[depth + 1 :]
        if isinstance(value, dict):
            return (step, *below) if step in value else None
        return (step - self.first, *below) if isinstance(step, int) and 0 <= step - self.first < len(value) else None

    def in_document(self, place: Place) -> Place:
        step = place[0] + self.first if isinstance(place[0], int) else place[0]
        return (*self.place, step, *place[1:])


class _Level(NamedTuple):
    place: Place
    collection: Value
    starts: list[int]  # of its entries
    first: int  # the last of them that both texts begin alike
    end: int


def changed_entries(old: str, value: Value, new: str, *, to_the_end: bool = False) -> Excerpt | None:
    """It holds only if `old`, which reads as `value`, is regular. `to_the_end` takes all later entries too."""
    start = _line_start(old, common_start(old, new))
    shared = min(common_start(old[::-1], new[::-1]), min(len(old), len(new)) - start)
    changed_until, growth = len(old) - shared, len(new) - len(old)
    if not all(
        at == start or text[at - 1] == "\n" for text, at in ((old, changed_until), (new, changed_until + growth))
    ):
        changed_until = old.find("\n", changed_until) + 1 or len(old)
    for place, collection, starts, first, end in reversed([*_levels(old, value, _last_shared_entry(old, new, start))]):
        after = len(starts) if to_the_end else bisect_left(starts, changed_until)
        stop = _line_start(old, starts[after]) if after < len(starts) else end
        line = _line_start(old, starts[first])
        column = starts[first] - line
        # Behind another collection's dash, the entry has to stay: the dash cannot go with it.
        begin = starts[first] if old[line : starts[first]].strip() else line
        if stop < changed_until or (begin > line and min(stop, stop + growth) <= begin):
            continue
        if not skim.leaves_collection(new, begin, stop + growth, column, isinstance(collection, list)):
            margin = " " * (begin - line)
            return Excerpt(
                place, collection, first, after, margin + old[begin:stop], margin + new[begin : stop + growth]
            )
    return None


def _line_start(text: str, offset: int) -> int:
    return text.rfind("\n", 0, offset) + 1


def _last_shared_entry(old: str, new: str, line: int) -> int:
    """Up to which offset the entries of the old text are entries of the same kind in the new one too."""
    lead = scan(_LEAD, old, line)[0]
    if lead != scan(_LEAD, new, line)[0]:
        return line - 1
    if skim.is_key(old, line + len(lead)) and skim.is_key(new, line + len(lead)):
        return line + len(lead)
    return line + lead.rfind("-")


def _levels(text: str, value: Value, offset: int) -> Iterator[_Level]:
    """From the root down, the block collections that hold this offset. One that repeats a key ends them."""
    place: Place = ()
    position, end = skim.root_start(text), len(text)
    while isinstance(value, dict | list) and position <= offset:
        starts = skim.entry_starts(text, position, end)
        if not starts or len(starts) != len(value):
            return
        first = bisect_right(starts, offset) - 1
        yield _Level(place, value, starts, first, end)
        step = first if isinstance(value, list) else next(islice(value, first, None))
        place, value, position = (*place, step), value[step], skim.value_start(text, starts[first])
        end = _line_start(text, starts[first + 1]) if first + 1 < len(starts) else end
