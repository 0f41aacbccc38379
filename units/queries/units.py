"""Reading units."""

from uuid import UUID

from django.db.models import QuerySet

from units.models import Organization, Space, Unit, User
from units.queries.lineage import with_upstream
from units.queries.lookup import find


def list_units(
    *, actor: User, organization: Organization, space: Space | None = None, deleted: bool = False
) -> QuerySet[Unit]:
    """The live units, or else the deleted ones, with their heads and approvals. `head.text` loads on first use."""
    units = Unit.objects.filter(space__organization=organization, space__deleted_at=None)
    if space is not None:
        units = units.filter(space=space)
    return (
        with_upstream(units, actor)
        .filter(deleted_at__isnull=not deleted)
        .open_to(actor)
        .select_related("space__organization", "head_revision__author", "target")
        .defer("head_revision__text", "head_revision__mutations")
        .prefetch_related("head_revision__approvals")
        .order_by("space__slug", "slug", "-deleted_at")
    )


def get_unit(*, actor: User, space: Space, slug: str, deleted: bool = False) -> Unit:
    """With `deleted`, the unit of that slug that was deleted last."""
    units = list_units(actor=actor, organization=space.organization, space=space, deleted=deleted)
    return find(units, "unit", slug=slug)


def get_deleted_unit(*, actor: User, space: Space, unit_id: UUID | str) -> Unit:
    units = list_units(actor=actor, organization=space.organization, space=space, deleted=True)
    return find(units, "deleted unit", pk=unit_id)
