"""Celery's entry point. A task takes an ID and nothing else."""

from celery import shared_task

from units.work import worker
from units.work.queue import TASK


@shared_task(name=TASK, ignore_result=True)
def work_batch(batch_id: int) -> None:
    worker.work_batch(batch_id)
