"""Differences by property, with secrets masked."""

from collections.abc import Sequence
from typing import Literal

from functions.mutations.keyed import counterparts
from functions.paths import format_path
from functions.values import Place, Value, lookup, same
from units.providers.entries import Kind
from units.providers.errors import MASK
from units.providers.records import Json, PropertyChange
from units.providers.resources import without

_SIDES: tuple[Literal["Before", "After"], ...] = ("Before", "After")


def masked(kind: Kind, values: Json) -> Json:
    shown: Json = without(values, kind.secret_places(values), MASK)
    return shown


def text_path(kind: Kind, path: str) -> str:
    """Where a resource's text has the input at this path."""
    return ".".join(filter(None, (format_path(kind.root), path)))


def touches(place: Place | None, others: Sequence[Place]) -> bool:
    """Whether the place is one of the others, or is inside or around one."""
    return place is not None and any(place[: len(other)] == other[: len(place)] for other in others)


def property_changes(kind: Kind, before: Json, after: Json, replaces: Sequence[str] = ()) -> list[PropertyChange]:
    changes: dict[str, PropertyChange] = {}
    sides = [(kind.secret_places(values), masked(kind, values)) for values in (before, after)]
    for pair in counterparts(before, after):
        change: PropertyChange = {"Path": text_path(kind, pair.path)}
        for side, place, (hidden, shown) in zip(_SIDES, (pair.old_place, pair.new_place), sides, strict=True):
            if place is None:
                continue
            inside = any(place[: len(secret)] == secret for secret in hidden)
            change[side] = MASK if inside else lookup(shown, place)
            if touches(place, hidden):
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
