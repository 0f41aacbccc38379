"""Celery's entry point. A task takes an ID and nothing else."""

from celery import shared_task

from units.common.log_context import logging_ids
from units.queue import worker
from units.queue.batches import TASK


@shared_task(name=TASK, ignore_result=True)
def work_batch(batch_id: int) -> None:
    with logging_ids(batch_id=batch_id):
        worker.work_batch(batch_id)
