"""Setting up freezes, and letting a run through one."""

from datetime import UTC, datetime, timedelta
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

from django.db import transaction
from django.utils import timezone

from units.access import audit
from units.access.queries.roles import require_in_space
from units.common import clean
from units.common.errors import Forbidden, Invalid
from units.common.lookup import find
from units.common.records import unique
from units.delivery.queries.freezes import LAST_YEAR, PERIOD_DAYS, Frozen, as_gates, in_force, is_admin
from units.models import Actor, Freeze, Repeat, Role, Run, Space

FIRST_YEAR = 1970


@cache
def time_zones() -> list[str]:
    return sorted(available_timezones() - {"localtime"} | {"UTC"})  # localtime would differ between machines


def create_freeze(*, actor: Actor, space: Space, **values: Any) -> Freeze:
    """Takes slug, start and end, and optionally description, time_zone and repeat.

    A time without an offset is read on the clocks of the zone.
    """
    require_in_space(actor, space, Role.ADMIN)
    freeze = Freeze(space=space, **values)
    _clean(freeze)
    with unique(f"A freeze named {freeze.slug} already exists in {space.slug}."):
        freeze.save(force_insert=True)
        audit.record(actor, "freeze.create", space, **_details(freeze))
    return freeze


def update_freeze(*, actor: Actor, freeze: Freeze, **values: Any) -> Freeze:
    """Change the fields that are given. In another zone, the freeze keeps its times on the clock."""
    require_in_space(actor, freeze.space, Role.ADMIN)
    with unique(f"A freeze named {values.get('slug')} already exists in {freeze.space.slug}."):
        stored = _lock(freeze)
        before = _details(stored)
        if values.get("time_zone", stored.time_zone) != stored.time_zone:
            stored.start, stored.end = stored.local_start.replace(tzinfo=None), stored.local_end.replace(tzinfo=None)
        for name, value in values.items():
            setattr(stored, name, value)
        _clean(stored)
        if _details(stored) != before:
            stored.updated_at = timezone.now()
            stored.save()
            audit.record(actor, "freeze.update", stored.space, **_details(stored))
    return stored


@transaction.atomic
def delete_freeze(*, actor: Actor, freeze: Freeze) -> None:
    require_in_space(actor, freeze.space, Role.ADMIN)
    stored = _lock(freeze)
    audit.record(actor, "freeze.delete", stored.space, **_details(stored))
    stored.delete()


def pass_freezes(run: Run) -> None:
    """Refuse a run that would write during a freeze, or record that an admin's reason lets it through.

    Call it in the transaction that has just stored the run. A run over several spaces goes on if any is open to it;
    the worker then leaves the frozen ones alone, as it does a unit whose gates are closed.
    """
    reason = clean.note(run.parameters.get("FreezeOverride", ""), "FreezeOverride").strip()
    freezes = Freeze.objects.filter(space__in=run.reached_spaces.all()).select_related("space").order_by("slug")
    closed = in_force(freezes, run.not_before)
    for freeze in list(closed):
        if reason and is_admin(run.actor, freeze.space):
            del closed[freeze]
            freeze.passed_by.add(run)
            audit.record(run.actor, "freeze.override", freeze.space, Slug=freeze.slug, Reason=reason, RunID=str(run.pk))
    if closed and not run.reached_spaces.exclude(pk__in={freeze.space_id for freeze in closed}).exists():
        if reason:
            raise Forbidden(f"Passing a freeze needs the admin role. {' '.join(closed.values())}")
        raise Frozen(as_gates(closed))


def _lock(freeze: Freeze) -> Freeze:
    return find(Freeze.objects.select_for_update(), "freeze", pk=freeze.pk)


def _clean(freeze: Freeze) -> None:
    clean.slug(freeze.slug)
    clean.line(freeze.description, "Description")
    if freeze.time_zone not in time_zones():
        raise Invalid("TimeZone must be the IANA name of a zone, such as Europe/Berlin or UTC.", field="TimeZone")
    if freeze.repeat not in Repeat.values:
        raise Invalid(f"Repeat must be one of: {', '.join(Repeat.values)}.", field="Repeat")
    freeze.start, freeze.end = _instant(freeze.start, freeze.zone, "Start"), _instant(freeze.end, freeze.zone, "End")
    if freeze.end <= freeze.start:
        raise Invalid("End must be after Start.", field="End")
    if freeze.repeat != Repeat.NEVER:
        days = PERIOD_DAYS[Repeat(freeze.repeat)][0]
        if freeze.local_end - freeze.local_start >= timedelta(days=days):
            raise Invalid(
                f"Start and End are the first window, which for a {freeze.repeat.lower()} freeze must be shorter than "
                f"{'a day' if days == 1 else f'{days} days'}. Otherwise the space would never open.",
                field="End",
            )


def _instant(moment: datetime, zone: ZoneInfo, field: str) -> datetime:
    if not FIRST_YEAR <= moment.year <= LAST_YEAR:
        raise Invalid(f"{field} must be in the years {FIRST_YEAR} to {LAST_YEAR}.", field=field)
    if moment.tzinfo:
        return moment.astimezone(UTC)
    # Of an hour that the clocks show twice, the freeze takes as much as it can.
    instant = moment.replace(tzinfo=zone, fold=int(field == "End")).astimezone(UTC)
    if instant.astimezone(zone).replace(tzinfo=None) != moment:
        raise Invalid(f"{field} is a time that the clocks of {zone.key} skip on that day.", field=field)
    return instant


def _details(freeze: Freeze) -> dict[str, str]:
    return {
        "Slug": freeze.slug,
        "Description": freeze.description,
        "Start": freeze.local_start.isoformat(),
        "End": freeze.local_end.isoformat(),
        "TimeZone": freeze.time_zone,
        "Repeat": str(freeze.repeat),
    }
