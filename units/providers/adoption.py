"""Writing what drifted on the target into a unit's text."""

from functions.model.config import Config
from functions.model.draft import DraftResource, Unit
from functions.mutations.keyed import ABSENT, counterparts
from functions.values import Value, canonical, lookup
from units.providers.changes import touches
from units.providers.entries import Entry, Kind, observed_inputs
from units.providers.records import Json
from units.providers.schema import described


def adopt_into(onto: Config, drifted: dict[str, tuple[Kind, Entry]]) -> str:
    unit = Unit(onto, {})
    for resource in unit.resources:
        if str(resource) in drifted:
            kind, entry = drifted[str(resource)]
            if entry.get("Gone"):
                unit.remove(resource)
            else:
                _adopt(resource, kind, entry["Inputs"], observed_inputs(kind, entry))
    return unit.written().text


def _adopt(resource: DraftResource, kind: Kind, applied: Json, seen: Json) -> None:
    written = kind.inputs(resource)
    # The text may have moved on since the apply, so its elements are found by key, not by index.
    in_text = list(counterparts(applied, written, equal_too=True))
    places = {pair.path: pair.new_place for pair in in_text}
    applied_places = {pair.old_place: pair.new_place for pair in in_text}
    seen_places = {p.new_place: p.old_place for p in counterparts(applied, seen, equal_too=True)}
    hidden = [*kind.secret_places(applied), *kind.secret_places(seen)]
    sets = [place for place, attribute in described(kind.attributes, applied) if attribute.type == "set"]
    removed = []
    for pair in counterparts(applied, seen):
        if touches(pair.old_place, hidden) or touches(pair.new_place, hidden):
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
