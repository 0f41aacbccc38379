"""Reading invitations: an admin's list, and the one that a visitor holds the secret of."""

from uuid import UUID

from django.db.models import QuerySet

from units.access.queries.roles import require_in_organization
from units.common.errors import Conflict, Invalid
from units.common.lookup import find
from units.models import Actor, Invitation, InvitationStatus, Organization, Role, Token

_ENDINGS = {
    InvitationStatus.ACCEPTED: "has already been used",
    InvitationStatus.REVOKED: "was revoked",
    InvitationStatus.EXPIRED: "has expired",
    InvitationStatus.VOID: "is void, because its maker is no longer an admin",
}


def list_invitations(*, actor: Actor, organization: Organization) -> QuerySet[Invitation]:
    require_in_organization(actor, organization, Role.ADMIN)
    invitations = Invitation.objects.filter(organization=organization)
    return invitations.select_related("maker", "accepted_by").order_by("-created_at", "id")


def get_invitation(*, actor: Actor, organization: Organization, invitation_id: UUID | str) -> Invitation:
    return find(list_invitations(actor=actor, organization=organization), "invitation", pk=invitation_id)


def digest_of_link(link: str) -> str:
    """The stored form of an invitation's link, or of its secret alone."""
    return Token.digest_of(link.strip().rpartition("#")[2])


def get_open_invitation(digest: str) -> Invitation:
    invitation = Invitation.objects.select_related("organization", "maker").filter(digest=digest).first()
    if invitation is None:
        raise Invalid("No invitation has this link. Check that it was copied whole.", field="Link")
    if ending := _ENDINGS.get(invitation.status):
        raise Conflict(f"This invitation {ending}. Ask an admin for a new one.")
    return invitation
