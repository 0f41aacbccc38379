"""Removing what has outlived its use, in steps too small to hold up other writers.

A run is first marked as pruned, after which nothing new can build on its results. The rows go later, when whatever
began before the mark has ended. The run itself stays, and so do revisions, verdicts, approvals and audit rows.
"""

from datetime import timedelta
from typing import Any

from django.conf import settings
from django.contrib.sessions.models import Session
from django.db.models import Exists, OuterRef, QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from units.models import Batch, Discovered, Heartbeat, Operation, Progress, Run, RunResult
from units.queue.periodic import take_steps

STEP_ROWS = 500
GRACE = timedelta(minutes=10)  # Longer than any request, so one that missed the mark has queued its run by then.
SILENT_PROCESSES_SHOWN = timedelta(hours=1)
PRUNING_SECONDS = 1  # in each sweep


def prune_for_a_while() -> None:
    take_steps(prune, PRUNING_SECONDS)


def prune() -> bool:
    """Take one step, and return whether it found anything to do. Any number of sweepers may do so at once."""
    return any(
        [
            _mark_old_runs(),
            _empty_marked_runs(),
            _delete_some(Session.objects.filter(expire_date__lt=timezone.now())),
            _delete_some(Heartbeat.objects.filter(seen_at__lt=Now() - SILENT_PROCESSES_SHOWN)),
        ]
    )


def _mark_old_runs() -> bool:
    days, now = settings.HEDGEROW_KEEP_RESULTS_DAYS, timezone.now()
    if days is None:
        return False
    old = Run.objects.filter(emptied=False, pruned_at=None, finished_at__lt=now - timedelta(days=days))
    keys = _some_keys(old)
    return bool(keys and old.filter(pk__in=keys).update(pruned_at=now))


def _empty_marked_runs() -> bool:
    # A commit, a revert or an apply that was queued in time still reads its origin's rows.
    earlier_work = Batch.objects.filter(
        run__organization=OuterRef("organization"), run__created_at__lte=OuterRef("pruned_at") + GRACE
    )
    runs = _some_keys(Run.objects.filter(~Exists(earlier_work), emptied=False, pruned_at__lt=timezone.now() - GRACE))
    if not runs:
        return False
    tables = (
        RunResult.objects.filter(run__in=runs),
        Discovered.objects.filter(run__in=runs),
        Progress.objects.filter(operation__run__in=runs),
        Operation.objects.filter(run__in=runs),
    )
    if not any(map(_delete_some, tables)):
        Run.objects.filter(pk__in=runs).update(emptied=True)
    return True


def _some_keys(rows: QuerySet[Any]) -> list[Any]:
    return list(rows.order_by().values_list("pk", flat=True)[:STEP_ROWS])


def _delete_some(rows: QuerySet[Any]) -> bool:
    if keys := _some_keys(rows):
        rows.filter(pk__in=keys).only("pk").delete()
    return bool(keys)
