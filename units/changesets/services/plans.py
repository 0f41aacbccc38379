"""Asking the targets what they would do with a change set."""

from django.db.models import QuerySet

from units.changesets.services.items import require_open
from units.common.errors import Conflict, Forbidden
from units.models import Actor, ChangeSet, Item, Role, Run, Space
from units.models.run import ACTIVE_STATUSES
from units.queue.batches import TARGETS_QUEUE
from units.queue.whole import store_whole_run

PLAN_RUN = "ChangeSetPlan"


def plannable_items(actor: Actor, change_set: ChangeSet) -> QuerySet[Item]:
    """The items with a target in the spaces where the actor is an editor. Raises if there is none."""
    require_open(change_set)
    targeted, spaces = change_set.items.exclude(target=None), Space.objects.undeleted()
    editable = targeted.filter(space__in=spaces.open_to(actor, Role.EDITOR).values("pk"))
    if editable.exists():
        return editable
    if targeted.filter(space__in=spaces.open_to(actor).values("pk")).exists():
        raise Forbidden("This needs the editor role in a space whose units have a target.")
    raise Conflict("None of these units has a target.")


def start_plan(*, actor: Actor, change_set: ChangeSet) -> Run:
    """A run that plans each such item as it is by then. It may be one of the actor's that has not begun."""
    plannable_items(actor, change_set)
    waiting = change_set.runs.filter(kind=PLAN_RUN, status__in=ACTIVE_STATUSES, started_at=None, **actor.as_fields())
    run = Run(
        organization=change_set.organization,
        change_set=change_set,
        **actor.as_fields(),
        needed_role=Role.EDITOR,
        kind=PLAN_RUN,
        description=f"Plan {change_set}",
    )
    return waiting.first() or store_whole_run(run, TARGETS_QUEUE)
