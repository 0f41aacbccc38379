"""Queueing plans, applies, refreshes and destroys. Workers carry them out in `units.delivery.jobs.operations`."""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import Q

from units.access.queries.roles import require_in_organization
from units.common import clean
from units.common.errors import Conflict, Invalid
from units.delivery.queries.operations import ClosedGates, planned_operations, require_holding, require_unheld
from units.delivery.queries.plans import get_named_plan
from units.delivery.services.freezes import pass_freezes
from units.delivery.services.shipments import ShipmentParameters, Wanted, shipment_batches, store_operations
from units.delivery.shared_states import require_own_state
from units.models import (
    Actor,
    Batch,
    Operation,
    OperationKind,
    Organization,
    Revision,
    Role,
    Run,
    Space,
    Unit,
)
from units.models.operation import WRITING_KINDS
from units.policy.queries.gates import gates_for
from units.policy.queries.rules import destroy_refusals
from units.policy.services.checks import queue_check
from units.queue.batches import QueuedUnit
from units.runs.queries.runs import require_results
from units.runs.services.runs import is_repeat, start_run, units_in_scope
from units.search.queries.selection import EVERYTHING, Selection, SelectionParameters
from units.search.services.bulk import choose


class OperationParameters(SelectionParameters, ShipmentParameters, total=False):
    RevisionNum: int  # for a plan or an apply of one unit; without it, the head when the run is queued


def takes_part(kind: OperationKind) -> Q:
    """Selects the units that a run of this kind on many units works on."""
    return Q(is_live=True) if kind in (OperationKind.REFRESH, OperationKind.DESTROY) else ~Q(target=None)


def destroys(run: Run) -> bool:
    return run.kind == OperationKind.DESTROY and not run.dry_run


def qualified(unit: Unit, resource: str) -> str:
    """An entry of Replace that holds for this unit alone. A resource by itself holds for every unit of the run."""
    return f"{unit.full_name}: {resource}"


def named_for(unit: Unit, parameters: ShipmentParameters) -> list[str]:
    return [name.removeprefix(qualified(unit, "")) for name in parameters.get("Replace", [])]


def start_operation(
    *,
    actor: Actor,
    organization: Organization,
    kind: OperationKind,
    space: Space | None = None,
    unit: Unit | None = None,
    selection: Selection | None = None,
    number: int | None = None,
    plan_id: str | None = None,
    allow_destructive: bool = False,
    force_conflicts: bool = False,
    replace: Sequence[str] = (),
    dry_run: bool = False,
    digest: str | None = None,
    description: str = "",
    override_reason: str = "",
    idempotency_key: str = "",
) -> Run:
    """Queue one unit, or the selected units that have a target. `number` picks a revision of the one unit.

    `dry_run` makes the plan of a destroy. `digest` is a bulk preview's, for the same space and selection.
    """
    require_in_organization(actor, organization, Role.VIEWER)
    options: dict[str, object] = {"RevisionNum": number, "Plan": plan_id, "AllowDestructive": allow_destructive}
    options |= {
        "ForceConflicts": force_conflicts,
        "Replace": list(replace),
        "FreezeOverride": override_reason,
        **(selection.to_json() if selection else {}),
    }
    run = Run(
        organization=organization,
        space=unit.space if unit else space,
        unit=unit,
        **actor.as_fields(),
        needed_role=Role.APPROVER if kind == OperationKind.DESTROY else Role.EDITOR,
        kind=kind,
        parameters={name: value for name, value in options.items() if value},
        dry_run=dry_run,
        description=clean.note(description, "Description"),
        idempotency_key=clean.line(idempotency_key, "Idempotency-Key"),
    )
    units = units_in_scope(run)
    if kind == OperationKind.DESTROY and not (allow_destructive or dry_run or plan_id):
        raise Invalid(
            "Destroying deletes live resources, so it needs AllowDestructive, or the Plan that a DryRun made.",
            field="AllowDestructive",
        )
    if digest is not None and not is_repeat(run):
        matched = choose(actor=actor, organization=organization, space=space, selection=selection or EVERYTHING)
        matched.require_unchanged(digest)
        units = units.among(matched.heads)
    if plan_id:
        units = units.filter(operations__run=_take_plan(run, plan_id))
    if unit:
        _check_unit(run, unit, number)
    else:
        units = units.filter(takes_part(kind))
    selected = selection.apply(units, actor) if selection else units
    with transaction.atomic():
        # Locked first, so that none is deleted or loses its target between being selected and being queued.
        locked = Unit.objects.filter(pk__in=selected.values("pk")).lock()
        stored = start_run(run, Unit.objects.undeleted().among(locked).exclude(target=None))
        if stored is run and kind in WRITING_KINDS and not dry_run:
            pass_freezes(run)
            # A run over several spaces goes on if any is open to it, and the worker leaves the others alone.
            if not run.reached_spaces.filter(held=False).exists() and (held := run.reached_spaces.first()):
                require_unheld(run, held)
        return stored


