"""Which version of a text last set each of its values."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from functions.api import ResourceInfo, ResourceMutation
from functions.model.config import Config
from functions.model.resource import Resource
from functions.mutations.accumulate import ancestors
from functions.mutations.keyed import counterparts
from functions.mutations.pairing import pair_configs
from functions.mutations.rewrites import rewritten
from functions.paths import format_path
from functions.values import Place, Value, same


@dataclass(slots=True)
class Blamed:
    """A scalar, or an empty map or list, of the newest version."""

    resource: Resource
    place: Place
    path: str  # with selectors such as ?name=web where a list has a key
    value: Value
    age: int  # how many versions before the newest it was set
    resource_then: ResourceInfo
    place_then: Place
    position_then: int  # of its resource in that version; in a plain text, of its line

    @property
    def spot_then(self) -> tuple[int, Place]:
        """Tells it from that version's other values. Its earlier history depends on nothing else."""
        return self.position_then, self.place_then

    @property
    def line(self) -> int:
        return self.resource.document.line((*self.resource.place, *self.place))


class Writers:
    """The mutations of one version, by resource."""

    def __init__(self, mutations: Sequence[ResourceMutation]) -> None:
        self._entries = {_key(entry["Resource"]): entry for entry in reversed(mutations)}

    def of(self, value: Blamed) -> int | None:
        """The Index of the invocation that wrote a value which this version set."""
        if (entry := self._entries.get(_key(value.resource_then))) is None:
            return None
        path, paths = format_path(value.place_then), entry["PathMutationMap"]
        nearest = next((paths[at] for at in (path, *ancestors(path)) if at in paths), None)
        return (nearest or entry["ResourceMutationInfo"])["Index"]


def _key(resource: ResourceInfo) -> frozenset[tuple[str, object]]:
    return frozenset(resource.items())


def blame(newest: Config, earlier: Iterable[Config]) -> list[Blamed]:
    """`earlier` runs from the previous version back to the first, and is read only as far as is needed.

    Renamed resources and moved list elements are followed.
    """
    open_values = {
        position: [
            Blamed(resource, here.new_place or (), here.path, here.new, 0, info, here.new_place or (), position)
            for here in counterparts(resource.data, resource.data, equal_too=True)
            if not (here.new and isinstance(here.new, dict | list))
        ]
        for position, resource in enumerate(newest.resources)
        for info in [resource.info()]
    }
    result = [value for values in open_values.values() for value in values]
    newer = newest
    for older in earlier:
        open_values = {
            was: survivors
            for now, was in pair_configs(older, newer).items()
            if now in open_values
            and (survivors := _step_back(open_values[now], older.resources[was], newer.resources[now], was))
        }
        if not open_values:
            break
        newer = older
    return result


def _step_back(values: list[Blamed], older: Resource, newer: Resource, position: int) -> list[Blamed]:
    """Move the values that the older version already had back to it, and return them."""
    # A new tag, other quotes around a $ and the like set a value too, and all that lies below it.
    if places := {here.new_place for here, _, _ in rewritten(older, newer) if here.new_place}:
        values = [v for v in values if places.isdisjoint(v.place_then[: n + 1] for n in range(len(v.place_then)))]
    if not same(older.data, newer.data):
        earlier_places = {
            here.new_place: here.old_place
            for here in counterparts(older.data, newer.data, equal_too=True)
            if not (here.new and isinstance(here.new, dict | list)) and same(here.old, here.new)
        }
        values = [value for value in values if value.place_then in earlier_places]
        for value in values:
            value.place_then = earlier_places[value.place_then] or ()
    info = older.info()
    for value in values:
        value.age, value.resource_then, value.position_then = value.age + 1, info, position
    return values
