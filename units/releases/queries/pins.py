"""What a new release would pin. Every pin here is unsaved."""

import hashlib
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from uuid import UUID

from django.db.models import Exists, F, OuterRef, Q
from django.db.models.functions import Coalesce

from functions.values import canonical
from units.changesets.queries.sets import merged_numbers
from units.delivery.drivers import shares_state
from units.delivery.queries.deletions import merged_deletions
from units.delivery.services.destinations import destination
from units.models import (
    AuditEvent,
    ChangeSet,
    ItemAction,
    Pin,
    Release,
    Revision,
    Run,
    Space,
    Unit,
)
from units.models.bulk import new_row
from units.models.related import attach
from units.models.sql import AmongIds
from units.policy.queries.approvals import address_of
from units.providers.errors import ProviderError
from units.providers.registry import get_driver
from units.releases.queries.releases import RELEASE_RUN, live_release
from units.store.queries.revisions import revision_ids_at


def pin_heads(space: Space) -> list[Pin]:
    """The head of each unit that has a target, and the removal of each that is deleted but still live."""
    units = _targeted(space)
    wanted = {pk: unit.head_number for pk, unit in units.items() if not unit.deleted_at}
    return _marking_rolled_back(space, _pins(units, wanted))


def pin_change_set(space: Space, change_set: ChangeSet) -> list[Pin]:
    """What is live now, with the merged set on top. A unit that is live at a later revision keeps that."""
    units = _targeted(space)
    wanted = {pk: number for pk, unit in units.items() if (number := _live_number(unit))}
    merged = merged_numbers(change_set, Q(space=space))
    for pk, action in change_set.items.filter(space=space).values_list("unit", "action"):
        if pk not in units:
            continue
        if action == ItemAction.DELETE:
            if units[pk].deleted_at:
                wanted.pop(pk, None)
        elif pk in merged and (pk in wanted or not units[pk].deleted_at):
            wanted[pk] = max(merged[pk], wanted.get(pk, 0))
    return _marking_rolled_back(space, _pins(units, wanted))


def pin_again(release: Release) -> list[Pin]:
    """For a rollback: the release's own pins, at their old destinations, and the removal of all else that is live."""
    earlier = {pin.unit_id: pin for pin in release.pins.filter(remove=False)}
    units = _targeted(release.space, also=earlier)
    pins = _pins(units, {pk: pin.revision_number for pk, pin in earlier.items()})
    for pin in pins:
        if not pin.remove and pin.digest != earlier[pin.unit_id].digest:
            pin.address, pin.digest = earlier[pin.unit_id].address, earlier[pin.unit_id].digest
        reached = max(pin.previous_number, _attempted_number(pin.unit))
        pin.rolled_back_number = reached if pin.remove or reached > pin.revision_number else 0
    return pins


def change_sets_in(space: Space, pins: Collection[Pin]) -> list[int]:
    """The numbers of the sets that these pins bring, beyond what the live release has."""
    kept = {pin.unit_id: pin.revision_number for pin in pins if not pin.remove}
    revisions = Revision.objects.filter(unit__space=space, change_set__isnull=False)
    earlier = Pin.objects.filter(release=live_release(space), unit=OuterRef("unit"), remove=False)
    fresh = revisions.exclude(Exists(earlier.filter(revision_number__gte=OuterRef("number"))))
    rows = fresh.values_list("unit", "number", "change_set__number")
    numbers = {change_set for pk, number, change_set in rows if number <= kept.get(pk, 0)}
    removed = [pin.unit_id for pin in pins if pin.remove]
    deletions = merged_deletions(removed)
    last_deletions = dict(deletions.order_by("change_set__number").values_list("unit", "change_set__number"))
    return sorted(numbers.union(last_deletions.values()))


def locate(unit: Unit) -> tuple[dict[str, str], str]:
    """A pin's address and digest for where the unit would go now."""
    target, place = unit.target, destination(unit, address_of(unit))
    site = {}
    if target:
        with suppress(ProviderError):  # Its package is not installed, so nothing can ship there anyway.
            site = get_driver(target.provider).pinned_settings(target.config)
    digest = hashlib.sha256(canonical([str(unit.target_id), site, place]).encode()).hexdigest()
    return {"Unit": unit.slug, "Target": target.slug if target else "", "Destination": place}, digest


