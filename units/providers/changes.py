"""Differences by property, with secrets masked."""

from collections.abc import Sequence

from functions.config import Config
from functions.draft import DraftResource, Unit
from functions.mutations.keyed import ABSENT, counterparts
from functions.paths import format_path
from functions.values import Place, Value, canonical, lookup, same
from units.providers.entries import Entry, Kind, olds
from units.providers.errors import MASK
from units.providers.records import Json, PropertyChange
from units.providers.resources import without
from units.providers.schema import described


def masked(kind: Kind, values: Json) -> Json:
    shown: Json = without(values, kind.secret_places(values), MASK)
    return shown


def _touches(place: Place | None, others: Sequence[Place]) -> bool:
    return place is not None and any(place[: len(other)] == other[: len(place)] for other in others)


def property_changes(kind: Kind, before: Json, after: Json, replaces: Sequence[str] = ()) -> list[PropertyChange]:
    changes: dict[str, PropertyChange] = {}
    sides = [(values, kind.secret_places(values), masked(kind, values)) for values in (before, after)]
    for pair in counterparts(before, after):
        change: PropertyChange = {"Path": ".".join(filter(None, (format_path(kind.root), pair.path)))}
        for is_after, (place, (_, hidden, shown)) in enumerate(
            zip((pair.old_place, pair.new_place), sides, strict=True)
        ):
            if place is None:
                continue
            inside = any(place[: len(secret)] == secret for secret in hidden)
            if is_after:
                change["After"] = MASK if inside else lookup(shown, place)
            else:
                change["Before"] = MASK if inside else lookup(shown, place)
            if _touches(place, hidden):
                change["Sensitive"] = True
            if any(_forces(path, place, pair.old, pair.new) for path in replaces):
                change["ForcesReplacement"] = True
        changes[change["Path"]] = change
    return list(changes.values())


def _forces(path: str, place: Place, old: Value, new: Value) -> bool:
    """Whether the change at this place reaches the path, in which * stands for any key."""
    segments = path.split(".")
    if not all(segment in ("*", str(key)) for segment, key in zip(segments, place, strict=False)):
        return False
    rest = tuple(segments[len(place) :])
    return not rest or "*" in rest or not same(lookup(old, rest), lookup(new, rest))


def adopt_into(onto: Config, drifted: dict[str, tuple[Kind, Entry]]) -> str:
    unit = Unit(onto, {})
    for resource in unit.resources:
        if str(resource) in drifted:
            kind, entry = drifted[str(resource)]
            if entry.get("Gone"):
                unit.remove(resource)
            else:
                _adopt(resource, kind, entry["Inputs"], olds(kind, entry))
    return unit.written().text


def _adopt(resource: DraftResource, kind: Kind, applied: Json, seen: Json) -> None:
    written = kind.inputs(resource)
    # The text may have moved on since the apply, so its elements are found by key, not by index.
    places = {pair.path: pair.new_place for pair in counterparts(applied, written, equal_too=True)}
    applied_places = {p.old_place: p.new_place for p in counterparts(applied, written, equal_too=True)}
    seen_places = {p.new_place: p.old_place for p in counterparts(applied, seen, equal_too=True)}
    hidden = [*kind.secret_places(applied), *kind.secret_places(seen)]
    sets = [place for place, attribute in described(kind.attributes, applied) if attribute.type == "set"]
    removed = []
    for pair in counterparts(applied, seen):
        if _touches(pair.old_place, hidden) or _touches(pair.new_place, hidden):
            continue
        at = pair.new_place or pair.old_place or ()
        if whole := next((place for place in sets if at[: len(place)] == place and at != place), None):
            resource.set((*kind.root, *whole), _in_order_of(lookup(written, whole), lookup(seen, whole)))
        elif (place := places.get(pair.path) or applied_places.get(pair.old_place or ("",))) is not None:
            if pair.new is ABSENT:
                removed.append(place)
            else:
                resource.set((*kind.root, *place), pair.new)
        elif pair.new is not ABSENT:
            parent = applied_places.get(seen_places.get(at[:-1]))
            if parent is not None and isinstance(at[-1], int):
                resource.append((*kind.root, *parent), pair.new)
            elif parent is not None or not any(isinstance(key, int) for key in at):
                resource.set((*kind.root, *(at[:-1] if parent is None else parent), at[-1]), pair.new)
    for place in sorted(removed, key=lambda place: [(isinstance(key, str), key) for key in place], reverse=True):
        resource.delete((*kind.root, *place))


def _in_order_of(written: Value, seen: Value) -> list[Value]:
    order = {canonical(item): index for index, item in enumerate(written or ())}
    return sorted(seen or (), key=lambda item: order.get(canonical(item), len(order)))
