"""Reviewing revisions: approving, requesting changes, commenting, and taking a verdict back."""

from collections.abc import Sequence
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from functions.text.diff import split_lines
from units.access import audit
from units.access.queries.roles import require_in_space, require_of_token, require_reviewer
from units.common import clean
from units.common.errors import Conflict, DomainError, Forbidden, Invalid, NotFound
from units.common.outcomes import BulkOutcome
from units.models import Actor, Approval, AuditEvent, Comment, EventType, Revision, Role, Space, Unit
from units.models.bulk import insert_rows
from units.models.comment import OPEN_REQUEST, concerning
from units.models.unit import UnitQuerySet
from units.policy.queries.approvals import address_of, sole_author_refusal
from units.policy.services.news import announce, announce_request_for_changes, request_review_again
from units.policy.services.reassessment import reassess
from units.search.services.bulk import MatchedUnits, Reasons, act_in_chunks
from units.store.queries.contributors import contributors

Refusals = dict[UUID, DomainError]  # by revision ID


@transaction.atomic
def approve(*, actor: Actor, revision: Revision, comment: str = "") -> Approval:
    """Approve this very revision, whatever the head is by now. Approving again returns the first approval."""
    _raise_any(approve_all(actor=actor, revisions=[revision], comment=comment))
    return Approval.stored.get(revision=revision, user=actor.person)


@transaction.atomic
def withdraw_approval(*, actor: Actor, revision: Revision, undo: bool = False) -> None:
    """Take back the actor's own approval, if there is one. Someone who has lost the approver role still can.

    With `undo`, the request for changes that the approval resolved is open again.
    """
    given = _own(actor, [revision]).filter(set_aside=False).first()
    _raise_any(withdraw_all(actor=actor, revisions=[revision]))
    if undo and given and not _open_requests(actor, [revision]).exists():
        resolved = Comment.objects.filter(
            concerning("exact", revision), user=actor.person, resolved_at=given.created_at
        )
        if resolved.update(resolved_at=None):
            _event(actor, "request_changes", revision).save()


@transaction.atomic
def approve_all(*, actor: Actor, revisions: Sequence[Revision], comment: str = "") -> Refusals:
    """Approve each revision that the actor may, in a fixed number of queries, and say why not the others."""
    refusals = _lock(actor, revisions, Role.APPROVER)
    comment = clean.note(comment, "Comment")
    approved = set(
        Approval.objects.filter(revision__in=revisions, user=actor.person).values_list("revision", flat=True)
    )
    wanted = [each for each in revisions if each.pk not in refusals and each.pk not in approved]
    found = contributors([each.pk for each in wanted])
    # Read under the lock, so that a rename comes wholly before the approval or else voids it.
    units = Unit.objects.among({each.unit_id for each in wanted}).select_related("space").in_bulk()
    for each in wanted:
        unit = units[each.unit_id]
        if why := sole_author_refusal(actor=actor, space=unit.space, found=found[each.pk]):
            refusals[each.pk] = Forbidden(why)
        elif address_of(unit) != address_of(each.unit):
            refusals[each.pk] = Conflict(f"The name, path or target of {each.unit.slug} has just changed. Look again.")
    new, now = [each for each in wanted if each.pk not in refusals], timezone.now()
    _own(actor, new).delete()  # those that were set aside, or given for another destination
    insert_rows(
        [
            Approval(
                revision=each,
                user=actor.person,
                comment=comment,
                created_at=now,
                by_contributor=actor.person.pk in found[each.pk],
                address=address_of(each.unit),
                untargeted=each.unit.target_id is None,
            )
            for each in new
        ]
    )
    insert_rows([_event(actor, "approve", each, Comment=comment) for each in new])
    _open_requests(actor, new).update(resolved_at=now)
    reassess(actor, [each.pk for each in new])
    announce(actor, EventType.REVISION_APPROVED, new)
    return refusals


@transaction.atomic
def withdraw_all(*, actor: Actor, revisions: Sequence[Revision]) -> Refusals:
    require_of_token(actor, Role.APPROVER)
    refusals = _lock(actor, revisions, Role.APPROVER)
    approved = set(_own(actor, revisions).filter(set_aside=False).values_list("revision", flat=True))
    refusals = {pk: why for pk, why in refusals.items() if pk not in approved or isinstance(why, NotFound)}
    withdrawn = [each for each in revisions if each.pk in approved and each.pk not in refusals]
    _own(actor, withdrawn).delete()
    _record(actor, "withdraw_approval", withdrawn)
    request_review_again(actor, [each.pk for each in withdrawn])
    return refusals


