"""The three-way merge of a unit's resources: which is which, and which come and go."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Sequence
from dataclasses import replace

from functions.formats.written import Written
from functions.merge import clashes, namespaces
from functions.merge.clashes import Clash
from functions.merge.conflicts import Conflict, recorded
from functions.merge.managed import Managed, managed_places
from functions.merge.namesakes import Namesakes, may_repeat
from functions.merge.spelling import respell
from functions.merge.trees import Setting, TreeMerge, ValueVersions
from functions.merge.validity import merge_validly
from functions.merge.writing import MergeWriter
from functions.model.config import Config
from functions.model.draft import Unit
from functions.model.resource import Resource
from functions.mutations.keyed import ABSENT
from functions.mutations.likeness import is_distinctive, names, pair_unique, traits, variant
from functions.mutations.pairing import content, pair, pair_configs
from functions.mutations.rewrites import rewritten
from functions.paths import format_key, format_path
from functions.text.lines import bare_lines, line_ending
from functions.toolchains.kubernetes.types import NAMESPACE_PLACE, group_and_kind
from functions.toolchains.kubernetes.types import TOOLCHAIN as KUBERNETES
from functions.values import Place, canonical, same

# A resource's type and name as upstream has them, and a path. Among namesakes, the name ends in # and a position.
Pin = Sequence[str]


class UnitMerge:
    """Resources go by position: `was` in the base, `position` upstream, and `now` in the clone."""

    def __init__(
        self,
        base: Config,
        theirs: Config,
        ours: Config,
        pins: Sequence[Pin],
        managed: Collection[Managed],
        *,
        reverting: bool,
        sparing_repeats: bool = False,
    ) -> None:
        self.base, self.ours, self.unit = base.resources, ours.resources, Unit(ours, {})
        self.reverting, self.both_added = reverting, False
        self.spared = _repeated_keys(ours) if sparing_repeats else {}
        self.managed = managed_places(self.unit, managed)
        self.pins: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
        for resource_type, name, path in pins:
            self.pins[resource_type, name].add(path)
        self.new_pins: list[list[str]] = []
        self.pin_names = _pin_names(base.resources), _pin_names(theirs.resources)
        self.their_origins = _upstream_origins(base, theirs)
        self.descendants = {was: now for now, was in pair_configs(base, ours, cautious=True).items()}
        converted = line_ending(base.text) != line_ending(ours.text)  # which overrides no value
        for was, now in self.descendants.items():  # a local tag or quoting is an override that the data does not show
            paths = {
                here.path
                for here, old, own in rewritten(self.base[was], self.ours[now])
                if same(here.old, here.new) and not (converted and _same_lines(old, own))
            }
            self.pins[self.base[was].type, self.pin_names[0][was]] |= paths - {""}
        self.added_here = sorted(set(range(len(self.ours))).difference(self.descendants.values()))
        self.scattered: set[str] = set()  # namespaces whose resources the clone moved to several others
        self.unmoved = theirs.resources
        self.theirs = self._localized(theirs) if ours.toolchain.name == KUBERNETES else theirs
        self.own_names = {_full_name(self.ours[now]): now for now in self._named_here()}
        self.own_locals = self._own_locals()
        self.held_back: list[tuple[int | Resource, Clash]] = []  # on a local resource, or on one that is not here
        self.removed: set[int] = set()
        self.arrived: list[Resource] = []

    def run(self) -> None:
        unit, twins = self.unit, self._added_on_both_sides()
        rewritten = self._rewritten(twins)
        previous: Resource | None = None
        for position, theirs in enumerate(self.theirs.resources):
            was = self.their_origins.get(position)
            now = twins.get(position) if was is None else self.descendants.get(was)
            if now is not None:
                self._merge_resource(was, position, now)
                previous = unit.resources[now]
            elif was is not None:
                if not same(self.base[was].data, self.unmoved[position].data):
                    clash = Clash(clashes.DELETED_LOCALLY, "", self.base[was].data, theirs.data, ABSENT)
                    self.held_back.append((theirs, clash))
            elif (rival := self.own_names.get(_full_name(theirs), rewritten.get(position))) is not None:
                self.held_back.append(
                    (rival, Clash(clashes.BOTH_CHANGED, "", ABSENT, theirs.data, self.ours[rival].data))
                )
            elif self._colliding_locals(theirs, None) or (
                self.scattered and namespaces.namespace_of(theirs) in self.scattered
            ):
                self.held_back.append((theirs, Clash(clashes.BOTH_CHANGED, "", ABSENT, theirs.data, ABSENT)))
            else:
                self.arrived.append(theirs)
                first = next(iter(unit.resources), None)
                unit.add(theirs.portable(), **({"after": previous} if previous else {"before": first}))
        for was in sorted(self.descendants.keys() - self.their_origins.values()):
            self._remove(was, self.descendants[was])

    def is_reordered_upstream(self) -> bool:
        """Whether upstream moved resources, and the clone did not."""
        theirs = [was for _, was in sorted(self.their_origins.items())]
        ours = [now for _, now in sorted(self.descendants.items())]
        return theirs != sorted(theirs) and ours == sorted(ours)

    def written(self) -> Config:
        return respell(self.unit.written(), self.arrived)

    def conflicts(self, merged: Config) -> list[Conflict]:
        """A conflict must name its resource as the merged text does, or it could not be settled."""
        if not self.held_back:
            return []
        kept = [now for now in range(len(self.ours)) if now not in self.removed]
        pairs = pair([self.unit.resources[now] for now in kept], merged.resources)
        written = {kept[index]: merged.resources[position] for position, index in pairs.items()}
        groups = defaultdict(list)
        for resource in merged.resources:
            groups[resource.type, resource.short_name].append(resource)
        indexes: dict[Hashable, Namesakes] = {}
        found = []
        for owner, clash in self.held_back:
            resource = written.get(owner, self.ours[owner]) if isinstance(owner, int) else owner
            key, namesake = (resource.type, resource.short_name), None
            if may_repeat(resource) or len(groups[key]) > isinstance(owner, int):
                if key not in indexes:
                    indexes[key] = Namesakes(groups[key])
                namesake = indexes[key].describe(resource)
            found.append(recorded(clash, resource, namesake))
        return found

    def _localized(self, theirs: Config) -> Config:
        kept = ((self.base[was], self.ours[now], self.managed[now]) for was, now in self.descendants.items())
        found = namespaces.destinations(kept)
        self.scattered = {old for old, new in found.items() if len(new) > 1}
        moves = {old: min(new) for old, new in found.items() if len(new) == 1}
        earlier = {position: self.base[was] for position, was in self.their_origins.items() if was in self.descendants}
        return namespaces.follow_moves(theirs, earlier, moves) if moves else theirs

    def _named_here(self) -> list[int]:
        """The local resources whose names upstream does not know, and so may give to another."""
        renamed = (now for was, now in self.descendants.items() if self.base[was].name != self.ours[now].name)
        return [now for now in (*self.added_here, *renamed) if _full_name(self.ours[now])]

    def _own_locals(self) -> dict[str, int]:
        """The keys of `locals` blocks that stay whatever upstream does, each with its block. A key is defined once."""
        origins = {now: was for was, now in self.descendants.items()}
        upstream = set(self.their_origins.values())
        found: dict[str, int] = {}
        for now, ours in enumerate(self.ours):
            if ours.type == "locals":
                old = self.base[origins[now]].data if now in origins else {}
                stays = origins.get(now) not in upstream and not same(old, ours.data)
                found |= {k: now for k, value in content(ours).items() if stays or not same(old.get(k, ABSENT), value)}
        return found

    def _colliding_locals(self, theirs: Resource, now: int | None) -> list[str]:
        keys = content(theirs) if theirs.type == "locals" else ()
        return [format_key(key) for key in keys if self.own_locals.get(key, now) != now]

    def _added_on_both_sides(self) -> dict[int, int]:
        """For each resource that upstream added and the clone added too, the clone's."""
        added = [p for p in range(len(self.theirs.resources)) if p not in self.their_origins]
        if not (added and self.added_here):
            return {}
        if len(self.theirs.resources) == len(self.ours) == 1 and self.ours[0].category == "AppConfig":
            return {0: 0}
        theirs, ours = [self.theirs.resources[p] for p in added], [self.ours[now] for now in self.added_here]
        pairs: dict[int, int] = {}
        for key in (lambda resource: canonical(resource.data), _full_name, _document_name, _local_keys):
            pair_unique(ours, theirs, key, pairs)
        unscoped = {(r.type, r.short_name) for r in (*theirs, *ours) if r.name == f"/{r.short_name}"}
        pair_unique(ours, theirs, lambda r: name if (name := (r.type, r.short_name)) in unscoped else None, pairs)
        return {added[index]: self.added_here[own] for index, own in pairs.items()}

    def _rewritten(self, twins: dict[int, int]) -> dict[int, int]:
        """Where both sides changed a namesake past recognition, upstream's version of it and the clone's."""
        known = {*self.their_origins.values(), *self.descendants}
        lost = {_kin(old) for was, old in enumerate(self.base) if was not in known and may_repeat(old)}
        own = {_kin(self.ours[now]): now for now in set(self.added_here).difference(twins.values())} if lost else {}
        kin = enumerate(map(_kin, self.theirs.resources if own else ()))
        return {position: own[key] for position, key in kin if key in lost and key in own}

    def _setting(self, was: int | None, now: int) -> Setting:
        ours, pins = self.ours[now], set[str]()
        if was is not None:
            old = self.base[was]
            pins = self.pins[old.type, old.name] | self.pins[old.type, self.pin_names[0][was]]
        blocks = self.unit.toolchain.name == "OpenTofu/HCL"
        return Setting(group_and_kind(ours.type)[1], blocks, self.reverting, frozenset(pins), self.managed[now])

    def _merge_resource(self, was: int | None, position: int, now: int) -> None:
        theirs, ours = self.theirs.resources[position], self.unit.resources[now]
        blocked = self._colliding_locals(theirs, now)
        if self.own_names.get(_full_name(theirs), now) != now:
            blocked += map(format_path, (self.unit.toolchain.name_place, NAMESPACE_PLACE))
        setting = replace(
            self._setting(was, now), blocked=blocked, unwritable=self.spared.get(self.ours[now].place, ())
        )
        versions = ValueVersions("", ABSENT if was is None else self.base[was].data, theirs.data, ours.data)
        if self.unit.toolchain.name == KUBERNETES:
            tree, merged = merge_validly(versions, setting)
        else:
            tree = TreeMerge(setting)
            merged = tree.merge(versions)
        MergeWriter(ours, tree, theirs.portable).write((), ours.data, merged)
        self.both_added |= tree.both_added
        self.held_back += [(now, clash) for clash in tree.clashes]
        self.new_pins += [[theirs.type, self.pin_names[1][position], path] for path in sorted(tree.pins)]

    def _remove(self, was: int, now: int) -> None:
        old, ours, tree = self.base[was], self.unit.resources[now], TreeMerge(self._setting(was, now))
        if tree.is_unedited(old.data, ours.data) and not tree.pins:
            self.unit.remove(ours)
            self.removed.add(now)
        elif (
            self.reverting and ours.category == "AppConfig" and not self.theirs.resources and isinstance(old.data, dict)
        ):
            # The run wrote the first key of an empty file, which is a map that it created like any other.
            MergeWriter(ours, tree).write((), ours.data, tree.merge(ValueVersions("", old.data, {}, ours.data)))
            self.held_back += [(now, clash) for clash in tree.clashes]
        else:
            self.held_back.append((now, Clash(clashes.DELETED_UPSTREAM, "", old.data, ABSENT, ours.data)))


