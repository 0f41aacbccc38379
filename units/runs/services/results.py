"""A run's per-unit results, and the counts that follow from them."""

from collections.abc import Collection, Sequence
from uuid import UUID

from django.db.models import Case, F, Value, When
from django.utils import timezone

from units.access.queries.roles import closed_to
from units.models import Role, Run, RunResult, RunStatus, Unit
from units.models.bulk import Columns, encode_columns, insert_rows, new_row
from units.models.run import ACTIVE_STATUSES
from units.policy.services.results import share_passes
from units.queue.leases import LeaseLost
from units.queue.services import report_end


def permitted_ids(run: Run, units: Sequence[Unit]) -> set[UUID]:
    """Those of the units on which the run's actor holds, right now, the role that the run needs."""
    closed = () if run.needed_role == Role.NONE else closed_to(run.actor, units, Role(run.needed_role))
    return {unit.pk for unit in units}.difference(unit.pk for unit in closed)


def encode_results(results: Sequence[RunResult], but: Collection[str] = ()) -> Columns:
    """For `insert_results`, before the write that they tell of. It is for no preview."""
    _leave_out_unread(results)
    return encode_columns(results, but=("revision_number", "trigger_results", "trigger_set", *but))


def insert_results(run: Run, results: Sequence[RunResult], encoded: Columns | None = None) -> None:
    share_passes(run.organization_id, results)
    if not run.dry_run:
        _leave_out_unread(results)
    insert_rows(results, encoded)


def _leave_out_unread(results: Sequence[RunResult]) -> None:
    """Only a preview can go stale, and a group needs its words once."""
    worded = set()
    for result in results:
        result.triggers_digest = ""
        if result.group in worded:
            result.summary = ""
        elif result.group:
            worded.add(result.group)


def count_results(run: Run, results: Sequence[RunResult], gone: int) -> None:
    added = {
        "changed": sum(result.changed for result in results),
        "errors": sum(not result.success for result in results),
        "failed_validations": sum(result.passed is False for result in results),
        "conflicted": sum(bool(result.conflicts) for result in results),
        "warned": sum(bool(result.warnings) for result in results),
        "found_nothing": sum(result.found_nothing for result in results),
        "total": -gone,
    }
    active = Run.objects.filter(pk=run.pk, status__in=ACTIVE_STATUSES)
    if not active.update(done=F("done") + len(results), **{name: F(name) + n for name, n in added.items() if n}):
        raise LeaseLost
    if active.filter(done=F("total")).update(
        status=Case(When(errors=0, then=Value(RunStatus.SUCCEEDED)), default=Value(RunStatus.FAILED)),
        finished_at=timezone.now(),
    ):
        report_end(run)


def new_result(run: Run, unit: Unit, errors: Sequence[str] = ()) -> RunResult:
    """A result that leaves the unit as it is."""
    return new_row(
        RunResult,
        run=run,
        unit=unit,
        base_number=unit.head_number,
        revision_number=unit.head_number,
        success=not errors,
        error_messages=list(errors),
    )
