"""Reading targets, and what is live on them."""

from collections.abc import Collection
from uuid import UUID

from django.db.models import Count, Exists, OuterRef, Q, QuerySet

from units.common.lookup import find
from units.models import Actor, Batch, Operation, OperationKind, Revision, Run, Space, Target, Unit, UnitState
from units.models.bulk import new_row
from units.models.operation import PENDING, WRITING_KINDS
from units.models.sql import AmongIds


def list_targets(*, actor: Actor, space: Space) -> QuerySet[Target]:
    present = Q(units__deleted_at=None)
    return (
        Target.objects.filter(space=space, space__in=Space.objects.open_to(actor).values("pk"))
        .annotate(
            unit_count=Count("units", filter=present),
            live_count=Count("units", filter=Q(units__is_live=True)),
            drifted_count=Count("units", filter=Q(units__drifted=True)),
        )
        .select_related("space__organization")
        .order_by("slug")
    )


def get_target(*, actor: Actor, space: Space, slug: str) -> Target:
    return find(list_targets(actor=actor, space=space), "target", slug=slug)


def target_names(units: QuerySet[Unit]) -> list[str]:
    """Those of the targets in these units' spaces."""
    return sorted(set(Target.objects.filter(space__in=units.values("space")).values_list("slug", flat=True)))


def get_state(unit: Unit) -> UnitState:
    """An unsaved, empty one if nothing was ever applied."""
    state = UnitState.objects.filter(unit=unit).first() or UnitState()
    state.unit = unit
    return state


def get_states(units: Collection[Unit]) -> dict[UUID, UnitState]:
    """As `get_state`, by unit ID."""
    states = UnitState.objects.filter(AmongIds("unit", [unit.pk for unit in units])).in_bulk()
    for unit in units:
        states[unit.pk] = state = states.get(unit.pk) or new_row(UnitState)
        state.unit = unit
    return states


def pending_operations(unit: Unit) -> QuerySet[Operation]:
    return unit.operations.filter(PENDING).select_related("run__organization").order_by("pk")


def waiting_reason(state: UnitState) -> str:
    """Why applies wait for a person. Drivers write the note in advance, so ignore it while their run goes on."""
    writing = pending_operations(state.unit).filter(action__in=WRITING_KINDS, dry_run=False)
    return "" if state.needs_person and writing.exists() else state.needs_person


def list_operations(*, actor: Actor, run: Run) -> QuerySet[Operation]:
    """Those in spaces that the actor can see, each with `pending` and its progress."""
    operations = run.operations.none() if run.pruned_at else run.operations.all()
    return (
        operations.filter(unit__space__in=Space.objects.open_to(actor).values("pk"))
        .annotate(pending=Exists(Batch.objects.filter(operation=OuterRef("lead"))))
        .select_related("unit__space__organization")
        .prefetch_related("progress")
        .order_by("pk")
    )


def latest_plan(*, actor: Actor, revision: Revision) -> Operation | None:
    """The unit's part in the newest plan of this very revision, finished or not."""
    plans = revision.unit.operations.filter(run__kind=OperationKind.PLAN, revision_number=revision.number)
    newest = plans.select_related("run").order_by("pk").last()
    return list_operations(actor=actor, run=newest.run).filter(pk=newest.pk).first() if newest else None
