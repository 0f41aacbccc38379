"""Ending operations: their states, results and audit rows, in one transaction and a fixed number of queries."""

from collections.abc import Sequence
from typing import Any

from django.utils import timezone

from functions.text.storable import storable_text
from units.access import audit
from units.common.errors import Conflict
from units.delivery.jobs.journal import fenced, require_same_state, save_for
from units.delivery.jobs.turns import Turn
from units.delivery.services.destinations import void_untargeted
from units.delivery.services.state_rows import StateRows
from units.events.outbox import Place, emit, gathered
from units.models import AuditEvent, EventType, Operation, OperationKind, Progress, Run, RunResult
from units.models.bulk import insert_rows, new_row, update_rows
from units.policy.services.reassessment import mark_removed, mark_shipped
from units.queue.leases import Lease
from units.queue.services import report_end
from units.runs.services.results import count_results, new_result


def record(lease: Lease, run: Run, turns: Sequence[Turn]) -> None:
    """The batch goes with its last operation."""
    lead = turns[0].operation.lead_id
    with fenced(lease):
        rows = StateRows([turn.unit for turn in turns])
        in_step = [turn.unit for turn in turns if not turn.unit.drifted]
        were_live = [turn.unit for turn in turns if turn.removes and turn.unit.is_live]
        events = [event for turn in turns if (event := _publish(rows, turn))]
        rows.schedule_refreshes(turn.unit for turn in turns)
        rows.write()
        insert_rows(events)
        if drifted := [Place(unit.space_id, unit.slug) for unit in in_step if unit.drifted]:
            with gathered(run):
                emit(run.actor, EventType.DRIFT_FOUND, run.organization_id, drifted, RunID=str(run.pk))
        shipped = [t.revision for t in turns if t.revision and t.operation.writes and not (t.error or t.removes)]
        mark_shipped(*shipped)
        mark_removed(run.actor, [unit.pk for unit in were_live if not unit.is_live])
        insert_rows([news for turn in turns for news in _progress(rows, turn)])
        done = Progress.objects.filter(operation__in=[turn.operation.pk for turn in turns], status="Done")
        progressed = set(done.values_list("operation", flat=True))
        results = [_result(rows, turn, progressed=turn.operation.pk in progressed) for turn in turns]
        update_rows([turn.operation for turn in turns], ["plan", "drift", "sealed_shown", "version", "lead"])
        update_rows([turn.planned for turn in turns if turn.planned and turn.planned.stale], ["stale"])
        for turn in turns:
            if turn.occupied and turn.revision:
                void_untargeted(run.actor, turn.revision)
        if Operation.objects.filter(lead=lead).exists():
            lease.batch.update(sealed_input="", attempts=1)  # only attempts that get nowhere count against it
        else:
            lease.batch.delete()
        insert_rows(results)
        if Run.objects.select_for_update(no_key=True).get(pk=run.pk).is_finished:
            report_end(run, once_idle=True)
        else:
            count_results(run, results, gone=0)


def _publish(rows: StateRows, turn: Turn) -> AuditEvent | None:
    unit, operation = turn.unit, turn.operation
    if turn.outcome is None:
        return None
    try:
        require_same_state(operation)
    except Conflict as error:
        turn.fail(error)
        return None
    event = None
    if turn.outcome.state is not None:
        save_for(rows, operation, turn.outcome.state)
    if not turn.error:
        event = _succeed(rows, turn)
    if turn.ending and (turn.error or not turn.removes):
        state, live = turn.ending
        rows.release_unused_claims(unit, state)
        if live:
            rows.publish(unit, live)
    return event


def _succeed(rows: StateRows, turn: Turn) -> AuditEvent | None:
    unit, operation, run, now = turn.unit, turn.operation, turn.operation.run, timezone.now()
    if turn.removes:
        rows.forget(unit)
        return audit.event(run.actor, "unit.destroy", unit, RunID=str(run.pk))
    drift, number = rows.redact(operation.drift), operation.revision_number
    unit.drifted = bool(drift)
    if operation.action == OperationKind.REFRESH:
        if drift != rows.rows[unit.pk].drift:
            rows.outdate_plans(unit)
        if unit.is_live or turn.revision:
            rows.set(unit, drift=drift, refreshed_at=now)
        return None
    rows.set(unit, attempted_number=number, applied_at=now, refreshed_at=now, drift=drift)
    unit.live_revision_number = number
    rows.outdate_plans(unit)
    return audit.event(run.actor, "unit.apply", unit, RevisionNum=number, RunID=str(run.pk))


def _progress(rows: StateRows, turn: Turn) -> list[Progress]:
    if not (turn.outcome and turn.outcome.plan and turn.outcome.note):
        return []
    message = storable_text(rows.redact(turn.outcome.note))
    return [
        new_row(
            Progress,
            operation_id=turn.operation.pk,
            resource=storable_text(rows.redact(step["Resource"])),
            action=step["Action"],
            status="Done",
            message=message,
        )
        for step in turn.outcome.plan["Steps"]
    ]


def _result(rows: StateRows, turn: Turn, *, progressed: bool) -> RunResult:
    unit, operation = turn.unit, turn.operation
    operation.plan.pop("Basis", None)
    reported: list[Any] = [operation.plan, operation.drift, [storable_text(turn.error)] if turn.error else []]
    operation.plan, operation.drift, errors = rows.redact(reported)
    operation.lead = None
    result = new_result(operation.run, unit, errors)
    result.base_number = result.revision_number = operation.revision_number or unit.head_number
    result.changed = bool(operation.plan.get("Steps")) or progressed
    if operation.action == OperationKind.REFRESH:
        result.outputs = {"Drift": operation.drift}
    elif operation.plan:
        result.outputs = {"Plan": operation.plan}
    return result