def _upstream_origins(base: Config, theirs: Config) -> dict[int, int]:
    """Local edits follow these pairs, so one of several namesakes goes to another namespace only on good evidence."""
    counts = Counter((old.type, old.short_name) for old in base.resources)
    found = {}
    for position, was in pair_configs(base, theirs, cautious=True).items():
        old, new = base.resources[was], theirs.resources[position]
        doubtful = old.name != new.name and counts[old.type, new.short_name] > 1
        shared = traits(content(old)) & traits(content(new)) if doubtful else ()
        if not doubtful or any(is_distinctive(trait) and trait[0][:1] != ("metadata",) for trait in shared):
            found[position] = was
    return found


def _same_lines(old: Written, new: Written) -> bool:
    return old.marks == new.marks and bare_lines(old.text) == bare_lines(new.text)


def _repeated_keys(config: Config) -> dict[Place, set[Place]]:
    """By the place of each map around it, the rest of the way to each repeated key."""
    found: defaultdict[Place, set[Place]] = defaultdict(set)
    for place, written in config.document.written.items():
        for depth in range(len(place) if written.uses else 0):
            found[place[:depth]].add(place[depth:])
    return found


def _pin_names(resources: Sequence[Resource]) -> list[str]:
    """The next merge's base is this very upstream text, so there a position does tell namesakes apart."""
    counts = Counter((resource.type, resource.name) for resource in resources)
    return [f"{r.name}#{i}" if counts[r.type, r.name] > 1 else r.name for i, r in enumerate(resources)]


def _full_name(resource: Resource) -> Hashable:
    """What no two resources of a valid text share; None if there is no such thing."""
    if resource.type == "provider":
        return resource.type, resource.name, variant(resource.data)
    return None if may_repeat(resource) else (resource.category, group_and_kind(resource.type), resource.name)


def _kin(resource: Resource) -> Hashable:
    return resource.type, resource.name, canonical({} if resource.type == "locals" else names(content(resource)))


def _document_name(resource: Resource) -> Hashable:
    named = resource.category == "AppConfig" and (resource.name != "NoName" or names(resource.data))
    return _kin(resource) if named or resource.type == "terraform" else None


def _local_keys(resource: Resource) -> Hashable:
    return frozenset(content(resource)) if resource.type == "locals" else None
