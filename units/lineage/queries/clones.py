"""Reading clones and their conflicts."""

from uuid import UUID

from django.db.models import QuerySet

from units.common.lookup import find
from units.models import Actor, Space, Unit, UpgradeConflict
from units.models.unit import UnitQuerySet
from units.store.queries.upstreams import reads_upstream

NO_UPSTREAM = "{} has no upstream that you can read."


def list_clones(*, actor: Actor, unit: Unit) -> UnitQuerySet:
    clones = Unit.objects.undeleted().filter(upstream=unit).open_to(actor)
    return clones.select_related("space__organization").order_by("space__slug", "slug")


def list_conflicts(*, actor: Actor, unit: Unit) -> QuerySet[UpgradeConflict]:
    """Each has `shown`, the change as the actor may see it."""
    conflicts = unit.conflicts.filter(unit__space__in=Space.objects.open_to(actor).values("pk"))
    return conflicts.annotate(reads_upstream=reads_upstream(actor, "unit__")).order_by("created_at", "id")


def get_conflict(*, actor: Actor, unit: Unit, conflict_id: UUID | str) -> UpgradeConflict:
    return find(list_conflicts(actor=actor, unit=unit), "conflict", pk=conflict_id)
