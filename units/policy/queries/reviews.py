"""What waits for review, what it is compared with, and what changed in it."""

from dataclasses import dataclass

from django.db.models import Case, Exists, IntegerChoices, OuterRef, Q, QuerySet, When
from django.db.models.functions import Least
from django.db.models.lookups import Exact

from functions.errors import EngineError
from functions.model.config import Config
from functions.mutations.keyed import FieldChange
from functions.mutations.rewrites import compare
from functions.text.encoding import encode
from functions.toolchains.table import parse_config
from units.common.counting import MOST_COUNTED, Tally, pinned_if_few, some_ids, tally
from units.common.errors import Conflict
from units.models import Actor, Approval, Comment, Organization, Revision, Space, Unit
from units.models.comment import OPEN_REQUEST, concerning
from units.models.sql import AmongIds
from units.policy.queries.approvals import is_own_work, last_approved_number, written_alone
from units.policy.queries.gate_rules import APPROVALS, CHANGES_REQUESTED, awaits_group, gate_closed, lacks_approval
from units.policy.queries.held_heads import ways_to_await_review
from units.policy.queries.rules import needs_of
from units.store.queries.units import list_units

OLDEST_FIRST = ("updated_at", "id")
INBOX_ORDER = ("turn", *OLDEST_FIRST)
EARLIER_COMMENTS = 30


class ReviewState(IntegerChoices):
    """Whether a review waits for the actor, or else why not."""

    YOURS = 0, "WaitingForYou"
    REQUESTED_CHANGES = 1, "YouRequestedChanges"
    OWN_WORK = 2, "YourOwnWork"
    APPROVED = 3, "YouApproved"
    OTHERS = 4, "WaitingForOthers"


@dataclass(frozen=True)
class ReviewFilter:
    """A blank part holds for every review."""

    space: str = ""
    author: str = ""
    text: str = ""  # in the unit's slug or the head's description

    def __bool__(self) -> bool:
        return bool(self.space or self.author or self.text)

    @property
    def condition(self) -> Q:
        mentions = Q(slug__icontains=self.text) | Q(head_revision__description__icontains=self.text)
        parts = [
            (self.space, Q(space__slug=self.space)),
            (self.author, Q(head_revision__author__username__iexact=self.author)),
            (self.text, mentions),
        ]
        return Q(*(condition for given, condition in parts if given))


def list_reviews(*, actor: Actor, organization: Organization, only: ReviewFilter | None = None) -> QuerySet[Unit]:
    """The units whose head lacks approvals or has changes requested, with `review_state`; the actor's first."""
    units = list_units(actor=actor, organization=organization, by_time=True).filter(only.condition if only else Q())
    waiting, review_state = pinned_if_few(units, _waits(), ways_to_await_review(organization)), _review_state(actor)
    return waiting.annotate(review_state=review_state, turn=Least(review_state, 1)).order_by(*INBOX_ORDER)


def count_reviews(*, actor: Actor, organization: Organization) -> Tally:
    """Of the heads in `list_reviews`, those that wait for the actor."""
    spaces = organization.spaces.undeleted().reviewed_by(actor)
    units = Unit.objects.filter(space__in=spaces.values("pk"), deleted_at=None)
    if not (ids := some_ids(units, ways_to_await_review(organization))):
        return Tally(0)
    if len(ids) <= MOST_COUNTED:
        units, state = units.among(ids), _review_state(actor)
    else:
        # All may be the actor's own. Only in a CASE is the database sure to ask that first, which costs far less.
        own = When(written_alone(actor), then=ReviewState.OWN_WORK)
        state = _review_state(actor, own, When(~_waits(), then=ReviewState.OTHERS))
    return tally(units.filter(Exact(state, ReviewState.YOURS)))


def _waits() -> Q:
    return lacks_approval() | gate_closed(CHANGES_REQUESTED)


def _review_state(actor: Actor, *first: When) -> Case:
    head = OuterRef("head_revision")
    return Case(
        *first,
        When(~Q(space__in=Space.objects.reviewed_by(actor).values("pk")), then=ReviewState.OTHERS),
        When(Exists(Revision.objects.filter(is_own_work(actor), pk=head)), then=ReviewState.OWN_WORK),
        When(Exists(Approval.objects.filter(revision=head, user=actor.person)), then=ReviewState.APPROVED),
        When(
            Exists(Comment.objects.filter(OPEN_REQUEST, concerning("exact", head), user=actor.person)),
            then=ReviewState.REQUESTED_CHANGES,
        ),
        When(awaits_group(Q(group__members__membership__user=actor.person)), then=ReviewState.YOURS),
        When(~gate_closed(APPROVALS), then=ReviewState.OTHERS),
        default=ReviewState.YOURS,
    )


