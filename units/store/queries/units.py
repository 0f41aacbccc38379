"""Reading units."""

from uuid import UUID

from django.db.models import Q, QuerySet

from units.common.lookup import find
from units.models import Actor, Organization, Space, Unit
from units.models.sql import Unindexed
from units.store.queries.upstreams import with_upstream


def list_units(
    *,
    actor: Actor,
    organization: Organization,
    space: Space | None = None,
    deleted: bool = False,
    by_time: bool = False,
) -> QuerySet[Unit]:
    """The undeleted units, or else the deleted ones, with heads and approvals. `head.text` loads on first use.

    Pass `by_time` to read the first few in order of `updated_at` or `created_at` without sorting them all.
    """
    scope = Q(space__organization=organization, space__deleted_at=None)
    scope &= Q(space__in=Space.objects.open_to(actor).values("pk"))
    if space is not None:
        units = Unit.objects.filter(scope, space=space)
    else:
        units = Unit.objects.filter(Unindexed(scope) if by_time and not deleted else scope)
    return (
        with_upstream(units, actor)
        .filter(deleted_at__isnull=not deleted)
        .select_related("space__organization", "head_revision__author", "target")
        .defer("head_revision__text", "head_revision__mutations")
        .prefetch_related("head_revision__approvals")
        .order_by("space__slug", "slug", "-deleted_at")
    )


def get_unit(*, actor: Actor, space: Space, slug: str, deleted: bool = False) -> Unit:
    """With `deleted`, the unit of that slug that was deleted last."""
    units = list_units(actor=actor, organization=space.organization, space=space, deleted=deleted)
    return find(units, "unit", slug=slug)


def get_deleted_unit(*, actor: Actor, space: Space, unit_id: UUID | str) -> Unit:
    units = list_units(actor=actor, organization=space.organization, space=space, deleted=True)
    return find(units, "deleted unit", pk=unit_id)
