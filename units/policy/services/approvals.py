"""Reviewing revisions: approving, requesting changes, commenting, and taking a verdict back."""

from collections.abc import Sequence
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from units.access import audit
from units.access.queries.roles import require_in_space
from units.common import clean
from units.common.errors import DomainError, Forbidden, Invalid, NotFound
from units.common.outcomes import BulkOutcome
from units.models import Actor, Approval, AuditEvent, Comment, Revision, Role, Space, Unit
from units.models.bulk import insert_rows
from units.models.comment import OPEN_REQUEST
from units.models.unit import UnitQuerySet
from units.policy.queries.approvals import self_approval_refusals
from units.policy.services.checks import approvals_changed
from units.search.services.bulk import MatchedUnits, Reasons, act_in_chunks

Refusals = dict[UUID, DomainError]  # by revision ID


@transaction.atomic
def approve(*, actor: Actor, revision: Revision, comment: str = "") -> Approval:
    """Approve this very revision, whatever the head is by now. Approving again returns the first approval."""
    _raise_any(approve_all(actor=actor, revisions=[revision], comment=comment))
    return Approval.objects.get(revision=revision, user=actor.person)


def withdraw_approval(*, actor: Actor, revision: Revision) -> None:
    """Take back the actor's own approval, if there is one. Someone who has lost the approver role still can."""
    _raise_any(withdraw_all(actor=actor, revisions=[revision]))


@transaction.atomic
def approve_all(*, actor: Actor, revisions: Sequence[Revision], comment: str = "") -> Refusals:
    """Approve each revision that the actor may, in a fixed number of queries, and say why not the others."""
    refusals = _lock(actor, revisions, Role.APPROVER)
    comment = clean.note(comment, "Comment")
    approved = _approved_ids(actor, revisions)
    wanted = [each for each in revisions if each.pk not in refusals and each.pk not in approved]
    refusals |= {pk: Forbidden(why) for pk, why in self_approval_refusals(actor=actor, revisions=wanted).items()}
    new = [each for each in wanted if each.pk not in refusals]
    insert_rows([Approval(revision=each, user=actor.person, comment=comment) for each in new])
    insert_rows([_event(actor, "approve", each, Comment=comment) for each in new])
    _resolve_requests(actor, new)
    approvals_changed(actor, new)
    return refusals


@transaction.atomic
def withdraw_all(*, actor: Actor, revisions: Sequence[Revision]) -> Refusals:
    refusals = _lock(actor, revisions, Role.APPROVER)
    approved = _approved_ids(actor, revisions)
    refusals = {pk: why for pk, why in refusals.items() if pk not in approved or isinstance(why, NotFound)}
    _remove_approvals(actor, [each for each in revisions if each.pk in approved and each.pk not in refusals])
    return refusals


@transaction.atomic
def request_changes(*, actor: Actor, revision: Revision, comment: str) -> Comment:
    """Gate the revision until the actor approves it or withdraws. This replaces the actor's earlier verdict."""
    _raise_any(_lock(actor, [revision], Role.APPROVER))
    text = _said(comment, "Say what should change.")
    if _approved_ids(actor, [revision]):
        _remove_approvals(actor, [revision])
    _resolve_requests(actor, [revision])
    _event(actor, "request_changes", revision).save()
    return revision.comments.create(user=actor.person, text=text, requests_changes=True)


@transaction.atomic
def withdraw_change_request(*, actor: Actor, revision: Revision) -> None:
    """Take back the actor's own request, if there is one. Someone who has lost the approver role still can."""
    own = revision.comments.filter(OPEN_REQUEST, user=actor.person).exists()
    _raise_any(_lock(actor, [revision], Role.VIEWER if own else Role.APPROVER))
    if _resolve_requests(actor, [revision]):
        _event(actor, "withdraw_change_request", revision).save()


@transaction.atomic
def add_comment(*, actor: Actor, revision: Revision, comment: str) -> Comment:
    require_in_space(actor, revision.unit.space, Role.EDITOR)
    text = _said(comment, "A comment cannot be empty.")
    _event(actor, "comment", revision).save()
    return revision.comments.create(user=actor.person, text=text)


def _lock(actor: Actor, revisions: Sequence[Revision], needed: Role) -> Refusals:
    """Lock the revisions' units. Returns a refusal where the unit is deleted or the actor lacks the role."""
    present = Unit.objects.undeleted().filter(pk__in={each.unit_id for each in revisions}).lock()
    spaces = {each.unit.space_id: each.unit.space for each in revisions}
    permitted = set(Space.objects.filter(pk__in=spaces).open_to(actor, needed).values_list("pk", flat=True))
    barred: dict[UUID, DomainError] = {}
    for space_id in spaces.keys() - permitted:
        try:
            require_in_space(actor, spaces[space_id], needed)
        except DomainError as refusal:
            barred[space_id] = refusal
    refusals = {each.pk: barred[each.unit.space_id] for each in revisions if each.unit.space_id in barred}
    return refusals | {each.pk: NotFound("No such unit.") for each in revisions if each.unit_id not in present}


def _raise_any(refusals: Refusals) -> None:
    for refusal in refusals.values():
        raise refusal


def _said(comment: str, complaint: str) -> str:
    if not clean.note(comment, "Comment").strip():
        raise Invalid(complaint, field="Comment")
    return comment


def _approved_ids(actor: Actor, revisions: Sequence[Revision]) -> set[UUID]:
    return set(Approval.objects.filter(revision__in=revisions, user=actor.person).values_list("revision", flat=True))


def _remove_approvals(actor: Actor, revisions: Sequence[Revision]) -> None:
    Approval.objects.filter(revision__in=revisions, user=actor.person).delete()
    insert_rows([_event(actor, "withdraw_approval", each) for each in revisions])
    approvals_changed(actor, revisions)


def _resolve_requests(actor: Actor, revisions: Sequence[Revision]) -> int:
    return Comment.objects.filter(OPEN_REQUEST, revision__in=revisions, user=actor.person).update(
        resolved_at=timezone.now()
    )


def _event(actor: Actor, verb: str, revision: Revision, **details: object) -> AuditEvent:
    return audit.event(actor, f"revision.{verb}", revision.unit, RevisionNum=revision.number, **details)


def approve_matched(matched: MatchedUnits, *, comment: str = "") -> BulkOutcome:
    """Approve the heads as they were when matched, never a later one."""
    comment = clean.note(comment, "Comment")

    def act(units: UnitQuerySet) -> Reasons:
        heads = Revision.objects.filter(pk__in=[matched.heads[pk] for pk in units.values_list("pk", flat=True)])
        revisions = list(heads.select_related("unit__space").defer("text", "mutations"))
        refusals = approve_all(actor=matched.actor, revisions=revisions, comment=comment)
        return {each.unit_id: str(refusals[each.pk]) for each in revisions if each.pk in refusals}

    return act_in_chunks(matched, Role.APPROVER, act)
