"""Writing what drifted on the target into a unit's text."""

from collections.abc import Iterator

from functions.model.config import Config
from functions.model.draft import DraftResource, Unit
from functions.mutations.keyed import ABSENT, Counterparts, counterparts
from functions.paths import format_path
from functions.values import Place, Value, canonical, lookup, same
from units.providers.changes import text_path, touches
from units.providers.entries import Entry, Kind, observed_inputs, storable
from units.providers.errors import ProviderError
from units.providers.records import Json
from units.providers.schema import described, normalized


def adopt_into(onto: Config, last_applied: Config, drifted: dict[str, tuple[Kind, Entry]]) -> str:
    """Refuses to overwrite what was edited since the apply."""
    unit, clashes = Unit(onto, {}), []
    earlier = {str(resource): resource for resource in last_applied.resources}
    for resource in unit.resources:
        if (key := str(resource)) not in drifted:
            continue
        kind, entry = drifted[key]
        applied = entry["Inputs"]
        edits = _edits(kind, applied, kind.inputs(earlier.get(key, resource)), kind.inputs(resource))
        if entry.get("Gone"):
            clashes += [f"{key} (edited here, deleted there)"] if edits else []
            unit.remove(resource)
            continue
        seen = observed_inputs(kind, entry)
        if paths := [*dict.fromkeys(_clashes(kind, applied, seen, edits))]:
            clashes += [f"{key} {text_path(kind, path)}" for path in paths]
        else:
            _adopt(resource, kind, applied, seen)
    if clashes:
        places = ", ".join(clashes)
        raise ProviderError(f"The unit and the target have both changed {places}. Make them agree, then adopt again.")
    return unit.written().text


def _edits(kind: Kind, applied: Json, earlier: Value, written: Value) -> list[Counterparts]:
    """How the text has moved on. A value that neither text has is a default which the provider filled in."""
    earlier, written = (storable(kind, normalized(kind.attributes, text, defaults=True)) for text in (earlier, written))
    return [
        edit
        for edit in counterparts(applied, written)
        if edit.new is not ABSENT or lookup(earlier, edit.old_place or ()) is not None
    ]


def _clashes(kind: Kind, applied: Json, seen: Json, edits: list[Counterparts]) -> Iterator[str]:
    sets = _sets(kind, applied)
    for drift in _adoptable(kind, applied, seen):
        whole = _around(drift, sets)
        for edit in edits:
            if edit.path == drift.path and same(edit.new, drift.new):
                continue
            reordered = isinstance(edit.old, list) and isinstance(edit.new, list)
            nested = f"{edit.path}.".startswith(f"{drift.path}.") or f"{drift.path}.".startswith(f"{edit.path}.")
            if whole is not None and whole == _around(edit, sets):
                yield format_path(whole)
            elif not reordered and (nested or (edit.old_place and touches(drift.old_place, [edit.old_place]))):
                yield drift.path


def _adoptable(kind: Kind, applied: Json, seen: Json) -> list[Counterparts]:
    hidden = [*kind.secret_places(applied), *kind.secret_places(seen)]
    pairs = counterparts(applied, seen)
    return [pair for pair in pairs if not (touches(pair.old_place, hidden) or touches(pair.new_place, hidden))]


def _sets(kind: Kind, applied: Json) -> list[Place]:
    return [place for place, attribute in described(kind.attributes, applied) if attribute.type == "set"]


def _around(pair: Counterparts, sets: list[Place]) -> Place | None:
    """The set that the change is inside. Its elements have no keys, so it is adopted as a whole."""
    at = pair.new_place or pair.old_place or ()
    return next((place for place in sets if at[: len(place)] == place and at != place), None)


def _adopt(resource: DraftResource, kind: Kind, applied: Json, seen: Json) -> None:
    written = kind.inputs(resource)
    # The text may have moved on since the apply, so its elements are found by key, not by index.
    in_text = list(counterparts(applied, written, equal_too=True))
    places = {pair.path: pair.new_place for pair in in_text}
    applied_places = {pair.old_place: pair.new_place for pair in in_text}
    seen_places = {p.new_place: p.old_place for p in counterparts(applied, seen, equal_too=True)}
    sets = _sets(kind, applied)
    removed: list[Place] = []
    inserted: list[tuple[Place, Value]] = []
    for pair in _adoptable(kind, applied, seen):
        at = pair.new_place or pair.old_place or ()
        parent = applied_places.get(seen_places.get(at[:-1]))
        if whole := _around(pair, sets):
            resource.set((*kind.root, *whole), _in_order_of(lookup(written, whole), lookup(seen, whole)))
        elif pair.old is ABSENT and isinstance(at[-1], int):
            if parent is not None and not same(lookup(written, places.get(pair.path) or ("",)), pair.new):
                inserted.append(((*parent, at[-1]), pair.new))
        elif (place := applied_places.get(pair.old_place) if pair.old_place else places.get(pair.path)) is not None:
            if pair.new is ABSENT:
                removed.append(place)
            else:
                resource.set((*kind.root, *place), pair.new)
        elif pair.new is not ABSENT and (parent is not None or not any(isinstance(key, int) for key in at)):
            resource.set((*kind.root, *(at[:-1] if parent is None else parent), at[-1]), pair.new)
    # Deepest and last first, so that no edit shifts the place of one that is still to come.
    lists = {place[:-1] for place in (*removed, *(place for place, _ in inserted))}
    for holder in sorted(lists, key=len, reverse=True):
        for place in sorted((place for place in removed if place[:-1] == holder), reverse=True):
            resource.delete((*kind.root, *place))
        for place, value in inserted:
            if place[:-1] != holder:
                continue
            if resource.get((*kind.root, *place)) is None:
                resource.append((*kind.root, *holder), value)
            else:
                resource.insert((*kind.root, *place), value)


def _in_order_of(written: Value, seen: Value) -> list[Value]:
    order = {canonical(item): index for index, item in enumerate(written or ())}
    return sorted(seen or (), key=lambda item: order.get(canonical(item), len(order)))
