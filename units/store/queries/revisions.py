"""Reading revisions, and who may approve them."""

from collections.abc import Sequence
from uuid import UUID

from django.db.models import F, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.db.models.lookups import GreaterThan

from units.common.lookup import find
from units.models import Revision, RunKind, Space, Unit, User
from units.policy.queries.gates import approval_count


def list_revisions(*, actor: User, unit: Unit, with_text: bool = False) -> QuerySet[Revision]:
    """Newest first, with authors, approvals and validations. Text and mutations load on first use unless asked for."""
    revisions = (
        unit.revisions.filter(unit__space__in=Space.objects.open_to(actor).values("pk"))
        .select_related("author")
        .prefetch_related("approvals", "validations", "trigger_results")
        .order_by("-number")
    )
    return revisions if with_text else revisions.defer("text", "mutations")


def get_revision(*, actor: User, unit: Unit, number: int) -> Revision:
    return find(list_revisions(actor=actor, unit=unit, with_text=True), "revision", number=number)


def last_approved_number(revision: Revision) -> int:
    """The nearest earlier revision with all the approvals that its space requires (at least one), or 0."""
    number: int = Revision.objects.filter(pk=revision.pk).values_list(_last_approved(), flat=True).get()
    return number


def self_approval_refusal(*, actor: User, revision: Revision) -> str | None:
    """Why approving this revision would be approving the actor's own work, or None if it would not or is allowed."""
    return self_approval_refusals(actor=actor, revisions=[revision]).get(revision.pk)


def self_approval_refusals(*, actor: User, revisions: Sequence[Revision]) -> dict[UUID, str]:
    """The same by revision ID, in one query. Whoever previewed a committed run is an author of what it wrote."""
    rows = own_work_among(Revision.objects.filter(pk__in=[each.pk for each in revisions]), actor)
    return {
        pk: f"You wrote {_which(written, number)}, and space {space} does not allow self-approval."
        for pk, number, space, written in rows.values_list("pk", "number", "unit__space__slug", _last_own(actor))
    }


def own_work_among(revisions: QuerySet[Revision], actor: User) -> QuerySet[Revision]:
    """Those that the actor may not approve, having written a revision since the last approved one."""
    return revisions.filter(GreaterThan(_last_own(actor), _last_approved()), unit__space__allow_self_approval=False)


def _last_own(actor: User) -> Subquery:
    own = Revision.objects.filter(
        Q(author=actor) | Q(run__kind=RunKind.COMMIT, run__origin__actor=actor),
        unit=OuterRef("unit"),
        number__lte=OuterRef("number"),
    )
    return Subquery(own.order_by("-number").values("number")[:1])


def _which(written: int, number: int) -> str:
    return "this revision" if written == number else f"revision {written}, which this one builds on unapproved"


def _last_approved() -> Coalesce:
    earlier = Revision.objects.filter(unit=OuterRef("unit"), number__lt=OuterRef("number"))
    approved = earlier.alias(given=approval_count("pk")).filter(
        Q(given__gt=0), given__gte=F("unit__space__required_approvals")
    )
    return Coalesce(Subquery(approved.order_by("-number").values("number")[:1]), 0)
