"""What a worker does with a message: claim the batch, work through it in slices, and recover from earlier crashes."""

import logging
import math
import time
from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import connection, transaction
from django.utils import timezone

from units.common.log_context import add_ids
from units.delivery.jobs import discovery
from units.delivery.jobs.operations import operate
from units.models import Batch, Run, RunKind, RunResult, RunStatus, Unit
from units.queue.batches import add_batches, announce
from units.queue.failures import DATABASE_TROUBLE, Failure, gave_up, internal_failure, out_of_attempts, role_failure
from units.queue.leases import Lease, LeaseLost, claim, kept_alive
from units.queue.watchdog import exiting_after
from units.runs.jobs.commit import commit_batch
from units.runs.jobs.slices import Handler
from units.runs.services.results import Slice, finish_slice, permitted_ids
from units.search.queries.selection import Selection
from units.wiring import HANDLERS

logger = logging.getLogger(__name__)

MOST_PARTS = 16  # Two splits take a full batch down to single units.


def work_batch(batch_id: int) -> None:
    """Safe to call at any time, any number of times, from any number of workers."""
    lease = claim(batch_id)
    if lease is None:
        return
    try:
        with kept_alive(lease):
            _work(lease)
    except LeaseLost:
        logger.info("Batch %s was cancelled or taken over; its unsaved work is dropped.", batch_id)
    except DATABASE_TROUBLE:
        # A restart or a full disk is not the units' fault, so it uses up none of their attempts.
        logger.exception("The database failed during batch %s; the sweeper will announce it again.", batch_id)
        _release_after_outage(lease)
    except Exception:
        logger.exception("Batch %s failed, and will be tried again.", batch_id)
        batches = list(lease.batch)
        lease.release(count_attempt=True)
        announce(batches)


def _release_after_outage(lease: Lease) -> None:
    """Wait for the database. A lease that merely ran out would count as a crash."""
    deadline = time.monotonic() + settings.HEDGEROW_STALL_SECONDS
    while time.monotonic() < deadline:
        try:
            lease.release(count_attempt=False)
        except DATABASE_TROUBLE:
            connection.close()
            time.sleep(1)
        else:
            return


def _work(lease: Lease) -> None:
    batch = lease.batch.select_related("run__actor").first()
    if batch is None:
        raise LeaseLost
    run = batch.run
    add_ids(run_id=run.pk)
    logger.info("Working on batch %s, attempt %d.", batch.pk, batch.attempts)
    if batch.operation:
        operate(lease, batch, batch.operation)
        return
    if run.is_finished:
        lease.batch.delete()
        return
    if batch.attempts > 1 and len(batch.unit_ids) > 1 and run.kind != RunKind.COMMIT:
        _split(lease, batch)
        return
    if run.status == RunStatus.QUEUED:
        queued = Run.objects.filter(pk=run.pk, status=RunStatus.QUEUED)
        queued.update(status=RunStatus.RUNNING, started_at=timezone.now())
    if run.kind in discovery.KINDS:
        discovery.work_on_target(lease, batch)
        return
    if run.kind == RunKind.COMMIT and run.origin:
        commit_batch(lease, batch, preview=run.origin)
        return
    remaining = batch.unit_ids
    while remaining:
        units = _still_selected(run, _load(remaining))
        handler: Handler[Any] = _GiveUp() if out_of_attempts(batch) else HANDLERS[run.kind](run, units)
        with exiting_after(settings.HEDGEROW_BATCH_SECONDS + settings.HEDGEROW_STALL_SECONDS):
            done = _work_until_time_is_up(run, handler, units)
        work = Slice(done, unreached=[str(unit.pk) for unit in units[len(done) :]], gone=len(remaining) - len(units))
        remaining = finish_slice(lease, run, handler, work)


@transaction.atomic
def _split(lease: Lease, batch: Batch) -> None:
    """An earlier attempt died. Narrow the search for a unit at fault, in parts that stay cheap if none was."""
    lease.hold()
    lease.batch.delete()
    size = math.ceil(len(batch.unit_ids) / MOST_PARTS)
    parts = (batch.unit_ids[start : start + size] for start in range(0, len(batch.unit_ids), size))
    add_batches([Batch(run=batch.run, queue=batch.queue, unit_ids=part) for part in parts])


def _load(unit_ids: Sequence[str]) -> list[Unit]:
    """The units that still exist, with their present heads."""
    return list(
        Unit.objects.undeleted()
        .among(map(UUID, unit_ids))
        .select_related("head_revision")
        .defer("head_revision__mutations")
        .prefetch_related("space")
        .order_by("slug")
    )


def _still_selected(run: Run, units: list[Unit]) -> list[Unit]:
    """Asked after the heads were loaded. One that moves later is caught when the slice is stored, and comes back."""
    selection = Selection.from_json(run.parameters)
    if not selection:
        return units
    loaded = Unit.objects.among(unit.pk for unit in units)
    selected = set(selection.apply(loaded, run.actor).values_list("pk", flat=True))
    return [unit for unit in units if unit.pk in selected]


def _work_until_time_is_up(run: Run, handler: Handler[Any], units: Sequence[Unit]) -> list[tuple[Unit, Any]]:
    """Always works on at least one unit."""
    permitted = permitted_ids(run, units)
    deadline = time.monotonic() + settings.HEDGEROW_BATCH_SECONDS
    done = []
    for unit in units:
        done.append((unit, _guarded(handler, unit) if unit.pk in permitted else role_failure(run)))
        if time.monotonic() >= deadline:
            break
    return done


def _guarded(handler: Handler[Any], unit: Unit) -> object:
    try:
        return handler.work(unit)
    except (LeaseLost, *DATABASE_TROUBLE):
        raise
    except Exception as error:
        return internal_failure(unit, error)


class _GiveUp:
    """The handler for a unit that is out of attempts. It runs none of the code that may have killed the workers."""

    def work(self, unit: Unit) -> Failure:
        return gave_up(unit.slug)

    def store(self, done: Sequence[tuple[Unit, Failure]]) -> list[RunResult]:
        return []
