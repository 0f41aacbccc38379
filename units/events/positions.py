"""The order in which pollers read events: the order in which they became visible.

PostgreSQL can commit a later event first. A number drawn at the insert would let a poller pass over the earlier one for
good, so there an event is numbered only once it is committed.
"""

from typing import Any
from uuid import UUID

from django.db import connection, transaction
from django.db.models import QuerySet

from units.models import Event
from units.models.bulk import update_rows
from units.models.prepared import prepared

LOCK_CLASS = 0x6576  # sets these advisory locks apart from any others


def position_now(organization_id: UUID) -> int | None:
    """SQLite has one writer at a time, so it numbers at once, and a poll never waits for its write lock."""
    return last_position(organization_id) + 1 if connection.vendor == "sqlite" else None


def last_position(organization_id: UUID) -> int:
    return max(_last_numbered(organization_id), default=0)


@prepared
def _last_numbered(organization_id: UUID) -> QuerySet[Event, Any]:
    numbered = Event.objects.filter(organization=organization_id, position__isnull=False)
    return numbered.order_by("-position").values_list("position", flat=True)[:1]


def number_events(organization_id: UUID) -> None:
    """Give each committed event that has no position the next one."""
    waiting = Event.objects.filter(organization=organization_id, position=None)
    if not waiting.exists():
        return
    with transaction.atomic():
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute("SELECT pg_advisory_xact_lock(%s, %s)", [LOCK_CLASS, organization_id.int % 2**31])
        events = list(waiting.order_by("created_at", "pk").only("pk"))
        for position, event in enumerate(events, last_position(organization_id) + 1):
            event.position = position
        update_rows(events, ["position"])
