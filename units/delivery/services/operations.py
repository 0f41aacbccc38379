"""Queueing plans, applies, refreshes and destroys. Workers carry them out in `units.delivery.jobs.operations`."""

from collections import defaultdict
from collections.abc import Collection
from functools import partial
from graphlib import CycleError, TopologicalSorter
from typing import Any
from uuid import UUID

from django.db import transaction

from units.access.queries.roles import require_in_organization
from units.common import clean
from units.common.errors import Conflict, Invalid, NotFound
from units.delivery.queries.operations import ClosedGates, planned_steps
from units.models import Batch, Link, Operation, Organization, Revision, Role, Run, RunKind, Space, Unit, User
from units.models.unit import UnitQuerySet
from units.policy.queries.gates import gates_for
from units.policy.services.checks import queue_check
from units.queue.batches import TARGETS_QUEUE, add_batches
from units.runs.queries.runs import get_run, require_results
from units.runs.services.runs import start_run, units_in_scope
from units.search.queries.selection import Selection


def start_operation(
    *,
    actor: User,
    organization: Organization,
    kind: RunKind,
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
    options = {"RevisionNum": number, "Plan": plan_id, "AllowDestructive": allow_destructive}
    options |= {"ForceConflicts": force_conflicts, **(selection.to_json() if selection else {})}
    run = Run(
        organization=organization,
        space=unit.space if unit else space,
        unit=unit,
        actor=actor,
        needed_role=Role.APPROVER if kind == RunKind.DESTROY else Role.EDITOR,
        kind=kind,
        parameters={name: value for name, value in options.items() if value},
        description=clean.note(description, "Description"),
        idempotency_key=clean.line(idempotency_key, "Idempotency-Key"),
    )
    units = units_in_scope(run).exclude(target=None)
    if kind == RunKind.DESTROY and not allow_destructive:
        raise Invalid("Destroying deletes live resources, so it needs AllowDestructive.", field="AllowDestructive")
    if plan_id:
        units = units.filter(operations__run=_take_plan(run, plan_id))
    if unit:
        number = _check_unit(run, unit, number)
    elif kind in (RunKind.REFRESH, RunKind.DESTROY):
        units = units.filter(is_live=True)
    return queue_operations(run, selection.apply(units, actor) if selection else units, number)


@transaction.atomic
def queue_operations(run: Run, units: UnitQuerySet, number: int | None = None) -> Run:
    """All the units are locked at once, so that two runs stand in the same order at every unit that they share."""
    locked = Unit.objects.filter(pk__in=units.values("pk")).lock()
    units = Unit.objects.undeleted().filter(pk__in=list(locked)).exclude(target=None)
    return start_run(run, units, queue=partial(_add_operations, run, units, number))


def _take_plan(run: Run, plan_id: str) -> Run:
    try:
        plan = get_run(actor=run.actor, organization=run.organization, run_id=plan_id)
    except NotFound:
        raise Invalid("No such run.", field="Plan") from None
    if plan.kind != RunKind.PLAN:
        raise Invalid(f"That run is of kind {plan.kind}, not Plan.", field="Plan")
    require_results(plan)
    if not plan.is_finished:
        raise Conflict("The plan has not finished yet.")
    if plan.parameters.get("ForceConflicts"):
        run.parameters["ForceConflicts"] = True
    return plan


def _check_unit(run: Run, unit: Unit, number: int | None) -> int:
    """Refuse at once what the worker would refuse. Returns the revision's number."""
    if unit.target_id is None:
        raise Conflict(f"{unit.slug} has no target. Give it one first.")
    revision = unit.revisions.filter(number=unit.head_number if number is None else number).first()
    if revision is None:
        raise Invalid(f"{unit.slug} has no such revision.", field="RevisionNum")
    repeated = Run.objects.filter(organization=run.organization, actor=run.actor, idempotency_key=run.idempotency_key)
    if run.kind == RunKind.APPLY and not (run.idempotency_key and repeated.exists()):
        _check_gates(run.actor, revision)
        if plan_id := run.parameters.get("Plan"):
            planned_steps(plan_id, unit, revision.number)
    return revision.number


def _check_gates(actor: User, revision: Revision) -> None:
    gates, remark = gates_for(revision), ""
    if not gates.closed:
        return
    if gates.pending and revision.number != revision.unit.head_number:
        with transaction.atomic():
            check = queue_check(actor, Unit.objects.filter(pk=revision.unit_id), number=revision.number)
        remark = f" Its check is now queued as run {check.pk}; apply again once that has finished." if check else ""
    raise ClosedGates(revision, gates.closed, remark)


def _add_operations(run: Run, units: UnitQuerySet, number: int | None) -> None:
    numbered = "head_number" if run.kind in (RunKind.PLAN, RunKind.APPLY) else "live_revision_number"
    numbers = dict(units.order_by("space", "slug").values_list("pk", numbered))
    ordered = len(numbers) > 1 and run.kind != RunKind.REFRESH
    waits = _link_order(run, numbers) if ordered else {pk: set() for pk in numbers}
    fixed = number if numbered == "head_number" else None
    operations = {pk: Operation(run=run, unit_id=pk, revision_number=fixed or numbers[pk]) for pk in waits}
    Operation.objects.bulk_create(operations.values())
    if run.kind != RunKind.PLAN:
        edge: Any = Operation.after.through
        edge.objects.bulk_create(
            edge(from_operation=operations[pk], to_operation=operations[other]) for pk in waits for other in waits[pk]
        )
    add_batches(
        [Batch(run=run, queue=TARGETS_QUEUE, unit_ids=[str(pk)], operation=each) for pk, each in operations.items()]
    )


def _link_order(run: Run, selected: Collection[UUID]) -> dict[UUID, set[UUID]]:
    """Each selected unit, in order, with those that it waits for, also through units that are not selected."""
    graph: dict[UUID, set[UUID]] = defaultdict(set, {pk: set() for pk in selected})
    present = Unit.objects.undeleted().filter(space__organization=run.organization)
    ends = ("provider", "unit") if run.kind == RunKind.DESTROY else ("unit", "provider")
    for later, earlier in Link.objects.filter(unit__in=present, provider__in=present).values_list(*ends):
        graph[later].add(earlier)
    waits: dict[UUID, set[UUID]] = {}
    try:
        for pk in TopologicalSorter(graph).static_order():
            waits[pk] = {each for other in graph[pk] for each in ({other} if other in selected else waits[other])}
    except CycleError:
        raise Conflict("The links between the units form a cycle, so there is no order. Remove one of them.") from None
    return {pk: others for pk, others in waits.items() if pk in selected}
