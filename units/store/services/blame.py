"""Leaving checkpoints, so that the cost of blame does not grow with history."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import TypedDict
from uuid import UUID

from django.conf import settings
from django.db import OperationalError, connection, transaction
from django.db.models import Case, Exists, F, Max, OuterRef, Q, QuerySet, When
from django.utils import timezone
from more_itertools import map_reduce

from units.common.errors import Conflict
from units.models import Actor, Batch, BlameCheckpoint, Ground, Revision, Role, Run, RunStatus, Unit
from units.models.blame import UNREADABLE
from units.models.errors import Damaged
from units.models.unit import UnitQuerySet
from units.queue.batches import FLEET_QUEUE, INTERACTIVE_QUEUE, QueuedUnit
from units.queue.services import store_follow_up
from units.store.queries.blame import Attribution, Trace, attributions, trace_values
from units.store.services.after_write import Write

BLAME_RUN = "Blame"
LARGE_BYTES = 64 * 2**10
SMALL_STRIDE, LARGE_STRIDE = 32, 4  # revisions between a worker's checkpoints
WORTH_KEEPING = 1 / 8  # of a stride: a request that walked further leaves a checkpoint too
CATCH_UP_SECONDS = 30  # for one unit in one run, so that a long history does not take a worker from other runs
UNITS_SEARCHED, UNITS_QUEUED = 5000, 500  # in each sweep
REST_AFTER_FAILURE = timedelta(hours=1)


class BlameParameters(TypedDict, total=False):
    GivesWay: bool  # It stops as soon as there is other work.


@dataclass
class _Search:
    """How far this sweeper has come through the units. Each sweep looks at only some, and then it starts again."""

    after: UUID | None = None


_search = _Search()


def blame_revision(*, actor: Actor, revision: Revision) -> list[Attribution]:
    trace = trace_values(revision)
    found = attributions(actor=actor, trace=trace)
    if not trace.cut_short and len(trace.hashes) - 1 >= _stride(revision.size) * WORTH_KEEPING:
        with suppress(OperationalError), _impatient():  # A read neither waits for writers nor fails on a full disk.
            _keep(trace, wait=False)
    return found


def queue_checkpoints_after(write: Write) -> None:
    """A fleet run's are left to `queue_missing_checkpoints`: they cost more than its writes do."""
    if len(write.revisions) > settings.HEDGEROW_INTERACTIVE_UNITS:
        return
    modest = (each for each in write.revisions if each.size <= settings.HEDGEROW_BATCH_BYTES)
    _queue({each.unit: each.size for each in modest if each.number % _stride(each.size) == 0}, {})


def queue_missing_checkpoints() -> None:
    """While no worker has anything to do, catch up with fleet runs, redactions and history from earlier releases."""
    if _workers_batches().exists():
        return
    ahead = Unit.objects.filter(Q(pk__gt=_search.after) if _search.after else Q()).order_by("pk")
    last = ahead.values_list("pk", flat=True)[UNITS_SEARCHED - 1 : UNITS_SEARCHED].first()
    searched = ahead.filter(pk__lte=last) if last else ahead
    due = dict(_lacking_checkpoints(searched).values_list("pk", "head_revision__size")[:UNITS_QUEUED])
    # Only a fault or a person ends such a run early. It is not tried again on every sweep.
    stopped = Run.objects.filter(kind=BLAME_RUN, status__in=[RunStatus.FAILED, RunStatus.CANCELLED])
    if not due:
        _search.after = last
    elif not stopped.filter(created_at__gt=timezone.now() - REST_AFTER_FAILURE).exists():
        with transaction.atomic():
            _queue({unit: due[unit.pk] for unit in Unit.objects.among(due).select_related("space")}, {"GivesWay": True})


def _lacking_checkpoints(units: UnitQuerySet) -> UnitQuerySet:
    """Those without a checkpoint since their last whole stride."""
    number, size = F("head_number"), "head_revision__size"
    stride = Case(When(Q((f"{size}__gte", LARGE_BYTES)), then=LARGE_STRIDE), default=SMALL_STRIDE)
    since = BlameCheckpoint.objects.filter(unit=OuterRef("pk"), number__gte=OuterRef("mark"))
    units = units.undeleted().filter(Q((f"{size}__lte", settings.HEDGEROW_BATCH_BYTES)), head_number__gte=LARGE_STRIDE)
    return units.annotate(mark=number / stride * stride).filter(Q(mark__gt=0), ~Exists(since))


def _workers_batches() -> QuerySet[Batch]:
    """Calls to targets have workers of their own."""
    return Batch.objects.filter(queue__in=[INTERACTIVE_QUEUE, FLEET_QUEUE])


def _queue(sizes: Mapping[Unit, int], parameters: BlameParameters) -> None:
    for space, units in map_reduce(sizes, lambda unit: unit.space).items():
        run = Run(
            organization_id=space.organization_id,
            **Actor(ground=Ground.SCHEDULE).as_fields(),
            needed_role=Role.VIEWER,
            kind=BLAME_RUN,
            parameters=parameters,
            description="Prepare blame",
        )
        store_follow_up(run, [QueuedUnit(unit.pk, sizes[unit], space.pk) for unit in units])


def add_checkpoints(unit: Unit, *, gives_way: bool) -> bool:
    """Oldest first, so that each builds on the one before, and an interruption loses little. False if it gave way."""
    deadline = time.monotonic() + CATCH_UP_SECONDS
    others = _workers_batches().exclude(run__kind=BLAME_RUN)
    last = BlameCheckpoint.objects.filter(unit=unit).aggregate(last=Max("number", default=0))["last"]
    sizes = dict(unit.revisions.filter(number__gt=last).order_by("number").values_list("number", "size"))
    for number, size in sizes.items():
        if number % _stride(max(size, sizes.get(unit.head_number, 0))):
            continue
        if gives_way and others.exists():
            return False
        if time.monotonic() >= deadline:
            break
        with suppress(Conflict, Damaged):  # Whoever asks for its blame is told why it cannot be read.
            trace = trace_values(unit.revisions.defer("mutations").get(number=number))
            if not trace.cut_short:
                _keep(trace, wait=True)
                continue
        BlameCheckpoint.objects.get_or_create(unit=unit, number=number, defaults={"layout": UNREADABLE, "spans": []})
    return True


def _stride(size: int) -> int:
    return LARGE_STRIDE if size >= LARGE_BYTES else SMALL_STRIDE


def _keep(trace: Trace, *, wait: bool) -> None:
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
