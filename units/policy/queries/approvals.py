"""The rule that nobody approves their own work, and where a revision stands under it."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.db.models.lookups import Exact, LessThanOrEqual

from units.models import Actor, Approval, Revision, Role, RuleMatch, Space, Unit, User
from units.models.approval import approval_count
from units.policy.queries.gate_rules import with_trigger
from units.store.files.names import PATH_ANNOTATION
from units.store.queries.contributors import contributors, last_approved

READS_APPROVERS = Q(contextual=True, mutating=False)  # the triggers whose results can depend on who approves


def last_approved_number(revision: Revision) -> int:
    number: int = Revision.objects.filter(pk=revision.pk).values_list(last_approved(), flat=True).get()
    return number


def address_of(unit: Unit) -> dict[str, str]:
    """All of a unit's record that can decide where its text goes."""
    names = {"Space": unit.space.slug, "Unit": unit.slug, "Path": unit.annotations.get(PATH_ANNOTATION, "")}
    return {"TargetID": unit.target_id.hex if unit.target_id else "", **names}


def sole_author_refusal(*, actor: Actor, space: Space, found: Collection[int]) -> str | None:
    """Why the actor may not approve a revision whose contributors are `found`; None if they may."""
    if space.allow_self_approval or set(found) != {actor.person.pk}:
        return None
    return f"You wrote this revision, and space {space.slug} does not allow self-approval."


def is_own_work(actor: Actor) -> Q:
    """Selects the revisions of which the actor is the only contributor, as `sole_author_refusal` finds them."""
    alone = [actor.person.pk]
    others = Revision.objects.filter(unit=OuterRef("unit"), number__lt=OuterRef("number")).exclude(contributions=alone)
    last_other = Coalesce(Subquery(others.exclude(contributions=[]).order_by("-number").values("number")[:1]), 0)
    # The first condition is part of the second, and far cheaper to answer.
    reviewed = Q(Exact(last_other, 0)) | Q(LessThanOrEqual(last_other, last_approved()))
    return Q(_adds_only_own(actor), reviewed, unit__space__allow_self_approval=False)


def written_alone(actor: Actor) -> Q:
    """Selects the units whose head `is_own_work` for the plain reason that nobody else ever wrote to them."""
    others = Revision.objects.filter(~_adds_only_own(actor), unit=OuterRef("pk"))
    return Q(space__allow_self_approval=False) & ~Q(Exists(others))


def _adds_only_own(actor: Actor) -> Q:
    return Q(contributions=[actor.person.pk]) | Q(contributions=[], author=actor.person)


def rests_on_untargeted(revision: Revision) -> bool:
    """Whether the revision's gates may be open only by approvals that were given before the unit had a target."""
    if not Approval.objects.filter(revision=revision, untargeted=True).exists():
        return False
    others = Revision.objects.filter(pk=revision.pk).values_list(approval_count("pk", Q(untargeted=False)), flat=True)
    if others.get() < revision.unit.space.required_approvals:
        return True
    matching = RuleMatch.objects.filter(unit=revision.unit_id, number=revision.number, selected=True).exclude(digest="")
    if matching.exists():
        return True
    return Unit.objects.filter(with_trigger(READS_APPROVERS), pk=revision.unit_id).exists()


def contributor_names(revision_ids: Collection[UUID]) -> dict[UUID, list[str]]:
    found = contributors(revision_ids)
    names = dict(User.objects.filter(pk__in=set().union(*found.values())).values_list("pk", "username"))
    return {pk: sorted(names[each] for each in user_ids) for pk, user_ids in found.items()}


class Lapsed(NamedTuple):
    """An approval that does not count."""

    approval: Approval
    reason: str


@dataclass(frozen=True)
class Standing:
    """Who wrote what a revision's review covers, and whose approval it still needs."""

    contributors: list[str]
    refusal: str | None  # why the actor may not approve it
    missing: int  # approvals, at the least
    candidates: list[str]  # the approvers who could still give one
    co_authors: list[str]  # those of them who could approve only the others' parts
    lapsed: list[Lapsed]

    @property
    def stuck(self) -> bool:
        """Whether the space has too few approvers."""
        return len(self.candidates) - bool(self.co_authors) < self.missing


def approvers_of(space: Space) -> QuerySet[User]:
    role = Exists(Space.objects.filter(pk=space.pk).open_to_user(OuterRef(OuterRef("pk")), Role.APPROVER))
    return User.objects.filter(role, memberships__organization=space.organization_id, organization=None).order_by(
        "username"
    )


def standing_of(*, actor: Actor, revision: Revision) -> Standing:
    space, found = revision.unit.space, contributors([revision.pk])[revision.pk]
    counting = list(revision.approvals.all())
    able = approvers_of(space).exclude(pk__in=[each.user_id for each in counting])
    if not space.allow_self_approval and len(found) == 1:
        able = able.exclude(pk__in=found)
    # Once one contributor has approved, the shortfall is counted, and the next counts in full.
    in_full = space.allow_self_approval or any(each.partial for each in counting)
    lapsed = Approval.stored.filter(revision=revision, set_aside=False).exclude(pk__in=[each.pk for each in counting])
    return Standing(
        contributors=sorted(User.objects.filter(pk__in=found).values_list("username", flat=True)),
        refusal=sole_author_refusal(actor=actor, space=space, found=found),
        missing=max(space.required_approvals - len(revision.fully_approved_by), 0),
        candidates=[each.username for each in able],
        co_authors=[] if in_full else [each.username for each in able if each.pk in found],
        lapsed=[
            Lapsed(each, "The destination has moved." if each.elsewhere else "They are no longer an approver here.")
            for each in lapsed.select_related("user")
        ],
    )
