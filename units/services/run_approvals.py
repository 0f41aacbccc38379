"""Approving the revisions of a run together."""

from collections.abc import Callable
from dataclasses import dataclass, field

from units.errors import DomainError, UnitRefusal
from units.models import Revision, Run, User
from units.queries.changes import final_revisions, writing_run
from units.services import clean
from units.services.approvals import approve, withdraw_approval


@dataclass
class Account:
    """How many revisions went through, and why each of the others did not."""

    done: int = 0
    refused: list[UnitRefusal] = field(default_factory=list)


def approve_run(*, actor: User, run: Run, comment: str = "") -> Account:
    """Approve the last revision that the run wrote in each unit, never a later head. One refusal stops no other."""
    comment = clean.note(comment, "Comment")
    return _for_each(actor, run, lambda revision: approve(actor=actor, revision=revision, comment=comment))


def withdraw_run_approvals(*, actor: User, run: Run) -> Account:
    return _for_each(actor, run, lambda revision: withdraw_approval(actor=actor, revision=revision))


def _for_each(actor: User, run: Run, act: Callable[[Revision], object]) -> Account:
    account = Account()
    for revision in final_revisions(actor=actor, run=writing_run(actor=actor, run=run)):
        try:
            act(revision)
            account.done += 1
        except DomainError as refusal:
            account.refused.append(UnitRefusal(revision.unit.space.slug, revision.unit.slug, str(refusal)))
    return account
