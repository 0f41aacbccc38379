"""The three-way merge of one resource's data."""

from collections.abc import Collection
from dataclasses import dataclass

from functions.formats.yaml.dump import to_yaml
from functions.merge import conflicts
from functions.merge.conflicts import Conflict
from functions.model.draft import DraftResource
from functions.model.resource import Resource
from functions.mutations.keyed import ABSENT, by_key, joined, list_key, selector
from functions.paths import format_key
from functions.text.alignment import matching_pairs
from functions.values import Place, Value, same


@dataclass(frozen=True, slots=True)
class ValueVersions:
    """One value in the three versions; any may be ABSENT."""

    path: str
    base: Value
    theirs: Value
    ours: Value
    their_place: Place
    our_place: Place


def conflict(resource: Resource, reason: str, path: str, *values: Value, key: str = "") -> Conflict:
    base, theirs, ours = (None if value is ABSENT else to_yaml(value) for value in values)
    return {
        "Reason": reason,
        "Resource": resource.info(),
        "Path": path,
        "Base": base,
        "Upstream": theirs,
        "Local": ours,
        "ListKey": key,
    }


class TreeMerge:
    """Edits `ours`. `pins` are the paths of local overrides that happen to equal the base."""

    def __init__(
        self, theirs: Resource, ours: DraftResource, pins: Collection[str], managed: Collection[Place], *, blocks: bool
    ) -> None:
        self.managed = managed
        self.theirs, self.ours, self.blocks = theirs, ours, blocks
        self.pins, self.both_added = set(pins), False
        self.conflicts: list[Conflict] = []

    def merge(self, base: Value) -> None:
        self._visit(ValueVersions("", base, self.theirs.data, self.ours.data, (), ()))

    def holds_pin(self, path: str) -> bool:
        return any(pin == path or pin.startswith(f"{path}.") or not path for pin in self.pins)

    def _visit(self, versions: ValueVersions) -> bool:
        """Merge one value. True if it is to be removed, or added, which is left to its parent."""
        base, theirs, ours = versions.base, versions.theirs, versions.ours
        if same(base, theirs) or versions.our_place in self.managed:
            return False
        self.both_added |= base is ABSENT and ours is not ABSENT
        if self._descend(versions):
            return False
        if same(theirs, ours):
            self.pins.add(versions.path)  # upstream made the same edit; pin it so that it stays a local override
        elif not same(base, ours):
            reason = conflicts.DELETED_LOCALLY if ours is ABSENT else conflicts.BOTH_CHANGED
            self._hold_back(conflicts.DELETED_UPSTREAM if theirs is ABSENT else reason, versions)
        elif self.holds_pin(versions.path):
            self._hold_back(conflicts.OVERRIDDEN, versions)
        elif theirs is ABSENT or ours is ABSENT:
            return True
        else:
            self.ours.overwrite(versions.our_place, self.theirs.portable(versions.their_place))
        return False

    def _hold_back(self, reason: str, versions: ValueVersions) -> None:
        self.pins.discard(versions.path)  # from now on it differs from the base, which protects it
        self.conflicts.append(conflict(self.ours, reason, versions.path, versions.base, versions.theirs, versions.ours))

    def _descend(self, versions: ValueVersions) -> bool:
        kind = dict if isinstance(versions.ours, dict) else list
        base: Value = kind() if versions.base is ABSENT or versions.base is None else versions.base
        # Treat upstream's null as an empty collection, so that removing its last item does not clash with a local edit
        # to another item.
        emptied = versions.theirs is None and isinstance(versions.ours, kind) and not same(base, versions.ours)
        theirs: Value = kind() if emptied else versions.theirs
        if not all(isinstance(value, kind) for value in (base, theirs, versions.ours)):
            return False
        if kind is dict:
            self._map(versions, base, theirs)
        elif field := list_key(versions.our_place[-1] if versions.our_place else "", base, theirs, versions.ours):
            self._keyed_list(versions, field, base, theirs)
        elif self.blocks and all(len(v) == 1 and isinstance(v[0], dict) for v in (base, theirs, versions.ours)):
            self._visit(self._child(versions, "0", base[0], 0, 0))
        else:
            return False
        return True

    def _child(
        self, versions: ValueVersions, segment: str, base: Value, their_key: Value, our_key: Value
    ) -> ValueVersions:
        theirs = ABSENT if their_key is None else versions.theirs[their_key]
        ours = ABSENT if our_key is None else versions.ours[our_key]
        places = (*versions.their_place, their_key), (*versions.our_place, our_key)
        return ValueVersions(joined(versions.path, segment), base, theirs, ours, *places)

    def _map(self, versions: ValueVersions, base: dict[str, Value], theirs: dict[str, Value]) -> None:
        for key in theirs | base:
            keys = key if key in theirs else None, key if key in versions.ours else None
            if not self._visit(self._child(versions, format_key(key), base.get(key, ABSENT), *keys)):
                continue
            if key in theirs:
                self.ours.set((*versions.our_place, key), self.theirs.portable((*versions.their_place, key)))
            else:
                self.ours.delete((*versions.our_place, key))

    def _keyed_list(self, versions: ValueVersions, field: str, base: list[Value], theirs: list[Value]) -> None:
        in_base, in_theirs, in_ours = (by_key(field, version) for version in (base, theirs, versions.ours))
        coming_or_going = {
            key
            for key in in_theirs | in_base
            if self._visit(
                self._child(
                    versions,
                    selector(field, key),
                    base[in_base[key]] if key in in_base else ABSENT,
                    in_theirs.get(key),
                    in_ours.get(key),
                )
            )
        }
        order = [key for key in in_ours if key not in coming_or_going]
        shared = {key for key in order if key in in_base and key in in_theirs}
        was, wanted, present = ([key for key in keys if key in shared] for keys in (in_base, in_theirs, in_ours))
        if was != wanted != present:
            if was == present:
                following = iter(wanted)
                order = [next(following) if key in shared else key for key in order]
            else:
                reason = conflicts.BOTH_REORDERED
                self.conflicts.append(conflict(self.ours, reason, versions.path, was, wanted, present, key=field))
        order = with_arrivals(order, [*in_theirs], coming_or_going)
        if order != [*in_ours]:
            self._rearrange(versions, order, in_theirs, in_ours)

    def _rearrange(
        self, versions: ValueVersions, order: list[str], in_theirs: dict[str, int], in_ours: dict[str, int]
    ) -> None:
        """Move as few elements as possible. One that moves takes its text along, and any edit made to it."""
        staying = {now: was for was, now in matching_pairs([*in_ours], order)}
        arriving = {
            position: self.ours.portable((*versions.our_place, in_ours[key]))
            if key in in_ours
            else self.theirs.portable((*versions.their_place, in_theirs[key]))
            for position, key in enumerate(order)
            if position not in staying
        }
        for index in sorted(set(in_ours.values()).difference(staying.values()), reverse=True):
            self.ours.delete((*versions.our_place, index))
        for position, element in arriving.items():
            self.ours.insert((*versions.our_place, position), element)


def with_arrivals(order: list[str], theirs: list[str], arriving: Collection[str]) -> list[str]:
    """Put each arriving key right after the one that upstream has before it."""
    present = set(order)
    after: dict[str | None, list[str]] = {}
    previous = None
    for key in theirs:
        if key in present:
            previous = key
        elif key in arriving:
            after.setdefault(previous, []).append(key)
    return [*after.get(None, ()), *(key for kept in order for key in (kept, *after.get(kept, ())))]
