"""Counting approvals, and the rule that nobody approves their own work."""

from collections.abc import Sequence
from uuid import UUID

from django.db.models import Count, F, OuterRef, Q, Subquery
from django.db.models.functions import Coalesce
from django.db.models.lookups import GreaterThan

from units.models import Actor, Approval, Revision
from units.models.run import COMMIT_RUN


def approval_count(revision_field: str) -> Coalesce:
    counts = Approval.objects.filter(revision=OuterRef(revision_field)).order_by().values("revision")
    return Coalesce(Subquery(counts.annotate(n=Count("*")).values("n")), 0)


def last_approved_number(revision: Revision) -> int:
    """The nearest earlier revision with all the approvals that its space requires (at least one), or 0."""
    number: int = Revision.objects.filter(pk=revision.pk).values_list(_last_approved(), flat=True).get()
    return number


def self_approval_refusal(*, actor: Actor, revision: Revision) -> str | None:
    """Why approving this revision would be approving the actor's own work, or None if it would not or is allowed."""
    return self_approval_refusals(actor=actor, revisions=[revision]).get(revision.pk)


def self_approval_refusals(*, actor: Actor, revisions: Sequence[Revision]) -> dict[UUID, str]:
    """The same by revision ID, in one query. Whoever previewed a committed run is an author of what it wrote."""
    rows = Revision.objects.filter(is_own_work(actor), pk__in=[each.pk for each in revisions])
    return {
        pk: f"You wrote {_which(written, number)}, and space {space} does not allow self-approval."
        for pk, number, space, written in rows.values_list("pk", "number", "unit__space__slug", _last_own(actor))
    }


def is_own_work(actor: Actor) -> Q:
    """Selects the revisions that the actor may not approve, having written one since the last that was approved."""
    # The first condition is part of the second, and far cheaper to answer.
    return wrote_it(actor) | Q(GreaterThan(_last_own(actor), _last_approved()), unit__space__allow_self_approval=False)


def wrote_it(actor: Actor, revision: str = "", unit: str = "unit__") -> Q:
    """The plainest case of `is_own_work`. The arguments are the lookups from a row to its revision and its unit."""
    return Q((f"{revision}author", actor.person), (f"{unit}space__allow_self_approval", False))


def _last_own(actor: Actor) -> Coalesce:
    own = Revision.objects.filter(
        Q(author=actor.person) | Q(run__kind=COMMIT_RUN, run__origin__user=actor.person),
        unit=OuterRef("unit"),
        number__lte=OuterRef("number"),
    )
    return Coalesce(Subquery(own.order_by("-number").values("number")[:1]), 0)


def _which(written: int, number: int) -> str:
    return "this revision" if written == number else f"revision {written}, which this one builds on unapproved"


def _last_approved() -> Coalesce:
    earlier = Revision.objects.filter(unit=OuterRef("unit"), number__lt=OuterRef("number"))
    approved = earlier.alias(given=approval_count("pk")).filter(
        Q(given__gt=0), given__gte=F("unit__space__required_approvals")
    )
    return Coalesce(Subquery(approved.order_by("-number").values("number")[:1]), 0)
