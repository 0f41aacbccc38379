"""Which role an actor holds, and the checks built on that."""

from collections.abc import Sequence
from typing import TypeVar
from uuid import UUID

from django.db.models import F, QuerySet

from units.common.errors import Forbidden, NotFound
from units.models import Actor, Organization, Role, Space, Unit
from units.models.prepared import prepared
from units.models.role import MEMBER_ROLES
from units.models.sql import AmongIds

Held = TypeVar("Held", Organization, Space)


def role_in_organization(*, actor: Actor, organization: Organization) -> Role:
    return _role_among(_held_in_organization(actor, organization.pk))


def role_in_space(*, actor: Actor, space: Space, deleted_too: bool = False) -> Role:
    return _role_among(_held_in_space(actor, space.pk, deleted_too))


def if_held(record: Held, noun: str) -> Held:
    """For a record from `with_role_of`: one in which the actor holds no role is not found."""
    if vars(record)["actor_role"] not in MEMBER_ROLES:
        raise NotFound(f"No such {noun}.")
    return record


def require_in_organization(actor: Actor, organization: Organization, needed: Role) -> None:
    held = role_in_organization(actor=actor, organization=organization)
    if actor.is_confined and held != Role.NONE and not held.covers(needed):
        raise Forbidden(f"This needs the {needed} role in organization {organization}; your token is for some spaces.")
    _require(actor, held, needed, "organization", organization.slug)


def require_in_space(actor: Actor, space: Space, needed: Role, *, deleted_too: bool = False) -> None:
    _require(actor, role_in_space(actor=actor, space=space, deleted_too=deleted_too), needed, "space", space.slug)


def require_of_token(actor: Actor, needed: Role) -> None:
    """For taking back one's own doing, which needs no role today, but a token that could have done it."""
    if actor.token and not actor.token.ceiling.covers(needed):
        raise Forbidden(f"This needs the {needed} role; your token is limited to {actor.token.ceiling}.")


def account_refusal(actor: Actor) -> str:
    """Why the actor may not do what concerns a whole account, such as joining an organization. Empty if they may."""
    if actor.is_service_account:
        return "A service account cannot do this. It has no password, and belongs to one organization."
    return "A scoped token cannot do this. Use the browser, or a token without a scope." if actor.is_scoped else ""


def require_whole_account(actor: Actor) -> None:
    if refusal := account_refusal(actor):
        raise Forbidden(refusal)


def require_reviewer(actor: Actor) -> None:
    """For every verdict: an approval, a request for changes, or the withdrawal of either."""
    if actor.is_service_account:
        raise Forbidden("A service account never approves or requests changes. Ask a person to review this.")


@prepared
def _held_in_organization(actor: Actor, organization_id: UUID) -> QuerySet[Organization, str]:
    organizations = Organization.objects.filter(pk=organization_id).with_role_of(actor)
    return organizations.values_list(F("actor_role"), flat=True)


@prepared
def _held_in_space(actor: Actor, space_id: UUID, deleted_too: bool) -> QuerySet[Space, str]:
    spaces = Space.objects.all() if deleted_too else Space.objects.undeleted()
    return spaces.filter(pk=space_id).with_role_of(actor).values_list(F("actor_role"), flat=True)


def _role_among(found: list[str]) -> Role:
    return Role(found[0] if found and found[0] else Role.NONE)


def _require(actor: Actor, held: Role, needed: Role, noun: str, slug: str) -> None:
    if held == Role.NONE:
        raise NotFound(f"No such {noun}.")
    if not held.covers(needed):
        limit = "your token is limited to" if actor.token and actor.token.role == held else "yours is"
        raise Forbidden(f"This needs the {needed} role in {noun} {slug}; {limit} {held}.")


def closed_to(actor: Actor, units: Sequence[Unit], role: Role) -> list[Unit]:
    """Those of the units in whose spaces the actor lacks the role, right now."""
    closed = {unit.space_id for unit in units}
    closed.difference_update(_open_spaces(actor, closed, role))
    return [unit for unit in units if unit.space_id in closed] if closed else []


@prepared
def _open_spaces(actor: Actor, space_ids: set[UUID], role: Role) -> QuerySet[Space, UUID]:
    return Space.objects.filter(AmongIds("pk", space_ids)).open_to(actor, role).values_list("pk", flat=True)
