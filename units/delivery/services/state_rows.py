"""Changing what is known of many units on their targets, in a fixed number of queries."""

from collections.abc import Collection, Iterable
from datetime import timedelta
from uuid import UUID

from django.utils import timezone

from units.common.sealing import seal
from units.delivery.queries.owners import Site, claim_key
from units.delivery.queries.targets import get_states
from units.delivery.services.claims import Claimant, record_claims
from units.lineage.services.links import after_live_change
from units.models import Actor, Claim, Ground, Target, TargetState, Unit, UnitState
from units.models.bulk import insert_rows, update_rows
from units.models.sql import AmongIds
from units.providers.records import Live, State
from units.store.queries.redacted_values import Redactor
from units.store.services.after_write import Write, follow

ROLLOUT_CHECK = timedelta(seconds=3)
_UNIT_FIELDS = ("is_live", "live_revision_number", "drifted", "state_serial")


def store_shared(target: Target, state: State) -> None:
    """Call it with the target's live units locked."""
    TargetState.objects.update_or_create(target=target, defaults={"sealed_state": seal(state)})


class StateRows:
    """Locks the units, which are of one organization. Change them in memory, and `write` in the same transaction."""

    def __init__(self, units: Collection[Unit]) -> None:
        self._units = {unit.pk: unit for unit in units}
        stored = Unit.objects.among(self._units)
        stored.lock()
        self._before = {pk: values for pk, *values in stored.values_list("pk", *_UNIT_FIELDS)}
        for pk, values in self._before.items():
            vars(self._units[pk]).update(zip(_UNIT_FIELDS, values, strict=True))
        self.rows = get_states(units)
        self.redact = Redactor(next(iter(units)).space.organization_id)
        self._changed: set[UUID] = set()
        self._fields: set[str] = set()
        self._saved: dict[Unit, State] = {}
        self._settled: dict[UUID, State] = {}
        self._forgotten: set[UUID] = set()
        self._republished: set[UUID] = set()

    def set(self, unit: Unit, **fields: object) -> None:
        vars(self.rows[unit.pk]).update(fields)
        self._changed.add(unit.pk)
        self._fields.update(fields)

    def save(self, unit: Unit, state: State, **fields: object) -> None:
        """Store the state, and other `fields` of its row. A resource claimed by another unit is still recorded."""
        if "Shared" in state and unit.target:
            state = state.copy()
            store_shared(unit.target, state.pop("Shared"))
        unit.is_live = bool(state.get("Live") or state.get("NeedsPerson"))
        self.set(unit, sealed_state=seal(state), needs_person=self.redact(state.get("NeedsPerson", "")), **fields)
        self._saved[unit] = state

    def publish(self, unit: Unit, live: Live) -> None:
        """Bring the masked views up to date, and tell the links that read them."""
        live = self.redact(live)
        if self.rows[unit.pk].live_text != live["LiveState"]:
            self._republished.add(unit.pk)
        self.set(unit, resources=live["Resources"], live_text=live["LiveState"])

    def release_unused_claims(self, unit: Unit, state: State) -> None:
        self._settled[unit.pk] = state

    def outdate_plans(self, unit: Unit) -> None:
        unit.state_serial += 1

    def forget(self, unit: Unit) -> None:
        """Drop all that is known of the unit on its target."""
        unit.is_live, unit.live_revision_number, unit.drifted = False, 0, False
        self.outdate_plans(unit)
        self._forgotten.add(unit.pk)
        self.release_unused_claims(unit, {})

    def schedule_refreshes(self, units: Iterable[Unit]) -> None:
        """Set the next ones: at the target's interval, or sooner during a rollout, backing off as that goes on."""
        checked = Target.objects.filter(AmongIds("units", self._units), drift_check_seconds__gt=0)
        intervals, now = dict(checked.values_list("units", "drift_check_seconds")), timezone.now()
        for unit in units:
            stored = self.rows[unit.pk]
            waits = [timedelta(seconds=intervals[unit.pk])] if unit.pk in intervals else []
            if stored.rolling_out:
                waits.append(max(ROLLOUT_CHECK, (now - (stored.applied_at or now)) / 4))
            due = now + min(waits) if waits and unit.is_live else None
            if due != stored.refresh_due_at:
                self.set(unit, refresh_due_at=due)

    def write(self) -> None:
        moved = [u for pk, u in self._units.items() if [getattr(u, name) for name in _UNIT_FIELDS] != self._before[pk]]
        update_rows(moved, _UNIT_FIELDS)
        rows = [self.rows[pk] for pk in self._changed - self._forgotten]
        update_rows([row for row in rows if not row._state.adding], sorted(self._fields))
        insert_rows([row for row in rows if row._state.adding])
        if self._forgotten:
            UnitState.objects.filter(AmongIds("unit", self._forgotten)).delete()
        self._write_claims()
        if changed := self._republished | self._forgotten:
            after_live_change(changed)
        number = _UNIT_FIELDS.index("live_revision_number")
        if others := [unit.pk for unit in moved if unit.live_revision_number != self._before[unit.pk][number]]:
            follow(Write(Actor(ground=Ground.TRIGGER), live_moved=Unit.objects.among(others)))

    def _write_claims(self) -> None:
        sites = {target: Site(target) for target in {unit.target for unit in self._saved} if target}
        record_claims(
            [
                Claimant(unit, state.get("Identities", []), sites[unit.target].uids_in(state))
                for unit, state in self._saved.items()
                if unit.target
            ]
        )
        if self._settled:
            kept = {
                (pk, claim_key(each)) for pk, state in self._settled.items() for each in state.get("Identities", [])
            }
            claims = Claim.objects.filter(AmongIds("unit", self._settled)).values_list("pk", "unit", "key")
            Claim.objects.filter(pk__in=[pk for pk, unit, key in claims if (unit, key) not in kept]).delete()
