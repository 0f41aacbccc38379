"""Compare texts with lists lined up by key, so that an insertion is not taken for a change to all that follows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Final

from functions.formats.changes import guess_origins
from functions.model.config import Config
from functions.model.resource import Resource
from functions.mutations.pairing import pair_configs
from functions.paths import format_key
from functions.toolchains.kubernetes.list_keys import key_field
from functions.values import Place, Value, as_text, same

ABSENT: Final = object()  # as opposed to null

Child = tuple[str | None, Value, Value]  # a list element's path segment, and the key or index on either side


def list_key(name: str | int, *versions: list[Value]) -> str | None:
    """The field that tells the elements apart in each of these versions of a list."""
    elements = [element for version in versions for element in version]
    for field in (key_field(str(name), elements), "name"):
        if field and all(_tells_apart(field, version) for version in versions):
            return field if elements else None
    return None


def _tells_apart(field: str, elements: list[Value]) -> bool:
    keys = set()
    for element in elements:
        if not (isinstance(element, dict) and isinstance(key := element.get(field), str | int)):
            return False
        keys.add(as_text(key))
    return len(keys) == len(elements)


def by_key(field: str, elements: list[Value]) -> dict[str, int]:
    return {as_text(element[field]): index for index, element in enumerate(elements)}


def selector(field: str, key: str) -> str:
    return f"?{field}={format_key(key)}"


def joined(path: str, segment: str) -> str:
    return f"{path}.{segment}" if path else segment


@dataclass(slots=True)
class Counterparts:
    """One value in two versions of a resource. A place is None, and its value ABSENT, on the side that lacks it."""

    path: str  # with selectors such as ?name=web where a list has a key
    old_place: Place | None
    new_place: Place | None
    old: Value
    new: Value


def counterparts(old: Value, new: Value, *, equal_too: bool = False) -> Iterator[Counterparts]:
    """The scalars that differ, and the subtrees that only one side has or that changed shape.
    A keyed list in a new order comes too, with its keys for values.

    With `equal_too`, also each map, list and scalar that both sides have.
    """
    return _walk(Counterparts("", (), (), old, new) if equal_too else _narrowed(old, new), equal_too)


def _narrowed(old: Value, new: Value) -> Counterparts:
    """The deepest value that holds every difference. An edit shares all that it left alone, which shows the way."""
    segments: list[str] = []
    place: list[str | int] = []
    while True:
        if isinstance(old, dict) and isinstance(new, dict) and old.keys() == new.keys():
            edited: list[str | int] = [key for key, value in new.items() if value is not old[key]]
        elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
            edited = [index for index, value in enumerate(new) if value is not old[index]]
        else:
            break
        if len(edited) != 1:
            break
        [step] = edited
        if isinstance(new, dict):
            segments.append(format_key(step))
        elif segment := _kept_element(place, old, new, int(step)):
            segments.append(segment)
        else:
            break
        place.append(step)
        old, new = old[step], new[step]
    return Counterparts(reduce(joined, segments, ""), tuple(place), tuple(place), old, new)


def _kept_element(place: Sequence[str | int], old: list[Value], new: list[Value], index: int) -> str:
    """The selector of an element that has the same key in both versions of the list at this place, or ""."""
    field = list_key(place[-1] if place else "", old, new)
    return selector(field, as_text(new[index][field])) if field and same(old[index][field], new[index][field]) else ""


def _walk(here: Counterparts, equal_too: bool) -> Iterator[Counterparts]:
    old, new, was, now = here.old, here.new, here.old_place, here.new_place
    children = None if was is None or now is None else _children(now[-1] if now else "", old, new, equal_too)
    if equal_too or (children is None and not same(old, new)):
        yield here
    elif children and isinstance(new, list):
        yield from _reordering(here, children)
    for segment, old_key, new_key in children or ():
        before = ABSENT if old_key is None else old[old_key]
        after = ABSENT if new_key is None else new[new_key]
        if equal_too or not (before is after or same(before, after)):
            path = joined(
                here.path, format_key(new_key if old_key is None else old_key) if segment is None else segment
            )
            old_place = None if old_key is None else (*(was or ()), old_key)
            new_place = None if new_key is None else (*(now or ()), new_key)
            yield from _walk(Counterparts(path, old_place, new_place, before, after), equal_too)


def _reordering(here: Counterparts, children: Sequence[Child]) -> Iterator[Counterparts]:
    """A keyed list whose order changed, with its keys for values. Order matters in env and initContainers."""
    kept = [was for _, was, now in children if was is not None and now is not None]
    if kept != sorted(kept) and here.new_place and (field := list_key(here.new_place[-1], here.old, here.new)):
        yield replace(here, old=[*by_key(field, here.old)], new=[*by_key(field, here.new)])


def _children(name: str | int, old: Value, new: Value, equal_too: bool) -> Sequence[Child] | None:
    """None unless both are maps or both are lists."""
    if isinstance(old, dict) and isinstance(new, dict):
        # An edit shares all that it left alone, so the walk follows only the edited paths.
        keys = [
            key for key, was in (new | old).items() if equal_too or key not in old or was is not new.get(key, ABSENT)
        ]
        return [(None, key if key in old else None, key if key in new else None) for key in keys]
    if not (isinstance(old, list) and isinstance(new, list)):
        return None
    if field := list_key(name, old, new):
        was, now = by_key(field, old), by_key(field, new)
        return [(selector(field, key), was.get(key), now.get(key)) for key in now | was]
    origins = guess_origins(old, new)
    gone = sorted(set(range(len(old))).difference(origins))
    return [*((str(index), origin, index) for index, origin in enumerate(origins)), *((str(i), i, None) for i in gone)]


@dataclass(frozen=True, slots=True)
class FieldChange:
    """A difference in the data. The path is empty for a resource that came or went."""

    resource: Resource  # the newer one, unless it was deleted
    path: str
    old: Value  # ABSENT if it was added
    new: Value  # ABSENT if it was removed


def _swapped_fields(earlier: Resource, resource: Resource) -> list[FieldChange]:
    """What `counterparts` would find, from the edit's own list. Empty if it has none, or a list needs lining up."""
    changes = []
    for place in resource.swaps_since(earlier) or ():
        old, new, segments = earlier.data, resource.data, []
        for depth, step in enumerate(place):
            if not (
                segment := format_key(step) if isinstance(step, str) else _kept_element(place[:depth], old, new, step)
            ):
                return []
            segments.append(segment)
            old, new = old[step], new[step]
        changes.append(FieldChange(resource, ".".join(segments), old, new))
    return changes


def field_changes(old: Config | None, new: Config) -> list[FieldChange]:
    """What a reviewer wants to know: every change to the data, and none to layout or comments."""
    before = old.resources if old else []
    pairs = pair_configs(old, new) if old else {}
    changes = []
    for now, resource in enumerate(new.resources):
        if now not in pairs:
            changes.append(FieldChange(resource, "", ABSENT, resource.data))
            continue
        if (earlier := before[pairs[now]]).data is not resource.data:
            changes += _swapped_fields(earlier, resource) or [
                FieldChange(resource, c.path, c.old, c.new) for c in counterparts(earlier.data, resource.data)
            ]
    kept = set(pairs.values())
    return changes + [FieldChange(r, "", r.data, ABSENT) for was, r in enumerate(before) if was not in kept]
