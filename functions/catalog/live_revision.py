"""Checks of what the text changes since the revision that is live."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Literal, NamedTuple, get_args

from functions.api import ValidationResult, verdict
from functions.catalog.common import builtin
from functions.engine.parameters import Param
from functions.errors import EngineError
from functions.model.attributes import Attribute, in_group
from functions.model.config import Config
from functions.model.draft import DraftResource, LiveRevision, Unit
from functions.model.registry import DISRUPTION, IMMUTABLE_GROUP
from functions.model.resource import Resource
from functions.toolchains.kubernetes.disruption import holds_data, is_let_through, means_the_same
from functions.toolchains.kubernetes.list_keys import key_field
from functions.toolchains.kubernetes.types import SECRET, versionless
from functions.values import Place, Value, canonical, same

Score = Literal["Critical", "High", "Medium", "Low"]
SCORES: tuple[Score, ...] = get_args(Score)
NOTHING_LIVE = "No revision was live when this was checked, so there was nothing to compare with."
_LONGEST_QUOTE = 80


class _Change(NamedTuple):
    attribute: Attribute  # in the text, where it may be missing
    old: Value

    def detail(self, reason: str) -> str:
        resource, quote = self.attribute.resource, canonical(self.old)
        # Whole or not at all: a redaction could not find part of a value.
        if self.old is None:
            reason += ", where it is not set"
        elif len(quote) <= _LONGEST_QUOTE and resource.type != SECRET:
            reason += f", where it is {quote}"
        return str(resource.error(self.attribute.place, reason))


class _Comparison:
    """A resource is the same as a live one of its name and kind, in any API version."""

    def __init__(self, unit: Unit, revision: LiveRevision) -> None:
        self.name = f"live revision {revision.number}" if revision.number else "the live revision"
        try:
            self._unit, self._live = unit, Unit(Config.parse(unit.toolchain, revision.text), {})
        except EngineError as error:
            raise EngineError(f"{self.name} cannot be read: {error}") from None

    def removed(self) -> list[DraftResource]:
        kept = set(map(_identity, self._unit.config.resources))
        return [each for each in self._live.resources if _identity(each) not in kept and self._unit.selects(each)]

    def changes(self, group: str) -> Iterator[_Change]:
        """Values that were changed, set or taken away. A resource that only one side has is no change."""
        live = {_identity(resource): resource for resource in self._live.resources}
        present = {_identity(resource): resource for resource in self._unit.resources}
        old, new = _by_key(self._live, group), _by_key(self._unit, group)
        for key, found in (old | new).items():
            twin, resource = live.get(key[0]), present.get(key[0])
            if not (twin and resource and found.entry and found.entry.covers(twin)):
                continue
            # The live resource decides what is covered, so a plain place counts even if the text's has opted out.
            plain = key[1] == found.place and not (found.part or found.view)
            before = old[key].value if key in old else None
            after = new[key].value if key in new else resource.get(found.place) if plain else None
            for place, value in _differences(found.place, before, after):
                if not (found.entry.attribute == IMMUTABLE_GROUP and is_let_through(twin, resource, place)):
                    named = replace(found.entry, attribute=group)
                    yield _Change(found if found.part and key in new else Attribute(resource, place, "", named), value)


def _identity(resource: Resource) -> tuple[object, ...]:
    return resource.category, versionless(resource.type), resource.name


def _by_key(unit: Unit, group: str) -> dict[tuple[tuple[object, ...], Place, str], Attribute]:
    return {(_identity(each.resource), _keyed(each), each.part): each for each in in_group(unit, group)}


def _keyed(attribute: Attribute) -> Place:
    """The place with each element named by its key, if it has one, so that moving it changes nothing."""
    place, steps = attribute.place, [*attribute.place]
    for depth, step in enumerate(place):
        element = attribute.resource.get(place[: depth + 1])
        if depth and isinstance(step, int) and (field := key_field(str(place[depth - 1]), [element])):
            steps[depth] = f"?{field}={element[field]}"
    return tuple(steps)


def _differences(place: Place, old: Value, new: Value) -> Iterator[tuple[Place, Value]]:
    """The deepest places that differ, each with its old value. An empty map or list is as good as none."""
    if isinstance(old, dict | None) and isinstance(new, dict | None):
        old, new = old or {}, new or {}
        for key in old | new:
            yield from _differences((*place, key), old.get(key), new.get(key))
    elif isinstance(old, list | None) and isinstance(new, list | None) and len(old or ()) == len(new or ()):
        for index, pair in enumerate(zip(old or (), new or (), strict=True)):
            yield from _differences((*place, index), *pair)
    elif not (same(old, new) or means_the_same(place, old, new)):
        yield place, old


def _unchecked(unit: Unit, reason: str) -> ValidationResult:
    unit.warn(reason)
    return verdict(True, [reason])


def _unknown_group(unit: Unit, name: str) -> EngineError:
    known = ", ".join(sorted(group for group in unit.toolchain.registry.groups if "/" not in group))
    return EngineError(f"unknown attribute {name[:100]!r}; {unit.toolchain.name} has {known}")


@builtin(reads_live_revision=True)
def vet_immutable(
    unit: Unit,
    attribute_name: Annotated[str, Param("A group of the path registry", example=IMMUTABLE_GROUP)] = IMMUTABLE_GROUP,
) -> ValidationResult:
    """Fail where a field that cannot change in place, such as a selector, differs from the live revision.

    Passes, and says so, if no revision is live.
    """
    group = attribute_name or IMMUTABLE_GROUP
    if group not in unit.toolchain.registry.groups:
        if group != IMMUTABLE_GROUP:
            raise _unknown_group(unit, group)
        return _unchecked(unit, f"No immutable fields are known for {unit.toolchain.name}, so nothing was compared.")
    if not (revision := unit.live_revision):
        return _unchecked(unit, NOTHING_LIVE)
    live = _Comparison(unit, revision)
    changes = [*live.changes(group)]
    details = [change.detail(f"may not change, but differs from {live.name}") for change in changes]
    failed = [change.attribute.report() for change in changes]
    return verdict(not changes, details or [f"Compared with {live.name}."], failed)


@builtin(reads_live_revision=True)
def vet_disruption(
    unit: Unit,
    score_threshold: Annotated[Score, Param("The mildest grade that fails")],
    attribute_prefix: Annotated[
        str, Param("The groups PREFIX-critical to PREFIX-low give the grades", example=DISRUPTION)
    ] = DISRUPTION,
) -> ValidationResult:
    """Fail on each change since the live revision that is at least as disruptive as the threshold.

    Critical may lose data, High replaces or deletes a resource, Medium restarts pods or moves traffic, and Low scales
    or reconfigures. Passes, and says so, if no revision is live.
    """
    groups = {score: f"{attribute_prefix or DISRUPTION}-{score.lower()}" for score in SCORES}
    if not any(group in unit.toolchain.registry.groups for group in groups.values()):
        if attribute_prefix not in ("", DISRUPTION):
            raise _unknown_group(unit, groups[score_threshold])
        return _unchecked(unit, f"No changes are graded for {unit.toolchain.name}, so nothing was compared.")
    if not (revision := unit.live_revision):
        return _unchecked(unit, NOTHING_LIVE)
    live, details, failed, seen = _Comparison(unit, revision), [], [], set()
    for score in SCORES[: SCORES.index(score_threshold) + 1]:
        for change in live.changes(groups[score]):
            if (where := (change.attribute.resource, change.attribute.place)) not in seen:
                seen.add(where)
                details.append(change.detail(f"{score} disruption: differs from {live.name}"))
                failed.append(change.attribute.report())
        gone = (each for each in live.removed() if score == ("Critical" if holds_data(each) else "High"))
        details += [f"{each}: {score} disruption: it is in {live.name}, and would be deleted" for each in gone]
    return verdict(not details, details or [f"No change since {live.name} is {score_threshold} or worse."], failed)
