"""Leaving checkpoints, so that the cost of blame does not grow with history."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.conf import settings
from django.db import OperationalError, connection, transaction
from django.db.models import Max
from more_itertools import map_reduce

from units.common.errors import Conflict
from units.models import Actor, BlameCheckpoint, Ground, Revision, Role, Run, Unit
from units.queue.batches import QueuedUnit
from units.queue.services import store_follow_up
from units.store.queries.blame import Attribution, Trace, attributions, trace_values
from units.store.services.after_write import Write

BLAME_RUN = "Blame"
LARGE_BYTES = 64 * 2**10
SMALL_STRIDE, LARGE_STRIDE = 32, 4  # revisions between a worker's checkpoints
WORTH_KEEPING = 1 / 8  # of a stride: a request that walked further leaves a checkpoint too
CATCH_UP_SECONDS = 30  # for one unit in one run, so that a long history does not take a worker from other runs


def blame_revision(*, actor: Actor, revision: Revision) -> list[Attribution]:
    trace = trace_values(revision)
    found = attributions(actor=actor, trace=trace)
    if len(trace.hashes) - 1 >= _stride(revision.size) * WORTH_KEEPING:
        with suppress(OperationalError), _impatient():  # A read neither waits for writers nor fails on a full disk.
            _keep(trace, wait=False)
    return found


def queue_checkpoints_after(write: Write) -> None:
    """Fleet runs and huge units queue none: parsing their history would cost more than the writes did."""
    if len(write.revisions) > settings.HEDGEROW_INTERACTIVE_UNITS:
        return
    modest = (each for each in write.revisions if each.size <= settings.HEDGEROW_BATCH_BYTES)
    due = {each.unit: each.size for each in modest if each.number % _stride(each.size) == 0}
    for space, units in map_reduce(due, lambda unit: unit.space).items():
        run = Run(
            organization_id=space.organization_id,
            **Actor(ground=Ground.SCHEDULE).as_fields(),
            needed_role=Role.VIEWER,
            kind=BLAME_RUN,
            description="Prepare blame",
        )
        store_follow_up(run, [QueuedUnit(unit.pk, due[unit], space.pk) for unit in units])


def add_checkpoints(unit: Unit) -> None:
    """Oldest first, so that each builds on the one before, and an interruption loses little."""
    deadline = time.monotonic() + CATCH_UP_SECONDS
    last = BlameCheckpoint.objects.filter(unit=unit).aggregate(last=Max("number", default=0))["last"]
    for number, size in list(unit.revisions.filter(number__gt=last).order_by("number").values_list("number", "size")):
        if number % _stride(size) == 0 and time.monotonic() < deadline:
            with suppress(Conflict):  # Whoever asks for its blame is told why it cannot be read.
                _keep(trace_values(unit.revisions.defer("mutations").get(number=number)), wait=True)


def _stride(size: int) -> int:
    return LARGE_STRIDE if size >= LARGE_BYTES else SMALL_STRIDE


def _keep(trace: Trace, *, wait: bool) -> None:
    if trace.cut_short:
        return
    unit, checkpoint = trace.revision.unit, trace.as_checkpoint()
    checkpoints = BlameCheckpoint.objects.filter(unit=unit)
    with transaction.atomic():
        # A redaction may have changed history meanwhile, and deleted the checkpoints. It holds the same lock.
        if not Unit.objects.filter(pk=unit.pk).select_for_update(no_key=True, skip_locked=not wait).values_list("pk"):
            return
        read = unit.revisions.filter(number__range=(min(trace.hashes), checkpoint.number))
        if dict(read.values_list("number", "content_hash")) != trace.hashes:
            return
        if trace.base is None or checkpoints.filter(pk=trace.base.pk).exists():
            checkpoints.filter(number=checkpoint.number).delete()
            checkpoint.save()


@contextmanager
def _impatient() -> Iterator[None]:
    """Have SQLite refuse at once while another connection writes."""
    if connection.vendor != "sqlite":
        yield
        return
    with connection.cursor() as cursor:
        [usual] = cursor.execute("PRAGMA busy_timeout").fetchone()
        cursor.execute("PRAGMA busy_timeout = 0")
        try:
            yield
        finally:
            cursor.execute(f"PRAGMA busy_timeout = {usual}")
