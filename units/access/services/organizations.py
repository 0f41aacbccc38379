"""Creating and naming organizations."""

from uuid import UUID

from units.access import audit
from units.access.queries.organizations import creation_refusal
from units.access.queries.roles import require_in_organization
from units.common import clean
from units.common.errors import Forbidden, Invalid
from units.common.records import naming, unique
from units.models import Actor, Membership, Organization, Role
from units.models.user import USERNAME_LENGTH, service_username


def create_organization(*, actor: Actor, slug: str, display_name: str = "") -> Organization:
    """Whoever starts an organization becomes its admin."""
    if refusal := creation_refusal(actor=actor):
        raise Forbidden(refusal)
    organization = Organization(slug=clean.slug(slug), display_name=clean.line(display_name, "DisplayName"))
    with unique(f"An organization named {slug} already exists."):
        organization.save()
        Membership.objects.create(organization=organization, user=actor.person, role=Role.ADMIN)
        audit.record(actor, "organization.create", organization, Slug=slug)
    return organization


def update_organization(
    *, actor: Actor, organization: Organization, slug: str | None = None, display_name: str | None = None
) -> Organization:
    """Change the names that are given. Nothing answers at an old slug."""
    require_in_organization(actor, organization, Role.ADMIN)
    values = naming(slug, display_name, None)
    changed = {name: value for name, value in values.items() if getattr(organization, name) != value}
    if changed:
        with unique(f"An organization named {slug} already exists."):
            Organization.objects.filter(pk=organization.pk).update(**changed)
            if "slug" in changed:
                _rename_service_accounts(organization, str(changed["slug"]))
            audit.record(actor, "organization.update", organization, **audit.changes(organization, changed))
        organization.refresh_from_db(fields=list(changed))
    return organization


def _rename_service_accounts(organization: Organization, slug: str) -> None:
    """Their names start with the slug, and the former one is now free for another organization."""
    for account in organization.service_accounts.all():
        account.username = service_username(slug, account.short_name)
        if len(account.username) > USERNAME_LENGTH:
            raise Invalid(f"That is too long to go before the service account {account.short_name}.", field="Slug")
        account.save(update_fields=["username"])


def lock_organization(organization_id: UUID) -> None:
    """Changes to its members, links and upstreams take turns, as do syncs and promotions. Call it in a transaction."""
    Organization.objects.select_for_update(no_key=True).get(pk=organization_id)
