"""Reading revisions."""

from collections.abc import Mapping, Sequence
from operator import attrgetter
from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet
from more_itertools import map_reduce

from units.access.queries.roles import role_in_space
from units.common.errors import NotFound
from units.common.lookup import find_by
from units.models import Actor, Approval, Revision, Role, Space, TriggerResult, Unit, Validation
from units.models.prepared import prepared
from units.models.related import keep_prefetched
from units.models.sql import AmongIds
from units.models.trigger_set import RevisionCheck, TriggerSetEntry, checks_with_entries


def list_revisions(*, actor: Actor, unit: Unit) -> QuerySet[Revision]:
    """Newest first, with authors, approvals and validations. Text and mutations load on first use."""
    revisions = bare_revisions(unit).filter(unit__space__in=Space.objects.open_to(actor).values("pk"))
    return revisions.prefetch_related("approvals", "validations", *checks_with_entries())


def bare_revisions(unit: Unit) -> QuerySet[Revision]:
    """For a unit from `get_unit`. Once read and passed to `complete_revisions`, they are as `list_revisions` gives."""
    return unit.revisions.select_related("author", "change_set").defer("text", "mutations").order_by("-number")


def complete_revisions(revisions: Sequence[Revision]) -> None:
    ids = [revision.pk for revision in revisions]
    keep_approvals(revisions, ids)
    keep_prefetched(revisions, "validations", _validations(ids), by="revision_id")
    keep_prefetched(revisions, "trigger_results", _trigger_results(ids), by="revision_id")
    checks = _checks(ids)
    keep_prefetched(revisions, "checks", checks, by="revision_id")
    entries = map_reduce(_entries(ids) if checks else (), attrgetter("trigger_set_id"))
    for check in checks:
        check.trigger_set.current_entries = entries.get(check.trigger_set_id, [])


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


def revision_ids_at(numbers: Mapping[UUID, int]) -> dict[UUID, UUID]:
    """By unit ID, the ID of the revision with that number. It reads no text, since the query finds other pairs too."""
    near = Revision.objects.filter(AmongIds("unit", numbers), number__in=set(numbers.values()))
    return {unit: pk for pk, unit, number in near.values_list("pk", "unit", "number") if numbers[unit] == number}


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


@prepared
def _validations(revision_ids: list[UUID]) -> QuerySet[Validation]:
    return Validation.objects.filter(AmongIds("revision", revision_ids))


@prepared
def _trigger_results(revision_ids: list[UUID]) -> QuerySet[TriggerResult]:
    return TriggerResult.objects.filter(AmongIds("revision", revision_ids))


@prepared
def _checks(revision_ids: list[UUID]) -> QuerySet[RevisionCheck]:
    return RevisionCheck.objects.filter(AmongIds("revision", revision_ids)).select_related("trigger_set")


@prepared
def _entries(revision_ids: list[UUID]) -> QuerySet[TriggerSetEntry]:
    sets = RevisionCheck.objects.filter(AmongIds("revision", revision_ids)).values("trigger_set")
    return TriggerSetEntry.current.filter(trigger_set__in=sets)
