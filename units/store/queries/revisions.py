"""Reading revisions."""

from collections.abc import Sequence
from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet

from units.access.queries.roles import role_in_space
from units.common.errors import NotFound
from units.common.lookup import find_by
from units.models import Actor, Approval, Revision, Role, Space, Unit
from units.models.prepared import prepared
from units.models.related import keep_prefetched
from units.models.sql import AmongIds
from units.models.trigger_set import checks_with_entries


def list_revisions(*, actor: Actor, unit: Unit, with_text: bool = False) -> QuerySet[Revision]:
    """Newest first, with authors, approvals and validations. Text and mutations load on first use unless asked for."""
    revisions = (
        unit.revisions.filter(unit__space__in=Space.objects.open_to(actor).values("pk"))
        .select_related("author", "change_set")
        .prefetch_related("approvals", "validations", *checks_with_entries())
        .order_by("-number")
    )
    return revisions if with_text else revisions.defer("text", "mutations")


def get_revision(*, actor: Actor, unit: Unit, number: int) -> Revision:
    if role_in_space(actor=actor, space=unit.space, deleted_too=True) == Role.NONE:
        raise NotFound("No such revision.")
    return revision_of_open_unit(unit=unit, number=number)


def revision_of_open_unit(*, unit: Unit, number: int) -> Revision:
    """As `get_revision`, for a caller that has just had the unit from `get_unit`, which checked the actor's role."""
    revision = find_by(_revision, "revision", unit.pk, number)
    revision.unit = unit
    keep_approvals([revision], [revision.pk] if vars(revision).pop("has_approvals") else [])
    return revision


def has_approvals(revision_field: str) -> Exists:
    """Whether any is stored. That is far cheaper to ask than which of them count."""
    return Exists(Approval.stored.filter(revision=OuterRef(revision_field)))


def keep_approvals(revisions: Sequence[Revision], approved: list[UUID]) -> None:
    """Prefetch the approvals that count. Only the revisions in `approved` can have any."""
    keep_prefetched(revisions, "approvals", _approvals(approved) if approved else (), by="revision_id")


@prepared
def _revision(unit_id: UUID, number: int) -> QuerySet[Revision]:
    revisions = Revision.objects.filter(unit=unit_id, number=number).select_related("author", "change_set")
    return revisions.annotate(has_approvals=has_approvals("pk"))


@prepared
def _approvals(revision_ids: list[UUID]) -> QuerySet[Approval]:
    return Approval.objects.filter(AmongIds("revision", revision_ids))
