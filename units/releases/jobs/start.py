"""The first batch of a release's run: it runs the triggers, checks the gates, and hands the pins to `delivery`."""

from collections.abc import Sequence
from uuid import UUID

from django.db import transaction

from units.common.errors import Conflict, DomainError
from units.delivery.jobs.journal import fenced
from units.delivery.jobs.operations import operate
from units.delivery.queries.freezes import require_unfrozen
from units.delivery.services.shipments import Wanted, shipment_batches
from units.models import Batch, Pin, Release, ReleaseStatus, Run, Unit
from units.models.bulk import insert_rows
from units.models.errors import Damaged
from units.queue.batches import TARGETS_QUEUE, QueuedUnit, add_batches
from units.queue.failures import gave_up, out_of_attempts, role_failure
from units.queue.leases import Lease
from units.queue.services import begin_work
from units.releases.jobs.checks import check_pins
from units.releases.queries.gates import ReleaseRefused, loaded_pins, own_gates, pin_gates, turn_gate
from units.releases.queries.pins import pin_again
from units.releases.queries.releases import release_of
from units.releases.services.runs import ReleaseParameters, lock_space
from units.runs.services.results import count_results, new_result, permitted_ids


def first_batch(run: Run, units: Sequence[QueuedUnit]) -> list[Batch]:
    """The sweeper calls this when a scheduled time comes, so all that can refuse is left to the worker."""
    return [Batch(run=run, unit_ids=[str(unit.id) for unit in units])]


def execute(lease: Lease, batch: Batch, parameters: ReleaseParameters) -> None:
    if batch.operation_id:
        operate(lease, batch, parameters, admit=_require_pins_hold)
        return
    run, release = batch.run, release_of(batch.run)
    try:
        if out_of_attempts(batch):
            raise Conflict(gave_up("the release").message)
        pins = _pins(run, release)
        check_pins(lease, run, pins)
        with fenced(lease):
            _begin(lease, run, pins)
    except Damaged as damage:
        _refuse(lease, batch, damage.told_in(run.space_id))
    except DomainError as refusal:
        _refuse(lease, batch, str(refusal))


def _require_pins_hold(run: Run) -> None:
    """Operations ship to a unit's present names and target, which may have changed while they waited for their turn."""
    release = release_of(run)
    if release and (gates := pin_gates(release, loaded_pins(release))):
        raise ReleaseRefused(str(release), gates)


def _pins(run: Run, release: Release | None) -> list[Pin]:
    """Enough of each to tell what is to be shipped."""
    if release:
        return list(release.pins.defer("target", "address"))
    return pin_again(Release.objects.get(space=run.space_id, number=run.parameters["RollsBackTo"]))


def _begin(lease: Lease, run: Run, pins: Sequence[Pin]) -> None:
    assert run.space is not None
    lock_space(run.space)
    release = release_of(run)
    if release and not run.dry_run and turn_gate(release):
        lease.release(count_attempt=False)  # The sweeper announces it again, until the other release has ended.
        return
    if release is None:  # Stored pins never change, but those of a rollback's plan follow what is live.
        pins = _pins(run, release)
    elif not run.dry_run:
        pins = loaded_pins(release)
    if not pins:
        raise Conflict("No unit is left to plan.")
    if release and not run.dry_run:
        _admit(run, release, pins)
    begin_work(lease, run)
    batches = shipment_batches(run, [Wanted(pin.unit_id, pin.revision_number, pin.remove) for pin in pins])
    for batch in batches:
        batch.queue = TARGETS_QUEUE
    lease.batch.delete()
    add_batches(batches)


def _admit(run: Run, release: Release, pins: Sequence[Pin]) -> None:
    """Check again all that was true when the run was queued."""
    if release.apply_run_id != run.pk or release.status not in (ReleaseStatus.SCHEDULED, ReleaseStatus.APPLYING):
        raise Conflict(f"{release} no longer waits for this run.")
    if not permitted_ids(run, [pins[0].unit]):
        raise Conflict(role_failure(run, release.space.slug).message)
    if gates := own_gates(release, pins, named=run.parameters.get("Replace", []), by_person=bool(run.user_id)):
        raise ReleaseRefused(str(release), gates)
    require_unfrozen(run, release.space)
    Release.objects.filter(pk=release.pk).update(status=ReleaseStatus.APPLYING)


@transaction.atomic
def _refuse(lease: Lease, batch: Batch, reason: str) -> None:
    """Fail the run as a whole. Nothing has been written."""
    lease.hold()
    run, units = batch.run, Unit.objects.among(map(UUID, batch.unit_ids)).order_by("slug")
    begin_work(lease, run)
    results = [new_result(run, unit, [f"Nothing was written. {reason}"]) for unit in units]
    insert_rows(results)
    lease.batch.delete()
    count_results(run, results, gone=0)
