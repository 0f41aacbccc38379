"""Reading upstreams, clones and conflicts. An upstream that the actor cannot read is never named or quoted."""

from uuid import UUID

from django.db.models import Case, F, Q, QuerySet, Value, When

from units.common.lookup import find
from units.models import Space, Unit, UpgradeConflict, User
from units.models.unit import UnitQuerySet

NO_UPSTREAM = "{} has no upstream that you can read."


def upstream_readable(actor: User, unit: str = "") -> Q:
    """Whether a unit has a live upstream that the actor can read. `unit` is the way to it, such as `unit__`."""
    spaces = Space.objects.undeleted().open_to(actor).values("pk")
    return Q(**{f"{unit}upstream__deleted_at": None, f"{unit}upstream__space__in": spaces})


def upgrade_available(actor: User) -> Q:
    return upstream_readable(actor) & Q(upstream__head_number__gt=F("upstream_revision_number"))


def reads_upstream(actor: User, unit: str = "") -> Case:
    """`upstream_readable` as a value to annotate."""
    return Case(When(upstream_readable(actor, unit), then=Value(True)), default=Value(False))


def with_upstream(units: UnitQuerySet, actor: User) -> UnitQuerySet:
    """Load what `Unit.visible_upstream`, `Unit.upgrade_available` and `Unit.conflicts` need."""
    loaded = units.select_related("upstream__space").prefetch_related("conflicts")
    return loaded.annotate(reads_upstream=reads_upstream(actor))


def list_clones(*, actor: User, unit: Unit) -> UnitQuerySet:
    clones = Unit.objects.undeleted().filter(upstream=unit).open_to(actor)
    return clones.select_related("space__organization").order_by("space__slug", "slug")


def list_conflicts(*, actor: User, unit: Unit) -> QuerySet[UpgradeConflict]:
    """Each has `shown`, the change as the actor may see it."""
    conflicts = unit.conflicts.filter(unit__space__in=Space.objects.open_to(actor).values("pk"))
    return conflicts.annotate(reads_upstream=reads_upstream(actor, "unit__")).order_by("created_at", "id")


def get_conflict(*, actor: User, unit: Unit, conflict_id: UUID | str) -> UpgradeConflict:
    return find(list_conflicts(actor=actor, unit=unit), "conflict", pk=conflict_id)
