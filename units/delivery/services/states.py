"""Storing a unit's state, and which remote objects it owns. Callers are inside a transaction."""

from collections.abc import Iterable
from datetime import timedelta

from django.db.models import F
from django.utils import timezone

from units.common.sealing import seal, unseal
from units.delivery.queries.discovery import claim_key
from units.delivery.queries.targets import get_state
from units.lineage.services.links import after_live_change
from units.models import Claim, Target, Unit, UnitState
from units.providers.driver import Driver
from units.providers.errors import ProviderError
from units.providers.records import Identity, State

ROLLOUT_CHECK = timedelta(seconds=3)


class Claimed(ProviderError):
    """Another unit of the target owns the remote object."""


def claim(unit: Unit, identities: Iterable[Identity]) -> None:
    """Make the unit the owner of each, or raise Claimed."""
    wanted = {claim_key(identity): identity for identity in identities}
    rows = [Claim(target_id=unit.target_id, unit=unit, key=key) for key in sorted(wanted)]
    Claim.objects.bulk_create(rows, ignore_conflicts=True)
    taken = Claim.objects.filter(target=unit.target_id, key__in=wanted).exclude(unit=unit)
    if other := taken.select_related("unit").first():
        identity = wanted[other.key]
        named = ", ".join(f"{name}={value}" for name, value in identity["Values"].items())
        raise Claimed(f"{identity['ResourceType']} ({named}) already belongs to unit {other.unit.slug} of this target.")


def release_unused_claims(unit: Unit, state: State) -> None:
    unit.claims.exclude(key__in=[claim_key(identity) for identity in state.get("Identities", [])]).delete()


def load_state(unit: Unit) -> State:
    sealed = get_state(unit).sealed_state
    state: State = unseal(sealed) if sealed else {}
    return state


def save_state(unit: Unit, state: State, **fields: object) -> None:
    """Store the state, and other `fields` of its row. A resource claimed by another unit is still recorded."""
    update_unit(unit, is_live=bool(state.get("Live") or state.get("NeedsPerson")))
    values = {"sealed_state": seal(state), "needs_person": state.get("NeedsPerson", ""), **fields}
    UnitState.objects.update_or_create(unit_id=unit.pk, defaults=values)
    keys = sorted(claim_key(identity) for identity in state.get("Identities", []))
    rows = [Claim(target_id=unit.target_id, unit=unit, key=key) for key in keys]
    Claim.objects.bulk_create(rows, ignore_conflicts=True)


def publish(unit: Unit, driver: Driver, state: State) -> None:
    """Bring the masked views up to date with the saved state, and tell the links that read them."""
    stored, live = get_state(unit), driver.live(state)
    changed = stored.live_text != live["LiveState"]
    stored.resources, stored.live_text = live["Resources"], live["LiveState"]
    stored.save()
    schedule_refresh(unit)
    if changed:
        after_live_change([unit.pk])


def schedule_refresh(unit: Unit) -> None:
    """Set the next refresh: at the target's interval, or sooner during a rollout, backing off as that goes on."""
    stored, now = get_state(unit), timezone.now()
    intervals = Target.objects.filter(units=unit, drift_check_seconds__gt=0).values_list("drift_check_seconds")
    waits = [timedelta(seconds=seconds) for (seconds,) in intervals]
    if stored.rolling_out:
        waits.append(max(ROLLOUT_CHECK, (now - (stored.applied_at or now)) / 4))
    UnitState.objects.filter(unit=unit).update(refresh_due_at=now + min(waits) if waits and unit.is_live else None)


def store_imported(unit: Unit, driver: Driver, state: State) -> None:
    """The unit's head is what its target already holds. Raises Claimed."""
    claim(unit, state.get("Identities", []))
    save_state(unit, state, attempted_number=unit.head_number, applied_at=timezone.now())
    update_unit(unit, live_revision_number=unit.head_number)
    publish(unit, driver, state)


def forget(unit: Unit) -> None:
    """Drop all that is known of the unit on its target."""
    UnitState.objects.filter(unit=unit).delete()
    unit.claims.all().delete()
    update_unit(unit, is_live=False, live_revision_number=0, drifted=False)
    outdate_plans(unit)
    after_live_change([unit.pk])


def outdate_plans(unit: Unit) -> None:
    Unit.objects.filter(pk=unit.pk).update(state_serial=F("state_serial") + 1)


def update_unit(unit: Unit, **values: object) -> None:
    Unit.objects.filter(pk=unit.pk).update(**values)
    for name, value in values.items():
        setattr(unit, name, value)