@transaction.atomic
def request_changes(*, actor: Actor, revision: Revision, comment: str) -> Comment:
    """Gate the revision until the actor approves it or withdraws. This replaces the actor's earlier verdict.

    If it was replaced before it went live, the objection is to work that the head builds on, and gates that too.
    """
    _raise_any(_lock(actor, [revision], Role.APPROVER))
    text = clean.comment(comment, "Say what should change.")
    if _own(actor, [revision]).filter(set_aside=False).update(set_aside=True):
        _record(actor, "withdraw_approval", [revision])
    _open_requests(actor, [revision]).update(resolved_at=timezone.now())
    _event(actor, "request_changes", revision).save()
    announce_request_for_changes(actor, revision)
    unit = Unit.objects.get(pk=revision.unit_id)
    replaced = unit.live_revision_number < revision.number < unit.head_number
    carried = replaced and not Approval.objects.filter(revision=unit.head_revision_id, user=actor.person).exists()
    return revision.comments.create(
        user=actor.person, text=text, requests_changes=True, carried_to_id=unit.head_revision_id if carried else None
    )


@transaction.atomic
def withdraw_change_request(*, actor: Actor, revision: Revision, undo: bool = False) -> None:
    """Take back the actor's own request, if there is one. Someone who has lost the approver role still can.

    With `undo`, the approval that the request took the place of counts again.
    """
    require_of_token(actor, Role.APPROVER)
    own = _open_requests(actor, [revision])
    _raise_any(_lock(actor, [revision], Role.VIEWER if own.exists() else Role.APPROVER))
    if own.update(resolved_at=timezone.now()):
        _event(actor, "withdraw_change_request", revision).save()
        set_aside = _own(actor, [revision]).filter(set_aside=True)
        if not undo:
            set_aside.delete()
        elif set_aside.update(set_aside=False):
            _record(actor, "approve", [revision])
            announce(actor, EventType.REVISION_APPROVED, [revision])


@transaction.atomic
def add_comment(
    *, actor: Actor, revision: Revision, comment: str, line: int | None = None, reply_to: int | None = None
) -> Comment:
    """A comment on a line starts a thread. A reply joins the thread of the comment that it names."""
    require_in_space(actor, revision.unit.space, Role.EDITOR)
    text = clean.comment(comment)
    if reply_to is not None:
        earlier = revision.comments.filter(pk=reply_to).first()
        if earlier is None or earlier.line is None:
            raise Invalid(f"Revision {revision.number} has no comment {reply_to} on a line.", field="ReplyTo")
        line, reply_to = earlier.line, earlier.reply_to_id or earlier.pk
    elif line is not None and not 1 <= line <= len(split_lines(revision.text)):
        raise Invalid(f"Revision {revision.number} has no line {line}.", field="Line")
    _event(actor, "comment", revision).save()
    made = revision.comments.create(user=actor.person, text=text, line=line, reply_to_id=reply_to)
    announce(actor, EventType.COMMENT_CREATED, [revision], CommentID=made.pk, ThreadID=reply_to or made.pk)
    return made


@transaction.atomic
def resolve_thread(*, actor: Actor, revision: Revision, comment_id: int, resolved: bool) -> Comment:
    """Resolve or reopen the thread that this comment starts. A thread is no gate, so any editor may."""
    require_in_space(actor, revision.unit.space, Role.EDITOR)
    first = revision.comments.filter(pk=comment_id, line__isnull=False, reply_to=None).first()
    if first is None:
        raise NotFound("No thread starts with that comment.")
    if resolved != bool(first.resolved_at):
        first.resolved_at = timezone.now() if resolved else None
        first.save(update_fields=["resolved_at"])
        _event(actor, "resolve_thread" if resolved else "reopen_thread", revision).save()
    return first


def _lock(actor: Actor, revisions: Sequence[Revision], needed: Role) -> Refusals:
    """Lock the revisions' units. Returns a refusal where the unit is deleted or the actor lacks the role."""
    require_reviewer(actor)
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


def _own(actor: Actor, revisions: Sequence[Revision]) -> QuerySet[Approval]:
    return Approval.stored.filter(revision__in=revisions, user=actor.person)


def _open_requests(actor: Actor, revisions: Sequence[Revision]) -> QuerySet[Comment]:
    return Comment.objects.filter(OPEN_REQUEST, concerning("in", revisions), user=actor.person)


def _record(actor: Actor, verb: str, revisions: Sequence[Revision]) -> None:
    """Audit that the actor's approvals of these have stopped or begun to count, and see to what follows."""
    insert_rows([_event(actor, verb, each) for each in revisions])
    reassess(actor, [each.pk for each in revisions])


def _event(actor: Actor, verb: str, revision: Revision, **details: object) -> AuditEvent:
    return audit.event(actor, f"revision.{verb}", revision.unit, RevisionNum=revision.number, **details)


def approve_matched(matched: MatchedUnits, *, comment: str = "") -> BulkOutcome:
    """Approve the heads as they were when matched, never a later one."""
    require_reviewer(matched.actor)
    comment = clean.note(comment, "Comment")

    def act(units: UnitQuerySet) -> Reasons:
        heads = Revision.objects.filter(pk__in=[matched.heads[pk] for pk in units.values_list("pk", flat=True)])
        revisions = list(heads.select_related("unit__space").defer("text", "mutations"))
        refusals = approve_all(actor=matched.actor, revisions=revisions, comment=comment)
        return {each.unit_id: str(refusals[each.pk]) for each in revisions if each.pk in refusals}

    return act_in_chunks(matched, Role.APPROVER, act)
