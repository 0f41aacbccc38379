"""Writing the audit log. Callers are inside the transaction of the deed. Details take their REST names."""

from units.models import AuditEvent, Organization, Space, Unit, User


def event(actor: User | None, action: str, subject: Organization | Space | Unit, **details: object) -> AuditEvent:
    """An unsaved event, for writing in bulk."""
    row = AuditEvent(actor=actor, action=action, details=details)
    if isinstance(subject, Unit):
        row.unit_id, subject = subject.pk, subject.space
    if isinstance(subject, Space):
        row.space_id, row.organization_id = subject.pk, subject.organization_id
    else:
        row.organization_id = subject.pk
    return row


def record(actor: User | None, action: str, subject: Organization | Space | Unit, **details: object) -> None:
    event(actor, action, subject, **details).save()
