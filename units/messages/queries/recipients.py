"""Who may get mail about an event, and how a person's mail has fared."""

from django.db.models import Exists, OuterRef, Q, QuerySet

from units.changesets.queries.standing import parts_in
from units.events.payloads import parts_within
from units.models import (
    ChangeSet,
    Comment,
    Delivery,
    DeliveryStatus,
    Event,
    EventType,
    Release,
    Remark,
    Revision,
    Role,
    User,
)
from units.releases.queries.releases import RELEASE_RUN
from units.store.queries.contributors import contributors


def recipients_of(event: Event) -> QuerySet[User]:
    """It runs in the transaction of the change, so it asks little, and leaves the finer questions to the worker."""
    if (concerned := _concerned(event)) is None:
        return User.objects.none()
    people = User.objects.filter(memberships__organization=event.organization_id, organization=None, is_active=True)
    return people.filter(concerned, wants_mail=True).exclude(email="")


def _concerned(event: Event) -> Q | None:
    details, spaces = event.details, event.spaces
    # People know what they did themselves, but not what a link or a schedule did in their name.
    others = Q() if event.ground else ~Q(pk=event.user_id)
    match event.type:
        case EventType.REVIEW_REQUESTED:
            approving = spaces.open_to_user(OuterRef(OuterRef("pk")), Role.APPROVER)
            return Q(Exists(approving)) & others
        case EventType.CHANGES_REQUESTED:
            return Q(pk__in=_authors(event)) & others
        case EventType.COMMENT_CREATED if details["ThreadID"] != details["CommentID"]:
            comments = Remark.objects.all() if "ChangeSet" in details else Comment.objects.all()
            thread = comments.filter(Q(pk=details["ThreadID"]) | Q(reply_to=details["ThreadID"]))
            return Q(pk__in=thread.values("user")) & others
        case EventType.RUN_FAILED if details["RunKind"] == RELEASE_RUN and not details["DryRun"]:
            return None  # The release has an event of its own.
        case EventType.RUN_FAILED | EventType.RELEASE_FAILED:
            return Q(pk=event.user_id)
        case EventType.RELEASE_DEGRADED:  # Its actor is whoever reported it.
            release = Release.objects.filter(space__in=spaces, number=details["Release"])
            return Q(pk__in=release.values("apply_run__user"))
    return None


def _authors(event: Event) -> set[int]:
    """Whose work a verdict is on, and who opened its change set."""
    if number := event.details.get("ChangeSet"):
        change_set = ChangeSet.objects.get(organization=event.organization_id, number=number)
        parts = parts_in(change_set, event.spaces)
        opener = [change_set.user_id] if change_set.user_id else []
        return {*opener, *(pk for part in parts for pk in part.contributors)}
    [part] = parts_within(event)
    [(slug, number)] = part.units
    revisions = Revision.objects.filter(
        unit__space=part.space_id, unit__slug=slug, unit__deleted_at=None, number=number
    )
    return set().union(*contributors(list(revisions.values_list("pk", flat=True))).values())


def mail_trouble(person: User) -> Delivery | None:
    """The last attempt to mail them, if it went wrong."""
    tried = Delivery.objects.filter(user=person, attempted_at__isnull=False).exclude(status=DeliveryStatus.SKIPPED)
    last = tried.order_by("-attempted_at").first()
    return last if last and last.error else None