def withdrawn(units: Iterable[Unit]) -> set[UUID]:
    """Those that someone destroyed or abandoned, and has not applied since. A removal by a release does not count.

    A root module is out as a whole, with the files added since: a release of those alone would delete all the rest.
    """
    idle = {unit.pk: unit for unit in units if not (unit.is_live or unit.live_revision_number)}
    # The audit log is never pruned, and goes back to before there were releases.
    events = AuditEvent.objects.filter(
        AmongIds("unit", idle), action__in=["unit.apply", "unit.destroy", "unit.abandon"]
    )
    rows = events.order_by("pk").values_list("unit", "action", "details")
    last = {pk: (action, details) for pk, action, details in rows}
    run_ids = {pk: details.get("RunID") for pk, (action, details) in last.items() if action != "unit.apply"}
    releasing = Run.objects.filter(AmongIds("pk", map(UUID, filter(None, run_ids.values()))), kind=RELEASE_RUN)
    removals = {str(pk) for pk in releasing.values_list("pk", flat=True)}
    alone = {pk for pk, run_id in run_ids.items() if run_id not in removals and not shares_state(idle[pk].target)}
    files = Unit.objects.filter(AmongIds("pk", idle), target__abandoned=True).select_related("target")
    return alone | {unit.pk for unit in files if shares_state(unit.target)}


def _targeted(space: Space, also: Collection[UUID] = ()) -> dict[UUID, Unit]:
    """The units that a release can hold, by ID."""
    rows = space.units.filter(Q(target__isnull=False) | Q(AmongIds("pk", also))).order_by("slug", "pk")
    rows = rows.annotate(attempted_number=Coalesce(F("state__attempted_number"), 0))
    units = {unit.pk: unit for unit in rows}
    attach(units.values(), "target")
    left_out = withdrawn(units.values())
    return {pk: unit for pk, unit in units.items() if pk not in left_out}


def _attempted_number(unit: Unit) -> int:
    return getattr(unit, "attempted_number", 0) if unit.is_live else 0


def _live_number(unit: Unit) -> int:
    """The revision that is live, even if only in part; 0 for none."""
    if unit.deleted_at and not unit.is_live:
        return 0
    return unit.live_revision_number or _attempted_number(unit)


def _pins(units: Mapping[UUID, Unit], wanted: Mapping[UUID, int]) -> list[Pin]:
    """A pin for each unit with a wanted revision, and a removal for each other one that is live."""
    numbers = {pk: wanted.get(pk) or _live_number(unit) for pk, unit in units.items() if pk in wanted or unit.is_live}
    revisions = _revision_ids(units, numbers)
    pins = []
    for pk, number in numbers.items():
        unit = units[pk]
        address, digest = locate(unit)
        pins.append(
            new_row(
                Pin,
                unit=unit,
                revision_id=revisions[pk],
                revision_number=number,
                previous_number=unit.live_revision_number,
                remove=pk not in wanted,
                target_id=unit.target_id,
                address=address,
                digest=digest,
            )
        )
    return pins


def _revision_ids(units: Mapping[UUID, Unit], numbers: Mapping[UUID, int]) -> dict[UUID, UUID]:
    found = {pk: units[pk].head_revision_id for pk in numbers}
    earlier = {pk: number for pk, number in numbers.items() if number != units[pk].head_number}
    found |= revision_ids_at(earlier)
    return {unit: pk for unit, pk in found.items() if pk}


def _marking_rolled_back(space: Space, pins: list[Pin]) -> list[Pin]:
    undone = Pin.objects.filter(release__space=space, release__rolls_back_to__isnull=False, rolled_back_number__gt=0)
    numbers = dict(undone.order_by("release__number").values_list("unit", "rolled_back_number"))
    for pin in pins:
        if not pin.remove and pin.previous_number < numbers.get(pin.unit_id, 0) <= pin.revision_number:
            pin.rolled_back_number = numbers[pin.unit_id]
    return pins
