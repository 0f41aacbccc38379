"""Reading units."""

from collections.abc import Sequence
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet

from units.access.queries.roles import role_in_space
from units.common.errors import NotFound
from units.common.lookup import find, find_by
from units.models import Actor, Organization, Role, Space, Unit, UpgradeConflict
from units.models.held_role import HeldRole
from units.models.prepared import prepared
from units.models.related import keep_prefetched
from units.models.role import MEMBER_ROLES
from units.models.sql import AmongIds, Unindexed
from units.store.queries.revisions import has_approvals, keep_approvals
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
    if deleted:
        units = list_units(actor=actor, organization=space.organization, space=space, deleted=True)
        return find(units, "unit", slug=slug)
    if role_in_space(actor=actor, space=space) == Role.NONE:
        raise NotFound("No such unit.")
    return unit_in_open_space(actor=actor, space=space, slug=slug)


def unit_in_open_space(*, actor: Actor, space: Space, slug: str) -> Unit:
    """As `get_unit`, for a caller that has just had the space from `get_space`, which checked the actor's role."""
    unit = find_by(_unit, "unit", space.pk, slug)
    complete_units([unit], actor=actor, space=space)
    return unit


def bare_units(space_id: UUID, *, deleted: bool = False) -> QuerySet[Unit]:
    """For a space from `get_space`. Once read and passed to `complete_units`, they are as those of `list_units`."""
    conflicts = UpgradeConflict.objects.filter(unit=OuterRef("pk"))
    return (
        Unit.objects.filter(space=space_id, deleted_at__isnull=not deleted)
        .select_related("head_revision__author", "target")
        .defer("head_revision__text", "head_revision__mutations")
        .annotate(has_conflicts=Exists(conflicts), has_approvals=has_approvals("head_revision"))
    )


def complete_units(units: Sequence[Unit], *, actor: Actor, space: Space) -> None:
    """Load conflicts, approvals and upstreams, each with one query if any of the units has some."""
    conflicted = [unit.pk for unit in units if vars(unit).pop("has_conflicts")]
    keep_prefetched(units, "conflicts", conflicts_of(conflicted) if conflicted else (), by="unit_id")
    keep_approvals([unit.head for unit in units], [unit.head.pk for unit in units if vars(unit).pop("has_approvals")])
    upstream_ids = {unit.upstream_id for unit in units if unit.upstream_id}
    upstreams = {each.pk: each for each in _readable_units(actor, upstream_ids)} if upstream_ids else {}
    for unit in units:
        unit.space = space
        vars(unit)["reads_upstream"] = unit.upstream_id in upstreams
        if unit.upstream_id in upstreams:
            unit.upstream = upstreams[unit.upstream_id]


def get_deleted_unit(*, actor: Actor, space: Space, unit_id: UUID | str) -> Unit:
    units = list_units(actor=actor, organization=space.organization, space=space, deleted=True)
    return find(units, "deleted unit", pk=unit_id)


@prepared
def _unit(space_id: UUID, slug: str) -> QuerySet[Unit]:
    return bare_units(space_id).filter(slug=slug)


@prepared
def conflicts_of(unit_ids: list[UUID]) -> QuerySet[UpgradeConflict]:
    return UpgradeConflict.objects.filter(AmongIds("unit", unit_ids))


@prepared
def _readable_units(actor: Actor, unit_ids: set[UUID]) -> QuerySet[Unit]:
    held = HeldRole(user=actor.user_id, organization="space__organization", space="space", token=actor.token)
    units = Unit.objects.undeleted().among(unit_ids).alias(held=held)
    return units.filter(Q(held__in=MEMBER_ROLES)).select_related("space")
