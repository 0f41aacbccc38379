"""Storing a run's operations, and dividing them into batches. Any kind of run can be made of them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple, TypedDict
from uuid import UUID

from django.db.models import F

from units.common.errors import Conflict
from units.delivery.drivers import takes_many
from units.models import Batch, Link, Operation, OperationKind, Run, Target, Unit
from units.models.bulk import insert_rows, new_row


class ShipmentParameters(TypedDict, total=False):
    Plan: str  # the ID of the plan that it carries out
    Resume: bool  # an earlier run has carried out some of that plan
    Replace: list[str]  # the guarded resources that may be replaced, or deleted by a whole run; see `named_for`
    AllowDestructive: bool
    ForceConflicts: bool
    FreezeOverride: str
    # Everything is checked before anything is written, each target gets one change, and a failure stops the rest.
    Whole: bool
    Message: str  # of a whole run's change
    Release: int  # its number; the plan of a rollback has none
    WaivedGates: list[str]


class Wanted(NamedTuple):
    unit_id: UUID
    revision_number: int  # for a removal, the live one
    remove: bool = False


def shipment_batches(run: Run, wanted: Sequence[Wanted]) -> list[Batch]:
    """For a `RunKind.batches` whose executor is `operate`. A dry run plans."""
    if run.total != len(wanted):
        run.total = len(wanted)
        run.save(update_fields=["total"])
    dry_run, operations = run.dry_run or run.kind == OperationKind.PLAN, []
    for unit_id, number, remove in wanted:
        action = OperationKind.DESTROY if remove else OperationKind.APPLY
        operations.append(
            new_row(Operation, run=run, unit_id=unit_id, revision_number=number, action=action, dry_run=dry_run)
        )
    return store_operations(run, operations)


def store_operations(run: Run, operations: Sequence[Operation]) -> list[Batch]:
    """Store them in link order, removals last, and return the unsaved batches that carry them out."""
    units = Unit.objects.among(each.unit_id for each in operations)
    units.lock()  # all at once, so that two runs stand in the same order at every unit that they share
    targets = dict(units.order_by("space", "slug").values_list("pk", "target"))
    by_unit = {each.unit_id: each for each in operations}
    waits: dict[UUID, set[UUID]] = {}
    for action in (OperationKind.APPLY, OperationKind.REFRESH, OperationKind.DESTROY):
        waits |= _link_order(run, [pk for pk in targets if by_unit[pk].action == action], action)
    insert_rows([by_unit[pk] for pk in waits])
    keys = dict(run.operations.values_list("unit", "pk"))
    whole = run.parameters.get("Whole")
    waits = {pk: set() if by_unit[pk].dry_run and not whole else others for pk, others in waits.items()}
    edge: Any = Operation.after.through
    insert_rows([edge(from_operation_id=keys[pk], to_operation_id=keys[one]) for pk in waits for one in waits[pk]])
    groups = [list(waits)] if whole and waits else _groups(waits, targets)
    run.operations.update(lead=F("pk"))
    for group in (each for each in groups if len(each) > 1):
        run.operations.filter(unit__in=Unit.objects.among(group)).update(lead=keys[group[0]])
    return [Batch(run=run, unit_ids=[*map(str, group)], operation_id=keys[group[0]]) for group in groups]


def _groups(waits: Mapping[UUID, set[UUID]], targets: Mapping[UUID, UUID | None]) -> list[list[UUID]]:
    """A target's units go together, unless some must wait for a unit elsewhere: no two groups wait for each other."""
    used = Target.objects.filter(pk__in={pk for pk in targets.values() if pk}) if len(waits) > 1 else []
    together = {each.pk for each in used if takes_many(each)}
    rounds: dict[UUID, int] = {}
    groups = defaultdict(list)
    for pk, others in waits.items():
        rounds[pk] = max((rounds[other] + (targets[other] != targets[pk]) for other in others), default=0)
        groups[targets[pk] if targets[pk] in together else pk, rounds[pk]].append(pk)
    return list(groups.values())


def _link_order(run: Run, selected: Sequence[UUID], action: OperationKind) -> dict[UUID, set[UUID]]:
    """Each selected unit, in order, with those that it waits for, also through units that are not selected."""
    graph: dict[UUID, set[UUID]] = defaultdict(set, {pk: set() for pk in selected})
    if len(selected) < 2 or action == OperationKind.REFRESH:
        return graph
    chosen = set(selected)
    present = Unit.objects.undeleted().filter(space__organization=run.organization_id) | Unit.objects.among(chosen)
    ends = ("to_unit", "unit") if action == OperationKind.DESTROY else ("unit", "to_unit")
    for later, earlier in Link.objects.filter(unit__in=present, to_unit__in=present).values_list(*ends):
        graph[later].add(earlier)
    waits: dict[UUID, set[UUID]] = {}
    try:
        for pk in TopologicalSorter(graph).static_order():
            waits[pk] = {each for other in graph[pk] for each in ({other} if other in chosen else waits[other])}
    except CycleError:
        raise Conflict("The links between the units form a cycle, so there is no order. Remove one of them.") from None
    return {pk: others for pk, others in waits.items() if pk in chosen}
