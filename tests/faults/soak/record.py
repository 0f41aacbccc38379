"""What the people in a soak asked for, and what they were told. The oracle holds the server to it."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass
class Write:
    """One change to some units of a space. Its name is its revisions' description, or its change set's title."""

    name: str
    space: str
    units: list[str]
    edit: Callable[[str, str, str], str]  # from its name, and a unit's slug and text, to the new text
    stored: bool | None = None  # None if the reply was lost: then all of it or none may be there

    @property
    def kind(self):
        return self.name.rpartition("-")[0]

    def text(self, slug, before=""):
        return self.edit(self.name, slug, before)


@dataclass
class Record:
    writes: dict[str, Write] = field(default_factory=dict)
    merges: dict[int, Write] = field(default_factory=dict)  # by the change set's number
    runs: list[tuple[Write, dict]] = field(default_factory=list)  # function runs and previews, as they ended
    approved: set[str] = field(default_factory=set)  # every text for which an approval was ever sent
    released: set[int] = field(default_factory=set)  # the releases that were said to be live
    polled: list[dict] = field(default_factory=list)  # the events, as a script read them along the way
    _serial: itertools.count = field(default_factory=itertools.count)

    def intend(self, kind, space, units, edit, stored=None):
        write = Write(f"{kind}-{next(self._serial)}", space, sorted(units), edit, stored)
        self.writes[write.name] = write
        return write
