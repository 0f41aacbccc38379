"""Storing work as batches, and waking workers for it."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any
from uuid import UUID

from celery import current_app
from django.conf import settings
from django.db import transaction

from units.models import Batch, Run

logger = logging.getLogger(__name__)

TASK = "units.tasks.work_batch"
INTERACTIVE_QUEUE = "interactive"
FLEET_QUEUE = "fleet"
TARGETS_QUEUE = "targets"
QUEUES = (INTERACTIVE_QUEUE, FLEET_QUEUE, TARGETS_QUEUE)


def enqueue_follow_up(run: Run, units: Sequence[tuple[UUID, int, UUID]]) -> Run:
    """Store a run that a write set off, given each unit's ID, size and space. Its scope is the narrowest that fits."""
    spaces: Counter[Any] = Counter(space for _, _, space in units)
    first_unit, _, first_space = units[0]
    run.space_id = first_space if len(spaces) == 1 else None
    run.unit_id = first_unit if len(units) == 1 else None
    run.total, run.space_totals = len(units), {str(space): count for space, count in spaces.items()}
    run.save(force_insert=True)
    run.reached_spaces.add(*spaces)
    enqueue(run, [(unit_id, size) for unit_id, size, _ in units])
    return run


def enqueue(run: Run, sizes: Sequence[tuple[UUID, int]], *, together: bool = False) -> None:
    """Split the units, given with their sizes in bytes, into batches. Workers hear of them once they are committed.

    With `together` they make one batch, however many they are.
    """
    queue = INTERACTIVE_QUEUE if len(sizes) <= settings.HEDGEROW_INTERACTIVE_UNITS else FLEET_QUEUE
    groups = [[str(unit_id) for unit_id, _ in sizes]] if together and sizes else group_units(sizes)
    add_batches([Batch(run=run, queue=queue, unit_ids=unit_ids) for unit_ids in groups])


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


def group_units(sizes: Sequence[tuple[UUID, int]]) -> Iterator[list[str]]:
    """The units' IDs, in groups that are few and small enough to hold in memory at once."""
    group: list[str] = []
    held = 0
    for unit_id, size in sizes:
        if group and (len(group) >= settings.HEDGEROW_BATCH_UNITS or held + size > settings.HEDGEROW_BATCH_BYTES):
            yield group
            group, held = [], 0
        group.append(str(unit_id))
        held += size
    if group:
        yield group
