"""Reading targets, and what is live on them."""

from django.db.models import Count, Exists, OuterRef, Q, QuerySet

from units.common.lookup import find
from units.models import Batch, Operation, Run, Space, Target, Unit, UnitState, User
from units.models.run import WRITING_KINDS


def list_targets(*, actor: User, space: Space) -> QuerySet[Target]:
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


def get_target(*, actor: User, space: Space, slug: str) -> Target:
    return find(list_targets(actor=actor, space=space), "target", slug=slug)


def get_state(unit: Unit) -> UnitState:
    """An unsaved, empty one if nothing was ever applied."""
    state = UnitState.objects.filter(unit=unit).first() or UnitState()
    state.unit = unit
    return state


def pending_operations(unit: Unit) -> QuerySet[Operation]:
    return unit.operations.filter(batch__isnull=False).select_related("run__organization").order_by("pk")


def waiting_reason(state: UnitState) -> str:
    """A driver notes that it needs a person before it starts, so the note only counts once the run has ended."""
    writing = pending_operations(state.unit).filter(run__kind__in=WRITING_KINDS)
    return "" if state.needs_person and writing.exists() else state.needs_person


def list_operations(*, actor: User, run: Run) -> QuerySet[Operation]:
    """Those in spaces that the actor can see, each with `pending` and its progress."""
    operations = run.operations.none() if run.pruned_at else run.operations.all()
    return (
        operations.filter(unit__space__in=Space.objects.open_to(actor).values("pk"))
        .annotate(pending=Exists(Batch.objects.filter(operation=OuterRef("pk"))))
        .select_related("unit__space__organization")
        .prefetch_related("progress")
        .order_by("pk")
    )
