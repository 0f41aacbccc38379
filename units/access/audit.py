"""Writing the audit log. Callers are inside the transaction of the deed. Details take their REST names."""

from collections.abc import Mapping

from units.access.queries.organizations import list_organizations
from units.models import Actor, AuditEvent, Organization, Space, Target, Unit
from units.models.bulk import new_row


def event(actor: Actor, action: str, subject: Organization | Space | Unit, **details: object) -> AuditEvent:
    """An unsaved event, for writing in bulk."""
    place = {}
    if isinstance(subject, Unit):
        place["unit_id"], subject = subject.pk, subject.space
    if isinstance(subject, Space):
        place["space_id"], place["organization_id"] = subject.pk, subject.organization_id
    else:
        place["organization_id"] = subject.pk
    return new_row(AuditEvent, **actor.as_fields(), **place, action=action, details=details)


def record(actor: Actor, action: str, subject: Organization | Space | Unit, **details: object) -> None:
    event(actor, action, subject, **details).save()


def record_everywhere(actor: Actor, action: str, **details: object) -> None:
    """Log a change of credentials in each of the account's organizations, since they give access to all."""
    for organization in list_organizations(actor=Actor(actor.user)):
        record(actor, action, organization, **details)


def changes(before: object, values: Mapping[str, object]) -> dict[str, object]:
    """The details of an update: each field's new value, beside the one that it has in `before`."""
    return {
        name.title().replace("_", ""): {"From": _plain(getattr(before, name)), "To": _plain(to)}
        for name, to in values.items()
    }


def _plain(value: object) -> object:
    return value.slug if isinstance(value, Target) else value
