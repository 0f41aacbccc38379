"""Verdicts on a change set. Each counts in those of its spaces where the giver is an approver."""

from django.db import transaction

from units.access.queries.roles import require_of_token, require_reviewer
from units.changesets.queries.digests import combined, digest_of, whole_digest
from units.changesets.queries.sets import require_visible, spaces_open_to
from units.changesets.queries.standing import Part, parts_of
from units.changesets.services.checks import check_now
from units.changesets.services.items import lock_open, record
from units.changesets.services.looks import record_look
from units.changesets.services.news import request_missing_review
from units.common import clean
from units.common.errors import Conflict, Forbidden
from units.models import Actor, ChangeSet, Role, Stance

CHANGED = "The change set has changed since you saw it. Look at it again."
_VERBS = {
    Stance.APPROVE: ("approve", "withdraw_approval"),
    Stance.REQUEST_CHANGES: ("request_changes", "withdraw_change_request"),
}


def review(*, actor: Actor, change_set: ChangeSet, stance: Stance, digest: str, comment: str = "") -> None:
    """Approve, or request changes, in place of the actor's earlier verdict. The same again changes nothing."""
    with transaction.atomic():
        parts = _lock_as_approver(actor, change_set)
        comment, seen = clean.note(comment, "Comment"), combined(change_set, {p.space.pk: p.digest for p in parts})
        mine = approvable(actor, parts)
        if digest != seen and digest != whole_digest(change_set):
            raise Conflict(CHANGED)
        if stance == Stance.APPROVE:
            refusals = [part.refusal(actor) for part in mine]
            if all(refusals):
                raise Forbidden(refusals[0])
            mine = [part for part in mine if not part.refusal(actor)]
        given = {each.space_id: each for each in change_set.reviews.filter(user=actor.person, stance=stance)}
        new = [
            part
            for part in mine
            if not (old := given.get(part.space.pk)) or old.digest != part.digest or comment not in ("", old.comment)
        ]
        if new:
            _store(actor, change_set, stance, new, comment)
        record_look(actor=actor, change_set=change_set, digest=seen)
    check_now(change_set)


def withdraw(*, actor: Actor, change_set: ChangeSet, stance: Stance, digest: str | None = None) -> None:
    """Take back the actor's own verdict, if there is one. Someone who has lost the approver role still can."""
    with transaction.atomic():
        require_visible(actor, change_set)
        require_of_token(actor, Role.APPROVER)
        own = change_set.reviews.filter(user=actor.person, stance=stance)
        if actor.is_confined:
            own = own.filter(space__in=spaces_open_to(actor).values("pk"))
        if not own.exists():
            _lock_as_approver(actor, change_set)
        lock_open(change_set)
        if digest is not None and digest not in (digest_of(change_set, actor), whole_digest(change_set)):
            raise Conflict(CHANGED)
        if spaces := [each.space for each in own.select_related("space")]:
            own.delete()
            record(actor, change_set, _VERBS[stance][1], spaces)
            if stance == Stance.APPROVE:
                request_missing_review(actor, change_set, spaces)
    check_now(change_set)


def approvable(actor: Actor, parts: list[Part]) -> list[Part]:
    """Those in whose spaces the actor is an approver."""
    spaces = spaces_open_to(actor, Role.APPROVER).filter(pk__in=[part.space.pk for part in parts])
    held = set(spaces.values_list("pk", flat=True))
    return [part for part in parts if part.space.pk in held]


def _lock_as_approver(actor: Actor, change_set: ChangeSet) -> list[Part]:
    require_visible(actor, change_set)
    require_reviewer(actor)
    lock_open(change_set)
    parts = parts_of(change_set, actor)
    if not approvable(actor, parts):
        raise Forbidden("This needs the approver role in a space in which the change set has items.")
    return parts


def _store(actor: Actor, change_set: ChangeSet, stance: Stance, parts: list[Part], comment: str) -> None:
    spaces = [part.space for part in parts]
    change_set.reviews.filter(user=actor.person, space__in=spaces).delete()
    for part in parts:
        change_set.reviews.create(
            user=actor.person, space=part.space, stance=stance, digest=part.digest, comment=comment
        )
    # A verdict on some spaces is for their members to read. One on all of them is for whoever sees the change set.
    everywhere = len(spaces) == change_set.spaces.count() > 1
    for space in [None] if everywhere else spaces:
        change_set.remarks.create(user=actor.person, space=space, stance=stance, text=comment)
    record(actor, change_set, _VERBS[stance][0], spaces)
