"""Reading organizations and their members."""

from django.conf import settings
from django.db.models import F, OuterRef, Prefetch, QuerySet, Subquery

from units.access.queries.roles import account_refusal, if_held
from units.common.errors import NotFound
from units.common.lookup import find, find_by
from units.models import Actor, GroupMember, Membership, Organization, Role, Space, SpaceRole, TokenUse
from units.models.held_role import HeldRole
from units.models.prepared import prepared
from units.models.user import service_username


def list_organizations(*, actor: Actor) -> QuerySet[Organization]:
    """The actor's organizations, each with `actor_role`."""
    return Organization.objects.filter(memberships__user=actor.person).open_to(actor).order_by("slug")


def get_organization(*, actor: Actor, slug: str) -> Organization:
    """For a token it has `token_used_at`, so that noting the use takes no query of its own."""
    return if_held(find_by(_organization, "organization", actor, slug), "organization")


@prepared
def _organization(actor: Actor, slug: str) -> QuerySet[Organization]:
    organizations = Organization.objects.filter(slug=slug).with_role_of(actor)
    if actor.token:
        use = TokenUse.objects.filter(token=actor.token, organization=OuterRef("pk"))
        organizations = organizations.annotate(token_used_at=Subquery(use.values("last_used_at")))
    return organizations


def creation_refusal(*, actor: Actor) -> str:
    """Why the actor may not start an organization. Empty if they may."""
    if refusal := account_refusal(actor):
        return refusal
    creators = settings.HEDGEROW_ORGANIZATION_CREATORS
    if creators is None or actor.person.username in creators:
        return ""
    return "This server limits who creates organizations (HEDGEROW_ORGANIZATION_CREATORS). Ask its operator for one."


def list_members(*, actor: Actor, organization: Organization) -> QuerySet[Membership]:
    """A token for some spaces sees only its own user, unless it can give roles in one."""
    reached = Organization.objects.filter(pk=organization.pk).open_to(actor)
    members = Membership.objects.filter(organization=organization, organization__in=reached.values("pk"))
    if actor.is_confined and not Space.objects.undeleted().open_to(actor, Role.ADMIN).exists():
        members = members.filter(user=actor.person)
    return members.select_related("user", "organization").order_by("user__username")


def with_other_roles(actor: Actor, members: QuerySet[Membership]) -> QuerySet[Membership]:
    """Gives each member `raised_by` and `shown_overrides`.

    Those are their places in the groups that give them the higher role that they hold, if they hold one, and their
    overrides in the spaces that the actor can see.
    """
    held = HeldRole(user=F("membership__user"), organization="membership__organization")
    raising = GroupMember.objects.filter(group__role=held).exclude(group__role=F("membership__role"))
    places = Prefetch("group_places", raising.select_related("group").order_by("group__slug"), to_attr="raised_by")
    visible = SpaceRole.objects.filter(space__in=Space.objects.undeleted().open_to(actor).values("pk"))
    shown = visible.select_related("space").order_by("space__slug")
    return members.prefetch_related(places, Prefetch("role_overrides", shown, to_attr="shown_overrides"))


def get_member(*, actor: Actor, organization: Organization, username: str) -> Membership:
    """A service account also answers to its short name, unless a person in the organization has that name."""
    members = list_members(actor=actor, organization=organization)
    try:
        return find(members, "member", user__username=username)
    except NotFound:
        return find(members, "member", user__username=service_username(organization.slug, username))
