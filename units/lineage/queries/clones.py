"""Reading clones."""

from units.models import Actor, Unit
from units.models.unit import UnitQuerySet

NO_UPSTREAM = "{} has no upstream that you can read."


def list_clones(*, actor: Actor, unit: Unit) -> UnitQuerySet:
    clones = Unit.objects.undeleted().filter(upstream=unit).open_to(actor)
    return clones.select_related("space__organization").order_by("space__slug", "slug")