def _take_plan(run: Run, plan_id: str) -> Run:
    plan = get_named_plan(actor=run.actor, organization=run.organization, plan_id=plan_id)
    if run.kind == OperationKind.DESTROY:
        # With AllowDestructive, the plan of an apply is taken too. It then only chooses the units.
        chooses = plan.kind == OperationKind.PLAN and run.parameters.get("AllowDestructive")
        if not (chooses or (plan.kind == OperationKind.DESTROY and plan.dry_run)):
            raise Invalid("That run is not the plan of a destroy. Make one with DryRun.", field="Plan")
    elif plan.kind != OperationKind.PLAN:
        raise Invalid(f"That run is of kind {plan.kind}, not Plan.", field="Plan")
    require_results(plan)
    if not plan.is_finished:
        raise Conflict("The plan has not finished yet.")
    if plan.parameters.get("ForceConflicts"):
        run.parameters["ForceConflicts"] = True
    return plan


def _check_unit(run: Run, unit: Unit, number: int | None) -> None:
    """Refuse at once what the worker would refuse."""
    if unit.target_id is None:
        raise Conflict(f"{unit.slug} has no target. Give it one first.")
    if run.kind != OperationKind.REFRESH:
        require_own_state(unit)
    revision = unit.revisions.filter(number=unit.head_number if number is None else number).first()
    if revision is None:
        raise Invalid(f"{unit.slug} has no such revision.", field="RevisionNum")
    if is_repeat(run):
        return
    if run.kind == OperationKind.PLAN:
        _check_earlier(run.actor, revision)  # so that its gates are known by the time that the plan is read
    elif run.kind == OperationKind.APPLY and (closed := gates_for(revision).closed):
        check = _check_earlier(run.actor, revision)
        remark = f" Its check is now queued as run {check.pk}; apply again once that has finished." if check else ""
        raise ClosedGates(revision, closed, remark)
    elif destroys(run) and (refusal := destroy_refusals(run.actor, [unit]).get(unit.pk)):
        raise Conflict(refusal)
    if plan_id := plan_to_follow(run):
        planned_number = revision.number if run.kind == OperationKind.APPLY else unit.live_revision_number
        require_holding(planned_operations(plan_id, [unit]).get(unit.pk), unit, run.kind, planned_number)


def _check_earlier(actor: Actor, revision: Revision) -> Run | None:
    """Only heads are checked unasked, so an earlier revision may lack the result of a trigger."""
    if revision.number == revision.unit.head_number or not gates_for(revision).pending:
        return None
    with transaction.atomic():
        return queue_check(actor, Unit.objects.filter(pk=revision.unit_id), number=revision.number)


def plan_to_follow(run: Run) -> str:
    """The ID of the plan whose steps the run must keep to, if any."""
    plan_id: str = run.parameters.get("Plan", "")
    if run.kind == OperationKind.DESTROY and plan_id and not run.dry_run:
        return plan_id if Run.objects.filter(pk=plan_id, kind=OperationKind.DESTROY).exists() else ""
    return "" if run.dry_run or run.kind in (OperationKind.PLAN, OperationKind.REFRESH) else plan_id


def operation_batches(run: Run, queued: Sequence[QueuedUnit]) -> list[Batch]:
    units = Unit.objects.among(unit.id for unit in queued)
    heads = units.lock()
    if run.kind in (OperationKind.PLAN, OperationKind.APPLY):
        return shipment_batches(run, [Wanted(pk, run.parameters.get("RevisionNum") or heads[pk]) for pk in heads])
    operations = [
        Operation(run=run, unit_id=pk, revision_number=number, action=run.kind, dry_run=run.dry_run)
        for pk, number in units.values_list("pk", "live_revision_number")
    ]
    return store_operations(run, operations)
