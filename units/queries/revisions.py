"""Reading revisions, and who may approve them."""

from django.db.models import Count, QuerySet

from units.models import Revision, Space, Unit, User
from units.queries.lookup import find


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
    enough = max(1, revision.unit.space.required_approvals)
    earlier = Revision.objects.filter(unit=revision.unit_id, number__lt=revision.number).values("number")
    approved = earlier.annotate(n=Count("approvals")).filter(n__gte=enough).order_by("-number")
    return approved.values_list("number", flat=True).first() or 0


def self_approval_refusal(*, actor: User, revision: Revision) -> str | None:
    """Why approving this revision would be approving the actor's own work, or None if it would not or is allowed."""
    space = revision.unit.space
    if space.allow_self_approval:
        return None
    own = Revision.objects.filter(
        unit=revision.unit_id, author=actor, number__gt=last_approved_number(revision), number__lte=revision.number
    )
    number = own.order_by("-number").values_list("number", flat=True).first()
    if number is None:
        return None
    which = "this revision" if number == revision.number else f"revision {number}, which this one builds on unapproved"
    return f"You wrote {which}, and space {space.slug} does not allow self-approval."
