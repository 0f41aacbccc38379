"""What an event says to one person, by their rights and the state of things at this moment."""

from typing import NamedTuple

from django.conf import settings
from django.db.models import Q, QuerySet

from units.access.queries.roles import role_in_organization
from units.changesets.queries.remarks import list_remarks
from units.changesets.queries.sets import list_change_sets
from units.changesets.queries.standing import Part, parts_in
from units.common.counting import tally
from units.events.outbox import UNITS_NAMED
from units.events.payloads import parts_within, payload
from units.models import Actor, ChangeSet, Event, EventPart, EventType, Role, Space, Unit
from units.policy.queries.reviews import ReviewState, list_reviews


class Notice(NamedTuple):
    """`sentence` may hold users' words."""

    organization: str
    sentence: str
    url: str


def notice_of(event: Event, reader: Actor) -> Notice | None:
    """None if the reader may not see it, or it no longer concerns them."""
    if role_in_organization(actor=reader, organization=event.organization) == Role.NONE:
        return None
    is_review = event.type == EventType.REVIEW_REQUESTED
    parts = parts_within(event, Space.objects.undeleted().open_to(reader, Role.APPROVER if is_review else Role.VIEWER))
    if not parts and event.spaces.exists():
        return None
    if "ChangeSet" in event.details:
        sets = list_change_sets(actor=reader, organization=event.organization)
        if (change_set := sets.filter(number=event.details["ChangeSet"]).first()) is None:
            return None
        if is_review:
            return _review_of_set(change_set, parts, reader)
        remarks = list_remarks(actor=reader, change_set=change_set)
        if "CommentID" in event.details and not remarks.filter(pk=event.details["CommentID"], deleted=False).exists():
            return None
    elif is_review:
        return _review_of_units(event, parts, reader)
    data = payload(event, parts)
    return Notice(data["Organization"], data["Summary"], data["URL"])


def _review_of_set(change_set: ChangeSet, parts: list[EventPart], reader: Actor) -> Notice | None:
    spaces = list(change_set.spaces.filter(pk__in=[part.space_id for part in parts]))
    if not (change_set.is_open and any(_waits_for(part, reader) for part in parts_in(change_set, spaces))):
        return None
    sentence = f"Change set {change_set.number} ({change_set.title}) waits for your approval"
    return _notice(change_set.organization.slug, sentence, f"change-sets/{change_set.number}")


def _waits_for(part: Part, reader: Actor) -> bool:
    if part.refusal(reader) or any(each.user_id == reader.user_id for each in (*part.approvals, *part.requests)):
        return False
    return part.missing > 0 or any(reader.person.username in need.candidates for need in part.needs)


def _review_of_units(event: Event, parts: list[EventPart], reader: Actor) -> Notice | None:
    """It names today's heads, so a unit that was saved five times is told of once."""
    reviews = list_reviews(actor=reader, organization=event.organization).filter(Q(review_state=ReviewState.YOURS))
    waiting = _about(reviews, event, parts)
    first = list(waiting.order_by().values_list("space__slug", "slug", "head_number")[:2])
    if len(first) > 1:
        return _notice(event.organization.slug, f"{tally(waiting)} units wait for your approval", "reviews")
    if not first:
        return None
    [(space, unit, number)] = first
    sentence = f"Revision {number} of {space}/{unit} waits for your approval"
    return _notice(event.organization.slug, sentence, f"spaces/{space}/units/{unit}/revisions/{number}")


def _about(units: QuerySet[Unit], event: Event, parts: list[EventPart]) -> QuerySet[Unit]:
    """An event names only its first few units. More are found by their run, or else taken to be their spaces' all."""
    if sum(part.unit_count for part in parts) <= UNITS_NAMED:
        named = (Q(space=part.space_id, slug__in=[slug for slug, _ in part.units]) for part in parts)
        return units.filter(Q(*named, _connector=Q.OR))
    units = units.filter(space__in=[part.space_id for part in parts])
    if run_id := event.details.get("RunID"):
        return units.filter(pk__in=Unit.objects.filter(revisions__run=run_id).values("pk"))
    return units


def _notice(organization: str, sentence: str, path: str) -> Notice:
    return Notice(organization, sentence, f"{settings.HEDGEROW_LINK_BASE}/orgs/{organization}/{path}")
