"""Storing a slice of work: its effects, its results, the batch's progress and the run's, all or none."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Case, F, Value, When
from django.utils import timezone

from units.models import Role, Run, RunResult, RunStatus, Space, Unit
from units.models.bulk import insert_rows
from units.models.run import ACTIVE_STATUSES
from units.queue.failures import Failure, role_failure
from units.queue.leases import Lease, LeaseLost
from units.runs.jobs.slices import Handler, new_result


@dataclass
class Slice:
    """What a worker got through in one go."""

    done: list[tuple[Unit, Any]]
    unreached: list[str]
    gone: int  # units that were deleted, or left the selection, since the run was queued


def permitted_ids(run: Run, units: Sequence[Unit]) -> set[UUID]:
    """Those of the units on which the run's actor holds, right now, the role that the run needs."""
    if run.needed_role == Role.NONE:
        return {unit.pk for unit in units}
    spaces = Space.objects.filter(pk__in={unit.space_id for unit in units})
    permitted = set(spaces.open_to(run.actor, Role(run.needed_role)).values_list("pk", flat=True))
    return {unit.pk for unit in units if unit.space_id in permitted}


@transaction.atomic
def finish_slice(lease: Lease, run: Run, handler: Handler[Any], work: Slice) -> list[str]:
    """Store the slice, and return the units that the batch still holds: those not reached, and those that moved.

    Locks are taken in the order batch, units, run.
    """
    lease.hold()
    units = [unit for unit, _ in work.done]
    heads = Unit.objects.undeleted().among(unit.pk for unit in units).lock()
    permitted = permitted_ids(run, units)
    remaining = list(work.unreached)
    results, sound = [], []
    for unit, product in work.done:
        if heads.get(unit.pk) != unit.head_number:
            remaining.append(str(unit.pk))
        elif isinstance(product, Failure):
            results.append(new_result(run, unit, [product.message]))
        elif unit.pk not in permitted:
            results.append(new_result(run, unit, [role_failure(run).message]))
        else:
            sound.append((unit, product))
    results += handler.store(sound)
    insert_rows(results)
    if remaining:
        lease.batch.update(unit_ids=remaining)
    else:
        lease.batch.delete()
    count_results(run, results, work.gone)
    return remaining


def count_results(run: Run, results: Sequence[RunResult], gone: int) -> None:
    active = Run.objects.filter(pk=run.pk, status__in=ACTIVE_STATUSES)
    if not active.update(
        total=F("total") - gone,
        done=F("done") + len(results),
        changed=F("changed") + sum(result.changed for result in results),
        errors=F("errors") + sum(not result.success for result in results),
        failed_validations=F("failed_validations") + sum(result.passed is False for result in results),
    ):
        raise LeaseLost
    active.filter(done=F("total")).update(
        status=Case(When(errors=0, then=Value(RunStatus.SUCCEEDED)), default=Value(RunStatus.FAILED)),
        finished_at=timezone.now(),
    )
