"""Memberships and per-space role overrides."""

from django.db import transaction
from django.utils import timezone

from units.access import audit
from units.access.queries.roles import require_in_organization, require_in_space
from units.access.services.accounts import account_named, set_password
from units.access.services.organizations import lock_organization
from units.common import clean
from units.common.errors import Conflict, Invalid, NotFound
from units.common.records import unique
from units.models import (
    Actor,
    Ground,
    Invitation,
    InvitationStatus,
    Membership,
    Organization,
    Role,
    Space,
    SpaceRole,
    User,
)
from units.models.role import MEMBER_ROLES


def add_member(
    *, actor: Actor, organization: Organization, username: str, role: str, password: str | None = None
) -> Membership:
    """Add an account to the organization. `password` is for a new account; an existing one keeps its own."""
    require_in_organization(actor, organization, Role.ADMIN)
    role = clean.role(role, MEMBER_ROLES)
    user = account_named(username)
    if user.pk is None:
        if not password:
            raise Invalid(f"There is no account named {username}. Give a password to create it.", field="Password")
        set_password(user, password)
    with unique(f"{username} is already a member of {organization.slug}."):
        if user.pk is None:
            user.save()
        membership = Membership.objects.create(organization=organization, user=user, role=role)
        audit.record(actor, "member.add", organization, Username=user.username, Role=role)
    return membership


@transaction.atomic
def change_role(*, actor: Actor, membership: Membership, role: str) -> Membership:
    _lock(membership)
    require_in_organization(actor, membership.organization, Role.ADMIN)
    _set_role(actor, membership, clean.role(role, MEMBER_ROLES))
    return membership


@transaction.atomic
def remove_member(*, actor: Actor, membership: Membership) -> None:
    """Admins can remove anyone, and anyone can leave."""
    _lock(membership)
    require_in_organization(
        actor, membership.organization, Role.VIEWER if membership.user == actor.user else Role.ADMIN
    )
    _keep_an_admin(membership)
    _void_invitations(membership)
    audit.record(actor, "member.remove", membership.organization, Username=membership.user.username)
    membership.delete()


@transaction.atomic
def set_space_role(*, actor: Actor, space: Space, membership: Membership, role: str) -> SpaceRole:
    """Override a member's role in one space; `none` hides the space from them."""
    _require_override_rights(actor, space, membership)
    role = clean.role(role, list(Role))
    override, _ = SpaceRole.objects.update_or_create(space=space, membership=membership, defaults={"role": role})
    audit.record(actor, "space.set_role", space, Username=membership.user.username, Role=role)
    return override


@transaction.atomic
def clear_space_role(*, actor: Actor, space: Space, membership: Membership) -> None:
    _require_override_rights(actor, space, membership)
    removed, _ = SpaceRole.objects.filter(space=space, membership=membership).delete()
    if removed:
        audit.record(actor, "space.clear_role", space, Username=membership.user.username)


@transaction.atomic
def bootstrap_user(*, username: str, org_slug: str, role: str, password: str | None = None) -> User:
    """For server commands, which need no role: make the account, organization and role exist.

    A password, if given, replaces the account's own. A new account without one can only use tokens.
    """
    role = clean.role(role, MEMBER_ROLES)
    command, user = Actor(ground=Ground.COMMAND), account_named(username)
    if password:
        set_password(user, password)
    user.save()
    organization, created = Organization.objects.get_or_create(slug=clean.slug(org_slug))
    if created:
        audit.record(command, "organization.create", organization, Slug=org_slug)
    membership, created = Membership.objects.get_or_create(
        organization=organization, user=user, defaults={"role": role}
    )
    if created:
        audit.record(command, "member.add", organization, Username=user.username, Role=role)
    else:
        _lock(membership)
        _set_role(command, membership, role)
    return user


def _lock(membership: Membership) -> None:
    """Take turns within an organization, so that two admins cannot each demote the other."""
    lock_organization(membership.organization_id)
    try:
        membership.refresh_from_db(fields=["role"])
    except Membership.DoesNotExist as error:
        raise NotFound("No such member.") from error


def _set_role(actor: Actor, membership: Membership, role: Role) -> None:
    if role == membership.role:
        return
    _keep_an_admin(membership)
    _void_invitations(membership)
    change = {"From": membership.role, "To": role}
    membership.role = role
    membership.save(update_fields=["role"])
    audit.record(actor, "member.update", membership.organization, Username=membership.user.username, Role=change)


def _keep_an_admin(leaving: Membership) -> None:
    admins = leaving.organization.memberships.filter(role=Role.ADMIN, user__is_active=True)
    if leaving.role == Role.ADMIN and not admins.exclude(pk=leaving.pk).exists():
        raise Conflict(f"{leaving.user} is the last admin of {leaving.organization}. Make someone else an admin first.")


def _void_invitations(leaving: Membership) -> None:
    """Void the open invitations that this member made. They stay void if the member becomes an admin again."""
    made = Invitation.objects.filter(organization=leaving.organization, maker=leaving.user)
    made.filter(outcome="", expires_at__gt=timezone.now()).update(outcome=InvitationStatus.VOID)


def _require_override_rights(actor: Actor, space: Space, membership: Membership) -> None:
    require_in_space(actor, space, Role.ADMIN)
    if membership.organization_id != space.organization_id:
        raise NotFound("No such member.")
    _lock(membership)
