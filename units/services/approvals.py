"""Approving revisions, and withdrawing approval."""

from django.db import transaction

from units.errors import Forbidden, NotFound
from units.models import Approval, Revision, Role, Unit, User
from units.queries.access import require_in_space
from units.queries.revisions import self_approval_refusal
from units.services import audit, clean


@transaction.atomic
def approve(*, actor: User, revision: Revision, comment: str = "") -> Approval:
    """Approve this very revision, whatever the head is by now. Approving again returns the first approval."""
    _lock(revision)
    require_in_space(actor, revision.unit.space, Role.APPROVER)
    comment = clean.note(comment, "Comment")
    if existing := Approval.objects.filter(revision=revision, user=actor).first():
        return existing
    if refusal := self_approval_refusal(actor=actor, revision=revision):
        raise Forbidden(refusal)
    audit.record(actor, "revision.approve", revision.unit, RevisionNum=revision.number, Comment=comment)
    return revision.approvals.create(user=actor, comment=comment)


@transaction.atomic
def withdraw_approval(*, actor: User, revision: Revision) -> None:
    """Take back the actor's own approval, if there is one. Someone who has lost the approver role still can."""
    _lock(revision)
    own = Approval.objects.filter(revision=revision, user=actor)
    require_in_space(actor, revision.unit.space, Role.VIEWER if own.exists() else Role.APPROVER)
    removed, _ = own.delete()
    if removed:
        audit.record(actor, "revision.withdraw_approval", revision.unit, RevisionNum=revision.number)


def _lock(revision: Revision) -> None:
    """Take turns with edits and other approvals of the unit, and judge by the policy as it is now."""
    if not Unit.objects.live().filter(pk=revision.unit_id).lock():
        raise NotFound("No such unit.")
    revision.unit.space.refresh_from_db(fields=["required_approvals", "allow_self_approval"])
