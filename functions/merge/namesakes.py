"""Find a conflict's resource again among others of its name, in a text that may have moved on."""

from collections import Counter
from collections.abc import Sequence
from typing import TypedDict
from zlib import crc32

from functions.model.resource import Resource
from functions.mutations.likeness import names, traits
from functions.mutations.pairing import content
from functions.values import canonical

_MOST_MARKS = 32


class Namesake(TypedDict):
    """Checksums, so that no value is stored twice."""

    Marks: list[int]  # of what only this resource holds
    Others: int  # of all its namesakes together
    Count: int  # of the resources of that name, this one included if it is in the text


def may_repeat(resource: Resource) -> bool:
    """Whether a valid text may have another resource of this very name."""
    return resource.category == "AppConfig" or resource.type == "provider" or resource.name == "singleton"


class Namesakes:
    """The resources of one type and unscoped name."""

    def __init__(self, resources: Sequence[Resource]) -> None:
        self.resources = resources
        self._marks = {resource: _marks(resource) for resource in resources}
        self._counts = Counter(mark for marks in self._marks.values() for mark in {*marks[0], *marks[1]})
        self._sums = {resource: _checksum(resource.data) for resource in resources}
        self._total = sum(self._sums.values())

    def describe(self, resource: Resource) -> Namesake:
        """The resource is one of these, or one that would join them."""
        present = resource in self._marks
        naming, holding = (
            sorted(mark for mark in marks if self._counts[mark] == present)
            for marks in self._marks.get(resource) or _marks(resource)
        )
        others = self._total - self._sums.get(resource, 0)
        return {"Marks": (naming or holding)[:_MOST_MARKS], "Others": others, "Count": len(self.resources)}

    def find(self, wanted: Namesake) -> int | None:
        """The position of the one with most of the marks, or else of the one whose namesakes are all unchanged."""
        scores = [
            sum(mark in naming or mark in holding for mark in wanted["Marks"])
            for naming, holding in self._marks.values()
        ]
        best = max(scores, default=0)
        if best and 2 * best >= len(wanted["Marks"]) and scores.count(best) == 1:
            return scores.index(best)
        if len(self.resources) != wanted["Count"]:
            return None
        return next((i for i, own in enumerate(self._sums.values()) if self._total - own == wanted["Others"]), None)


def _marks(resource: Resource) -> tuple[set[int], set[int]]:
    """Checksums of what names a resource among its namesakes, and of all that it holds."""
    data = content(resource)
    naming = {} if resource.type == "locals" else names(data)
    scoped = resource.name != resource.short_name
    return {_checksum([resource.name, naming])} if naming or scoped else set(), {*map(_checksum, traits(data))}


def _checksum(value: object) -> int:
    return crc32(canonical(value).encode(errors="replace"))
