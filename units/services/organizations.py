"""Creating and naming organizations."""

from django.db import transaction

from units.models import Membership, Organization, Role, User
from units.queries.access import require_in_organization
from units.services import audit, clean
from units.services.records import unique


def create_organization(*, actor: User, slug: str, display_name: str = "") -> Organization:
    """Any account may start an organization, and becomes its admin."""
    organization = Organization(slug=clean.slug(slug), display_name=clean.line(display_name, "DisplayName"))
    with unique(f"An organization named {slug} already exists."):
        organization.save()
        Membership.objects.create(organization=organization, user=actor, role=Role.ADMIN)
        audit.record(actor, "organization.create", organization, Slug=slug)
    return organization


@transaction.atomic
def update_organization(*, actor: User, organization: Organization, display_name: str) -> Organization:
    require_in_organization(actor, organization, Role.ADMIN)
    organization.display_name = clean.line(display_name, "DisplayName")
    organization.save(update_fields=["display_name"])
    audit.record(actor, "organization.update", organization, DisplayName=display_name)
    return organization
