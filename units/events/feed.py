"""Reading events, as far as an actor may see them."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.db.models import Exists, OuterRef, Prefetch, Q, QuerySet

from units.access.queries.roles import role_in_organization
from units.common.errors import Invalid
from units.events.payloads import payload
from units.events.positions import number_events
from units.models import Actor, Event, EventPart, Organization, Role

MOST_DIGITS = 18


def list_feed(*, actor: Actor, organization: Organization, kind: str = "", space: str = "") -> QuerySet[Event]:
    """Oldest first, each with its `visible_parts`. One that concerns no space is for admins and its own actor."""
    number_events(organization.pk)
    spaces = organization.spaces.filter(Q(slug=space) if space else Q()).open_to(actor)
    parts = EventPart.objects.filter(space__in=spaces.values("pk"))
    seen = Q(space__in=spaces.values("pk")) | Q(Exists(parts.filter(event=OuterRef("pk"))))
    if not space:
        nowhere = Q(~Exists(EventPart.objects.filter(event=OuterRef("pk"))), space=None)
        seen |= nowhere & _organization_wide(actor, organization)
    events = Event.objects.filter(seen, Q(type=kind) if kind else Q(), organization=organization, position__gt=0)
    visible = Prefetch("parts", parts.select_related("space"), to_attr="visible_parts")
    return events.select_related("organization", "user", "space").prefetch_related(visible).order_by("position")


def add_data(events: Sequence[Any], base: str) -> Sequence[Any]:
    """Give each of a page of `list_feed` its `data`, with links that start at `base`."""
    for event in events:
        event.data = payload(event, event.own_parts or event.visible_parts, base=base)
    return events


def _organization_wide(actor: Actor, organization: Organization) -> Q:
    role = role_in_organization(actor=actor, organization=organization)
    return Q() if role == Role.ADMIN else Q(pk=None) if role == Role.NONE or actor.is_confined else Q(user=actor.person)


def position_of(organization: Organization, after: str) -> int:
    """`after` is a position or an event's ID. Without either, the start."""
    if not after or (after.isascii() and after.isdecimal() and len(after) <= MOST_DIGITS):
        return int(after or 0)
    try:
        event_id = UUID(after)
    except ValueError:
        raise Invalid("Give an event's Position or its ID.", field="after") from None
    events = Event.objects.filter(organization=organization)
    if position := events.filter(pk=event_id).values_list("position", flat=True).first():
        return position
    # IDs grow with time, so one below all that are kept was pruned, and all that are kept came after it.
    if events.filter(pk__lt=event_id).exists():
        raise Invalid("No event has this ID. Give the Position of the last one that you read.", field="after")
    return 0