def first_reviews(reviews: QuerySet[Unit], count: int) -> QuerySet[Unit]:
    """Narrow the list to its first rows, found by index. Sorting it whole would work out every unit's state."""
    ids, mine = reviews.order_by(*OLDEST_FIRST).values_list("pk", flat=True), Q(review_state=ReviewState.YOURS)
    found = list(ids.filter(mine)[:count])
    found += ids.exclude(mine)[: count - len(found)]
    return reviews.filter(AmongIds("pk", found))


def next_review(*, actor: Actor, organization: Organization, after: Revision, only: ReviewFilter) -> Unit | None:
    """The next other unit that waits for the actor. It wraps around, so that skipped ones come up again."""
    reviews = list_reviews(actor=actor, organization=organization, only=only)
    mine = reviews.filter(Q(review_state=ReviewState.YOURS)).exclude(head_revision=after).order_by(*OLDEST_FIRST)
    since, tied = after.unit.updated_at, Q(updated_at=after.unit.updated_at, id__gt=after.unit_id)
    return mine.filter(Q(updated_at__gt=since) | tied, updated_at__gte=since).first() or mine.first()


def comments_on(revision: Revision) -> QuerySet[Comment]:
    """Oldest first, with the requests that were carried to it."""
    return _comments().filter(concerning("exact", revision))


def earlier_comments(revision: Revision) -> list[Comment]:
    """The latest comments on earlier revisions, oldest first, but for requests that were carried to this one."""
    earlier = _comments().filter(revision__unit=revision.unit_id, revision__number__lt=revision.number)
    return list(earlier.exclude(carried_to=revision).order_by("-id")[:EARLIER_COMMENTS])[::-1]


def _comments() -> QuerySet[Comment]:
    large = [f"{end}__{column}" for end in ("revision", "carried_to") for column in ("text", "mutations")]
    return Comment.objects.select_related("user", "revision", "carried_to").defer(*large)


@dataclass(frozen=True)
class Bases:
    """The numbers of the revisions that one can be compared with; 0 where there is none."""

    usual: int
    approved: int
    live: int
    previous: int


def bases_of(revision: Revision) -> Bases:
    unit, approved, previous = revision.unit, last_approved_number(revision), revision.number - 1
    live = 0 if unit.live_revision_number == revision.number else unit.live_revision_number
    accepted = max(approved, live if live < revision.number else 0)
    # Where approvals are required and none was ever given, the whole text is under review.
    usual = accepted if accepted or unit.space.required_approvals else previous
    # A group answers for all that has changed since its rule was last passed.
    usual = min([usual, *(need.since for need in needs_of([revision.pk])[revision.pk] if not need.pending)])
    return Bases(usual, approved, live, previous)


@dataclass(frozen=True)
class FieldSummary:
    changes: list[FieldChange]
    only_formatting: bool  # the texts differ, and it is proved that no reader sees it
    unlisted: bool  # a reader may see a change that `changes` does not show


@dataclass(frozen=True)
class Version:
    """A text to compare: a revision's, or one that a change set proposes."""

    name: str
    toolchain: str
    text: str
    encoding: str = "utf-8"

    @classmethod
    def of(cls, revision: Revision) -> "Version":
        return cls(f"Revision {revision.number}", revision.unit.toolchain, revision.text, revision.encoding)


def summarize(old: Revision | None, new: Revision) -> FieldSummary:
    return summarize_versions(Version.of(old) if old else None, Version.of(new))


def summarize_versions(old: Version | None, new: Version) -> FieldSummary:
    found = compare(_parsed(old) if old else None, _parsed(new))
    unlisted = found.unlisted or (old is not None and _encoded_otherwise(old, new))
    differs = new.text != (old.text if old else "")
    return FieldSummary(found.changes, differs and not (found.changes or unlisted), unlisted)


def _encoded_otherwise(old: Version, new: Version) -> bool:
    """Whether a reader that expects the old encoding would misread the new file."""
    if old.encoding == new.encoding:
        return False
    return new.text.encode(old.encoding, "replace") != encode(new.text, new.encoding)


def _parsed(version: Version) -> Config:
    try:
        return parse_config(version.toolchain, version.text)
    except EngineError as error:
        raise Conflict(f"{version.name} cannot be compared by field: {error}") from error
