"""Asking for a change set's merge."""

from typing import TypedDict

from django.db import transaction

from units.changesets.queries.digests import combined
from units.changesets.queries.gates import Unmergeable, gates_of
from units.changesets.queries.sets import has_hidden_spaces, require_visible
from units.changesets.queries.standing import Part, parts_of
from units.changesets.services.checks import as_queued_items, queue_checks
from units.changesets.services.items import lock, require_editor, require_open
from units.changesets.services.reviews import CHANGED
from units.common.errors import Conflict, Forbidden
from units.models import Actor, ChangeSet, Role, Run
from units.models.run import ACTIVE_STATUSES, MERGE_RUN
from units.runs.services.runs import start_run


class MergeParameters(TypedDict):
    Digest: str


def merge_change_set(actor: Actor, change_set: ChangeSet, digest: str) -> Run:
    """Queue the writing of every item or none. The same request again, while that is at work, gets the same run."""
    require_merger(actor, change_set)
    try:
        # Checked outside the transaction, where it holds up no writer. The worker checks again under the locks.
        mergeable_parts(actor, change_set, digest)
    except Unmergeable:
        queue_checks(change_set)
        raise
    with transaction.atomic():
        lock(change_set)
        require_open(change_set)
        if earlier := change_set.runs.filter(kind=MERGE_RUN, status__in=ACTIVE_STATUSES).first():
            if (earlier.user, earlier.parameters["Digest"]) != (actor.user, digest):
                raise Conflict("This change set is being merged already.")
            return earlier
        run = Run(
            organization=change_set.organization,
            change_set=change_set,
            **actor.as_fields(),
            needed_role=Role.EDITOR if actor.user else Role.NONE,
            kind=MERGE_RUN,
            parameters=MergeParameters(Digest=digest),
            description=f"Merge {change_set}",
        )
        change_set.merge_run = start_run(run, as_queued_items(change_set.items.all()), Number=change_set.number)
        change_set.save(update_fields=["merge_run"])
    return run


def require_merger(actor: Actor, change_set: ChangeSet) -> None:
    """An editor of every one of its spaces."""
    require_visible(actor, change_set)
    if has_hidden_spaces(actor=actor, change_set=change_set):
        raise Forbidden("This change set also changes what you cannot see, so this is for someone else to do.")
    require_editor(actor, change_set, list(change_set.spaces.all()))


def mergeable_parts(actor: Actor, change_set: ChangeSet, digest: str) -> list[Part]:
    """Raises a Conflict unless it is open, has this digest, and has no closed gate."""
    require_open(change_set)
    parts = parts_of(change_set, actor)
    gates = gates_of(change_set, actor, parts)
    if digest != combined(change_set, {part.space.pk: part.digest for part in parts}):
        raise Unmergeable(change_set, {"digest": CHANGED, **gates})
    if gates:
        raise Unmergeable(change_set, gates)
    return parts
