"""The values of a clone that its own links wrote."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection
from functools import partial

from functions.model.attributes import at_path
from functions.model.draft import Unit
from functions.paths import parse_path
from functions.values import Place, Value

Managed = tuple[str, str, str]  # a local resource's type, its name without scope (empty for any), and a path
ManagedPlaces = dict[Place, Callable[[Value], Value] | None]  # see `trees.Setting.managed`


def managed_places(unit: Unit, managed: Collection[Managed]) -> list[ManagedPlaces]:
    """For each resource, the places that these paths name."""
    paths = defaultdict(list)
    for resource_type, name, text in managed:
        paths[resource_type, name.rpartition("/")[2]].append(parse_path(text))
    found: list[ManagedPlaces] = [{} for _ in unit.resources]
    for resource, places in zip(unit.resources, found, strict=True):
        for path in (*paths[resource.type, resource.short_name], *paths[resource.type, ""]):
            for attribute in at_path(unit, [resource], path):
                place, value = attribute.place, resource.get(attribute.place)
                accessor = attribute.entry.accessor if path.part and attribute.entry else None
                parts = accessor.match(value) if accessor and isinstance(value, str) else None
                places[place] = partial(_with_part, parts, path.part) if parts and place not in places else None
    return found


def _with_part(local: re.Match[str], part: str, other: Value) -> Value:
    found = local.re.match(other) if isinstance(other, str) else None
    if not found or found[part] is None:
        return other
    return other[: found.start(part)] + (local[part] or "") + other[found.end(part) :]
