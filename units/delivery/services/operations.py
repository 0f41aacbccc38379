"""Queueing plans, applies, refreshes and destroys. Workers carry them out in `units.delivery.jobs.operations`."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Q

from units.access.queries.roles import require_in_organization
from units.common import clean
from units.common.errors import Conflict, Invalid, NotFound
from units.delivery.queries.operations import ClosedGates, planned_steps
from units.models import (
    Actor,
    Batch,
    Link,
    Operation,
    OperationKind,
    Organization,
    Revision,
    Role,
    Run,
    Space,
    Unit,
)
from units.policy.queries.gates import gates_for
from units.policy.services.checks import queue_check
from units.queue.batches import QueuedUnit
from units.runs.queries.runs import get_run, require_results
from units.runs.services.runs import is_repeat, start_run, units_in_scope
from units.search.queries.selection import Selection, SelectionParameters


class OperationParameters(SelectionParameters, total=False):
    RevisionNum: int  # for a plan or an apply of one unit; without it, the head when the run is queued
    Plan: str  # the ID of the plan that an apply carries out
    AllowDestructive: bool
    ForceConflicts: bool


def takes_part(kind: OperationKind) -> Q:
    """Selects the units that a run of this kind on many units works on."""
    return Q(is_live=True) if kind in (OperationKind.REFRESH, OperationKind.DESTROY) else ~Q(target=None)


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
    description: str = "",
    idempotency_key: str = "",
) -> Run:
    """Queue one unit, or the selected units that have a target. `number` picks a revision of the one unit."""
    require_in_organization(actor, organization, Role.VIEWER)
    options: dict[str, object] = {"RevisionNum": number, "Plan": plan_id, "AllowDestructive": allow_destructive}
    options |= {"ForceConflicts": force_conflicts, **(selection.to_json() if selection else {})}
    run = Run(
        organization=organization,
        space=unit.space if unit else space,
        unit=unit,
        **actor.as_fields(),
        needed_role=Role.APPROVER if kind == OperationKind.DESTROY else Role.EDITOR,
        kind=kind,
        parameters={name: value for name, value in options.items() if value},
        description=clean.note(description, "Description"),
        idempotency_key=clean.line(idempotency_key, "Idempotency-Key"),
    )
    units = units_in_scope(run)
    if kind == OperationKind.DESTROY and not allow_destructive:
        raise Invalid("Destroying deletes live resources, so it needs AllowDestructive.", field="AllowDestructive")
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
        return start_run(run, Unit.objects.undeleted().among(locked).exclude(target=None))


def _take_plan(run: Run, plan_id: str) -> Run:
    try:
        plan = get_run(actor=run.actor, organization=run.organization, run_id=plan_id)
    except NotFound:
        raise Invalid("No such run.", field="Plan") from None
    if plan.kind != OperationKind.PLAN:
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
    revision = unit.revisions.filter(number=unit.head_number if number is None else number).first()
    if revision is None:
        raise Invalid(f"{unit.slug} has no such revision.", field="RevisionNum")
    if run.kind == OperationKind.APPLY and not is_repeat(run):
        _check_gates(run.actor, revision)
        if plan_id := run.parameters.get("Plan"):
            planned_steps(plan_id, unit, revision.number)


def _check_gates(actor: Actor, revision: Revision) -> None:
    gates, remark = gates_for(revision), ""
    if not gates.closed:
        return
    if gates.pending and revision.number != revision.unit.head_number:
        with transaction.atomic():
            check = queue_check(actor, Unit.objects.filter(pk=revision.unit_id), number=revision.number)
        remark = f" Its check is now queued as run {check.pk}; apply again once that has finished." if check else ""
    raise ClosedGates(revision, gates.closed, remark)


def operation_batches(run: Run, queued: Sequence[QueuedUnit]) -> list[Batch]:
    """Store an operation for each unit, and return a batch for each operation."""
    units = Unit.objects.among(unit.id for unit in queued)
    units.lock()  # all at once, so that two runs stand in the same order at every unit that they share
    numbered = "head_number" if run.kind in (OperationKind.PLAN, OperationKind.APPLY) else "live_revision_number"
    numbers = dict(units.order_by("space", "slug").values_list("pk", numbered))
    ordered = len(numbers) > 1 and run.kind != OperationKind.REFRESH
    waits = _link_order(run, numbers) if ordered else {pk: set() for pk in numbers}
    fixed = run.parameters.get("RevisionNum") if numbered == "head_number" else None
    operations = {pk: Operation(run=run, unit_id=pk, revision_number=fixed or numbers[pk]) for pk in waits}
    Operation.objects.bulk_create(operations.values())
    if run.kind != OperationKind.PLAN:
        edge: Any = Operation.after.through
        edge.objects.bulk_create(
            edge(from_operation=operations[pk], to_operation=operations[other]) for pk in waits for other in waits[pk]
        )
    return [Batch(run=run, unit_ids=[str(pk)], operation=each) for pk, each in operations.items()]


def _link_order(run: Run, selected: Collection[UUID]) -> dict[UUID, set[UUID]]:
    """Each selected unit, in order, with those that it waits for, also through units that are not selected."""
    graph: dict[UUID, set[UUID]] = defaultdict(set, {pk: set() for pk in selected})
    present = Unit.objects.undeleted().filter(space__organization=run.organization)
    ends = ("to_unit", "unit") if run.kind == OperationKind.DESTROY else ("unit", "to_unit")
    for later, earlier in Link.objects.filter(unit__in=present, to_unit__in=present).values_list(*ends):
        graph[later].add(earlier)
    waits: dict[UUID, set[UUID]] = {}
    try:
        for pk in TopologicalSorter(graph).static_order():
            waits[pk] = {each for other in graph[pk] for each in ({other} if other in selected else waits[other])}
    except CycleError:
        raise Conflict("The links between the units form a cycle, so there is no order. Remove one of them.") from None
    return {pk: others for pk, others in waits.items() if pk in selected}
