"""Storing work as batches, and waking workers for it."""

import logging
from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import NamedTuple
from uuid import UUID

from celery import current_app
from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Now
from django.utils import timezone
from more_itertools import constrained_batches

from units.models import Batch, Run
from units.models.unit import UnitQuerySet

logger = logging.getLogger(__name__)

TASK = "units.tasks.work_batch"
INTERACTIVE_QUEUE = "interactive"
FLEET_QUEUE = "fleet"
TARGETS_QUEUE = "targets"
QUEUES = (INTERACTIVE_QUEUE, FLEET_QUEUE, TARGETS_QUEUE)
WAITING = "waiting"  # in place of a queue, for the one batch of a run whose time has not come. No worker takes it.
MOST_PAUSES = 30  # A run older than this many is not put off again, so that endless changes cannot starve it.


class QueuedUnit(NamedTuple):
    id: UUID
    size: int  # of its head, in bytes
    space_id: UUID


def as_queued(units: UnitQuerySet, *order: str) -> list[QueuedUnit]:
    return [*map(QueuedUnit._make, units.order_by(*order).values_list("pk", "head_revision__size", "space"))]


def queue_for(units: int) -> str:
    return INTERACTIVE_QUEUE if units <= settings.HEDGEROW_INTERACTIVE_UNITS else FLEET_QUEUE


def not_yet_queued(run: Run, units: Sequence[QueuedUnit]) -> list[QueuedUnit]:
    """Leave out the units that a run like this unsaved one has yet to reach. The caller is inside a transaction."""
    # A small run does not wait behind a large one.
    waiting = _waiting_like(run).filter(queue__in={INTERACTIVE_QUEUE, queue_for(len(units))})
    queued = {unit_id for unit_ids in waiting.values_list("unit_ids", flat=True) for unit_id in unit_ids}
    return [unit for unit in units if str(unit.id) not in queued]


def put_off_like(run: Run, seconds: float) -> None:
    """Keep workers from the waiting batches of such runs for a moment, since more changes may be about to join them."""
    pause = timedelta(seconds=seconds)
    young = _waiting_like(run).filter(run__created_at__gt=timezone.now() - MOST_PAUSES * pause)
    Batch.objects.filter(pk__in=list(young.values_list("pk", flat=True))).update(lease_expires_at=Now() + pause)


def _waiting_like(run: Run) -> QuerySet[Batch]:
    """Only runs of the same actor count, since what a run changes is its actor's doing."""
    alike = {"organization": run.organization_id, "kind": run.kind, "parameters": run.parameters, "finished_at": None}
    waiting = Batch.objects.filter(
        **{f"run__{name}": value for name, value in (alike | run.actor.as_fields()).items()}, lease_token=None
    )
    # The lock keeps workers from taking a batch, and so reading its inputs, before this transaction has ended.
    return waiting.select_for_update(of=["self"], skip_locked=True)


def one_batch(run: Run, _units: Sequence[QueuedUnit]) -> list[Batch]:
    """For a run that has no units to begin with."""
    return [Batch(run=run, unit_ids=[])]


def in_groups(run: Run, units: Sequence[QueuedUnit]) -> list[Batch]:
    """Batches that any number of workers can take at once."""
    return [Batch(run=run, unit_ids=unit_ids) for unit_ids in group_units(units)]


def as_one(run: Run, units: Sequence[QueuedUnit]) -> list[Batch]:
    """One batch for all the units, however many they are."""
    return [Batch(run=run, unit_ids=[str(unit.id) for unit in units])] if units else []


def add_batches(batches: Sequence[Batch]) -> None:
    stored = Batch.objects.bulk_create(batches)
    transaction.on_commit(lambda: announce(stored))


def announce(batches: Sequence[Batch]) -> None:
    """Send a message for each batch. A failure is only logged: the work is stored, and the sweeper will try again."""
    try:
        for batch in batches:
            current_app.send_task(TASK, args=[batch.pk], queue=batch.queue, retry=False, ignore_result=True)
    except Exception as error:  # each transport fails in its own way
        logger.warning("The broker took no message (%s); the sweeper will announce the work.", type(error).__name__)


def count_messages(queue: str) -> int:
    """How many messages wait in the broker's queue. Raises if the broker cannot be reached."""
    with current_app.connection_for_write() as broker:
        broker.ensure_connection(max_retries=0)
        return int(broker.default_channel.queue_declare(queue).message_count)  # type: ignore[attr-defined]


def group_units(units: Sequence[QueuedUnit]) -> Iterator[list[str]]:
    """The units' IDs, in groups that are few and small enough to hold in memory at once."""
    most_bytes, most_units = settings.HEDGEROW_BATCH_BYTES, settings.HEDGEROW_BATCH_UNITS
    for group in constrained_batches(units, most_bytes, most_units, get_len=lambda unit: unit.size, strict=False):
        yield [str(unit.id) for unit in group]
