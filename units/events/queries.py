"""Reading the audit log."""

from datetime import datetime

from django.db.models import Q, QuerySet

from units.access.queries.roles import role_in_organization
from units.common.lookup import find
from units.models import AuditEvent, Organization, Role, Space, User


def list_events(*, actor: User, organization: Organization) -> QuerySet[AuditEvent]:
    """Newest first. Admins see all; other members see their spaces' events and their own organization-wide ones."""
    events = AuditEvent.objects.filter(organization=organization)
    role = role_in_organization(actor=actor, organization=organization)
    if role == Role.NONE:
        events = events.none()
    elif role != Role.ADMIN:
        events = events.filter(Q(space__in=Space.objects.open_to(actor).values("pk")) | Q(space=None, actor=actor))
    return events.select_related("actor", "space", "unit").order_by("-id")


def narrow_events(
    events: QuerySet[AuditEvent],
    *,
    actor: str = "",
    action: str = "",
    space: str = "",
    unit: str = "",
    since: datetime | None = None,
    until: datetime | None = None,
) -> QuerySet[AuditEvent]:
    """Those that match all that is given. `action` may be only its part before the dot; `until` is exclusive."""
    conditions = {
        "actor__username": actor,
        "space__slug": space,
        "unit__slug": unit,
        "created_at__gte": since,
        "created_at__lt": until,
    }
    if action:
        events = events.filter(Q(action=action.lower()) | Q(action__startswith=f"{action.lower()}."))
    return events.filter(**{lookup: value for lookup, value in conditions.items() if value})


def get_event(*, actor: User, organization: Organization, event_id: int) -> AuditEvent:
    return find(list_events(actor=actor, organization=organization), "audit event", pk=event_id)
