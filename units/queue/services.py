"""Storing a run of any kind with its batches, now or at the time that it waits for."""

from collections import Counter
from collections.abc import Sequence
from uuid import UUID

from django.db import transaction
from django.db.models.functions import Now
from django.utils import timezone

from units.access import audit
from units.models import Actor, Batch, Ground, Run, RunStatus, Unit
from units.queue.batches import WAITING, QueuedUnit, add_batches, as_queued, queue_for
from units.queue.kinds import KINDS
from units.queue.leases import Lease, LeaseLost
from units.queue.news import announce_end


def store_run(run: Run, units: Sequence[QueuedUnit]) -> Run:
    """The caller is inside a transaction. Workers hear of the run once that is committed."""
    spaces = Counter(unit.space_id for unit in units)
    run.total, run.space_totals = len(units), {str(space): count for space, count in spaces.items()}
    run.save(force_insert=True)
    if not run.is_on_one_unit:
        run.listed_spaces.add(*([run.space_id] if run.space_id else spaces))
    if run.not_before and run.not_before > timezone.now():
        # It gets its real batches only when it is due, so that it holds no unit's turn until then.
        Batch.objects.create(run=run, queue=WAITING, unit_ids=[str(unit.id) for unit in units])
    else:
        _enqueue(run, units)
    return run


def store_follow_up(run: Run, units: Sequence[QueuedUnit]) -> Run:
    """Store a run that a write set off. Its scope is the narrowest that holds its units."""
    run.space_id = units[0].space_id if len({unit.space_id for unit in units}) == 1 else None
    run.unit_id = units[0].id if len(units) == 1 else None
    return store_run(run, units)


def queue_due_runs() -> None:
    """Hand the runs whose time has come to the workers. Any number of sweepers may call this at once."""
    due = Batch.objects.filter(queue=WAITING, run__not_before__lte=Now())
    for batch_id in list(due.order_by("run__not_before", "pk").values_list("pk", flat=True)):
        with transaction.atomic():
            # A locked batch is being cancelled, or queued by another sweeper.
            batch = Batch.objects.filter(pk=batch_id).select_for_update(skip_locked=True).first()
            if batch and batch.run.token and not batch.run.token.is_active:
                cancel_waiting(Actor(ground=Ground.SCHEDULE), batch.run, "The token that started it was revoked.")
            elif batch and batch.run.token and batch.run.token.is_shut_out_of(batch.run.organization_id):
                cancel_waiting(Actor(ground=Ground.SCHEDULE), batch.run, "The token that started it was shut out.")
            elif batch:
                batch.delete()
                _enqueue(batch.run, as_queued(Unit.objects.among(map(UUID, batch.unit_ids)), "slug", "space"))


def cancel_waiting(actor: Actor, run: Run, reason: str) -> None:
    """End the run if it still waits for its time. The caller is inside a transaction."""
    if run.batches.filter(queue=WAITING).delete()[0]:
        Run.objects.filter(pk=run.pk).update(status=RunStatus.CANCELLED, finished_at=timezone.now())
        audit.record(actor, "run.cancel", run.unit or run.space or run.organization, RunID=str(run.pk), Reason=reason)
        report_end(run)


def report_end(run: Run, *, once_idle: bool = False) -> None:
    """Tell its kind, and write its events. With `once_idle`, that is left to whoever deletes its last batch."""
    if once_idle and run.batches.exists():
        return
    ended = Run.objects.get(pk=run.pk)
    announce_end(ended)
    if on_finish := KINDS[run.kind].on_finish:
        on_finish(ended)


def begin_work(lease: Lease, run: Run) -> None:
    """Mark the run as running. If it has ended meanwhile, drop the batch and raise LeaseLost."""
    if run.is_finished:
        lease.batch.delete()
        raise LeaseLost
    mark_running(run)


def mark_running(run: Run) -> None:
    if run.status == RunStatus.QUEUED:
        queued = Run.objects.filter(pk=run.pk, status=RunStatus.QUEUED)
        queued.update(status=RunStatus.RUNNING, started_at=timezone.now())


def _enqueue(run: Run, units: Sequence[QueuedUnit]) -> None:
    kind = KINDS[run.kind]
    batches = kind.batches(run, units)
    for batch in batches:
        batch.queue = kind.queue or queue_for(len(units))
    if batches:
        add_batches(batches)
    else:
        run.status, run.finished_at = RunStatus.SUCCEEDED, timezone.now()
        run.save(update_fields=["status", "finished_at"])
        report_end(run)
