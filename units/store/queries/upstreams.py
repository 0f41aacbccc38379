"""Whether an actor may know a unit's upstream. One that they cannot read is never named or quoted."""

from django.db.models import Case, F, Q, Value, When

from units.models import Actor, Space
from units.models.unit import UnitQuerySet


def upstream_readable(actor: Actor, unit: str = "") -> Q:
    """Whether a unit has an undeleted upstream that the actor can read. `unit` is the lookup, such as `unit__`."""
    spaces = Space.objects.undeleted().open_to(actor).values("pk")
    return Q(**{f"{unit}upstream__deleted_at": None, f"{unit}upstream__space__in": spaces})


def upgrade_available(actor: Actor) -> Q:
    return upstream_readable(actor) & Q(upstream__head_number__gt=F("upstream_revision_number"))


def reads_upstream(actor: Actor, unit: str = "") -> Case:
    """`upstream_readable` as a value to annotate."""
    return Case(When(upstream_readable(actor, unit), then=Value(True)), default=Value(False))


def with_upstream(units: UnitQuerySet, actor: Actor) -> UnitQuerySet:
    """Load what `Unit.visible_upstream`, `Unit.upgrade_available` and `Unit.conflicts` need."""
    loaded = units.select_related("upstream__space").prefetch_related("conflicts")
    return loaded.annotate(reads_upstream=reads_upstream(actor))
