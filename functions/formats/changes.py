"""What must change to turn one tree into another: the instructions that a format turns into splices."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

from functions.text.alignment import matching_pairs
from functions.values import Place, Value, canonical, same

# For a list that was edited, by its id: the old index of each element, or None for a new one.
Origins: TypeAlias = Mapping[int, list[int | None]]
Swap: TypeAlias = tuple[Place, Value]  # a place that exists, and its new value


@dataclass(slots=True)
class Replace:
    value: Value


@dataclass(slots=True)
class MapChange:
    value: dict[str, Value]
    changed: dict[str, "Change"] = field(default_factory=dict)
    added: dict[str, Value] = field(default_factory=dict)
    removed: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.changed or self.added or self.removed)


@dataclass(slots=True)
class ListChange:
    """Every index is one of the old list. `inserted[i]` goes before element i."""

    value: list[Value]
    changed: dict[int, "Change"] = field(default_factory=dict)
    inserted: dict[int, list[Value]] = field(default_factory=dict)
    removed: list[int] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.changed or self.inserted or self.removed)


Change: TypeAlias = Replace | MapChange | ListChange


def plan(old: Value, new: Value, origins: Origins | None = None) -> Change | None:
    """The smallest change, or None. Subtrees that both sides share cost nothing."""
    if old is new:
        return None
    if isinstance(old, dict) and isinstance(new, dict):
        return _plan_map(old, new, origins) or None
    if isinstance(old, list) and isinstance(new, list):
        return plan_list(old, new, origins) or None
    return None if same(old, new) else Replace(new)


def _plan_map(old: dict[str, Value], new: dict[str, Value], origins: Origins | None) -> MapChange:
    change = MapChange(new)
    for key, item in new.items():
        if key not in old:
            change.added[key] = item
        elif item is not old[key] and (inner := plan(old[key], item, origins)):
            change.changed[key] = inner
    if len(old) + len(change.added) != len(new):
        change.removed = [key for key in old if key not in new]
    return change


def plan_list(old: list[Value], new: list[Value], origins: Origins | None = None) -> ListChange:
    change = ListChange(new)
    known = origins.get(id(new)) if origins else None
    following = 0
    for origin, item in zip(guess_origins(old, new) if known is None else known, new, strict=True):
        if origin is None:
            change.inserted.setdefault(following, []).append(item)
            continue
        change.removed.extend(range(following, origin))
        following = origin + 1
        if item is not old[origin] and (inner := plan(old[origin], item, origins)):
            change.changed[origin] = inner
    change.removed.extend(range(following, len(old)))
    return change


def replacements(change: Change, place: Place = ()) -> list[Swap] | None:
    """A change as a list of places and their new values. None if it also adds or removes something."""
    if isinstance(change, Replace):
        return [(place, change.value)]
    if change.removed or (change.added if isinstance(change, MapChange) else change.inserted):
        return None
    found = []
    for key, inner in change.changed.items():
        if (below := replacements(inner, (*place, key))) is None:
            return None
        found += below
    return found


def replaced(old: Value, change: Change) -> Value:
    """`change.value` for a change of replacements only, but with keys in the old order, as the text keeps them."""
    if isinstance(change, Replace):
        return change.value
    new = old.copy()
    for key, inner in change.changed.items():
        new[key] = replaced(old[key], inner)
    return new


def guess_origins(old: list[Value], new: list[Value]) -> list[int | None]:
    """The old index of each new element, or None.

    Elements that are equal or have the same name are paired first. Those in between are paired by position.
    """
    origins: list[int | None] = []
    following = 0
    for was, now in [*matching_pairs([*map(_likeness, old)], [*map(_likeness, new)]), (len(old), len(new))]:
        spare = iter(range(following, was))
        origins += [next(spare, None) for _ in range(len(origins), now)]
        origins.append(was)
        following = was + 1
    return origins[:-1]


def _likeness(value: Value) -> str:
    name = value.get("name") if isinstance(value, dict) else None
    return f"name {name}" if isinstance(name, str) else canonical(value)
