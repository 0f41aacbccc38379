"""The merge of whole units, for upgrading a clone and for undoing a change."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from functions.errors import ParseError
from functions.merge import conflicts
from functions.merge.comments import merge_comments
from functions.merge.conflicts import Conflict
from functions.merge.lines import merge_lines
from functions.merge.trees import TreeMerge, conflict
from functions.model.config import Config
from functions.model.draft import DraftResource, Unit
from functions.model.matching import find
from functions.model.resource import Resource
from functions.mutations.keyed import ABSENT
from functions.mutations.pairing import pair_configs
from functions.paths import parse_path
from functions.toolchains.table import parse_config
from functions.values import same

Pin = Sequence[str]  # a resource's type and name as upstream has them, and a path
Managed = tuple[str, str, str]  # a local resource's type, its name without scope (empty for any), and a path


@dataclass
class Merged:
    config: Config
    conflicts: list[Conflict] = field(default_factory=list)
    pins: list[list[str]] = field(default_factory=list)


def merge(
    base: Config, theirs: Config, ours: Config, pins: Sequence[Pin] = (), *, managed: Collection[Managed] = ()
) -> Merged:
    """Bring the changes from `base` to `theirs` into `ours`. Where they clash, ours stays and a conflict says so.

    A local edit shows as a difference from the base. One that upstream then makes too no longer does, so it comes
    back as a pin: hand the pins to the next merge, whose base is this `theirs`, and it stays a local override.
    A `managed` value was written by one of the clone's own links: it stays, and is no conflict.
    """
    if base.text == theirs.text:
        return Merged(ours, [], [[*pin] for pin in pins])
    if base.text == ours.text and not pins and not managed:
        return Merged(theirs)
    by_data = _UnitMerge(base, theirs, ours, pins, managed)
    result = by_data.run()
    # The data is settled. If merging the lines gives that same data, it also has upstream's spelling and order.
    # But lines would repeat a key that both sides added, which the data does not show.
    if not by_data.both_added and (text := merge_lines(base.text, theirs.text, ours.text)):
        with suppress(ParseError):
            by_lines = parse_config(ours.toolchain.name, text)
            if same(by_lines.document.roots, result.config.document.roots):
                result.config = by_lines
    result.config = merge_comments(base, theirs, result.config)
    return result


class _UnitMerge:
    def __init__(
        self, base: Config, theirs: Config, ours: Config, pins: Sequence[Pin], managed: Collection[Managed]
    ) -> None:
        self.managed = managed
        self.base, self.theirs, self.unit = base, theirs, Unit(ours, {})
        self.result, self.both_added = Merged(ours), False
        self.pins: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        for resource_type, name, path in pins:
            self.pins[resource_type, name].append(path)

    def run(self) -> Merged:
        unit, base = self.unit, self.base.resources
        their_origins, our_origins = pair_configs(self.base, self.theirs), pair_configs(self.base, unit.config)
        descendants = {was: unit.resources[now] for now, was in our_origins.items()}
        added_here = {(r.type, r.short_name): r for now, r in enumerate(unit.resources) if now not in our_origins}
        previous: DraftResource | None = None
        for position, theirs in enumerate(self.theirs.resources):
            was = their_origins.get(position)
            old = None if was is None else base[was]
            ours = added_here.pop((theirs.type, theirs.short_name), None) if was is None else descendants.get(was)
            if ours:
                self._merge_resource(old, theirs, ours)
                previous = ours
            elif old is None:
                first = next(iter(unit.resources), None)
                unit.add(theirs.portable(), **({"after": previous} if previous else {"before": first}))
            elif not same(old.data, theirs.data):
                self.result.conflicts.append(
                    conflict(theirs, conflicts.DELETED_LOCALLY, "", old.data, theirs.data, ABSENT)
                )
        for was in sorted(descendants.keys() - their_origins.values()):
            old, ours = base[was], descendants[was]
            if same(old.data, ours.data) and not self.pins.get((old.type, old.name)):
                unit.remove(ours)
            else:
                self.result.conflicts.append(
                    conflict(ours, conflicts.DELETED_UPSTREAM, "", old.data, ABSENT, ours.data)
                )
        self.result.config = unit.written()
        self._follow_renames()
        return self.result

    def _follow_renames(self) -> None:
        """A conflict must name its resource as the merged text does, or it could not be settled."""
        before, after = self.unit.config, self.result.config
        pairs = pair_configs(before, after) if self.result.conflicts else {}
        names = {(before.resources[was].type, before.resources[was].name): now for now, was in pairs.items()}
        for held_back in self.result.conflicts:
            now = names.get((held_back["Resource"]["ResourceType"], held_back["Resource"]["ResourceName"]))
            if now is not None:
                held_back["Resource"] = after.resources[now].info()

    def _merge_resource(self, old: Resource | None, theirs: Resource, ours: DraftResource) -> None:
        pins = self.pins.get((old.type, old.name), []) if old else []
        managed = {
            match.place
            for resource_type, name, path in self.managed
            if resource_type == ours.type and name.rpartition("/")[2] in ("", ours.short_name)
            for match in find(ours.data, parse_path(path))
        }
        tree = TreeMerge(theirs, ours, pins, managed, blocks=self.unit.toolchain.name == "OpenTofu/HCL")
        tree.merge(old.data if old else ABSENT)
        self.both_added |= tree.both_added
        self.result.conflicts += tree.conflicts
        self.result.pins += [[theirs.type, theirs.name, path] for path in sorted(tree.pins)]
