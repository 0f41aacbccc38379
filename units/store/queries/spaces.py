"""Reading spaces and their role overrides."""

from uuid import UUID

from django.db.models import Count, Exists, OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce

from units.access.queries.roles import if_held
from units.common.lookup import find, find_by
from units.models import Actor, Organization, Space, SpaceRole, Unit
from units.models.prepared import prepared


def pipeline_order(space: str = "") -> tuple[str, str]:
    """For `order_by`: first stages first, and each stage by name. `space` is the lookup, such as `unit__space__`."""
    return f"{space}depth", f"{space}slug"


def list_spaces(*, actor: Actor, organization: Organization, deleted: bool = False) -> QuerySet[Space]:
    """The undeleted spaces in pipeline order, or else the deleted ones.

    Each has `actor_role`, `unit_count` and `visible_upstream`.
    """
    upstream = Space.objects.undeleted().open_to(actor).filter(pk=OuterRef("upstream"))
    counts = Unit.objects.filter(space=OuterRef("pk"), deleted_at=None).values("space").annotate(n=Count("*"))
    return (
        Space.objects.filter(organization=organization, deleted_at__isnull=not deleted)
        .open_to(actor)
        .annotate(unit_count=Coalesce(Subquery(counts.values("n")), 0), reads_upstream=Exists(upstream))  # type: ignore[no-redef]
        .select_related("organization", "upstream", "default_target")
        .order_by(*(("slug", "-deleted_at") if deleted else pipeline_order()))
    )


def get_space(*, actor: Actor, organization: Organization, slug: str, deleted: bool = False) -> Space:
    """With `deleted`, the space of that slug that was deleted last."""
    if deleted:
        return find(list_spaces(actor=actor, organization=organization, deleted=True), "space", slug=slug)
    space = if_held(find_by(_space, "space", actor, organization.pk, slug), "space")
    space.organization, space.viewer = organization, actor
    return space


@prepared
def _space(actor: Actor, organization_id: UUID, slug: str) -> QuerySet[Space]:
    return Space.objects.undeleted().filter(organization=organization_id, slug=slug).with_role_of(actor)


def get_deleted_space(*, actor: Actor, organization: Organization, space_id: UUID | str) -> Space:
    return find(list_spaces(actor=actor, organization=organization, deleted=True), "deleted space", pk=space_id)


def list_space_roles(*, actor: Actor, space: Space) -> QuerySet[SpaceRole]:
    overrides = SpaceRole.objects.filter(space=space, space__in=Space.objects.open_to(actor).values("pk"))
    return overrides.select_related("membership__user", "space").order_by("membership__user__username")
