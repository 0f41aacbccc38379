"""Queueing runs of kind Triggers, and forgetting the results that they replace. Callers are inside a transaction."""

from collections.abc import Collection, Sequence
from uuid import UUID

from django.db.models import Q

from units.models import Revision, Role, Run, RunKind, Trigger, TriggerResult, Unit, User
from units.models.unit import UnitQuerySet
from units.policy.queries.gates import with_trigger
from units.policy.queries.triggers import TriggersInForce
from units.queue.batches import enqueue_follow_up


def queue_check(actor: User, units: UnitQuerySet, *, number: int | None = None) -> Run | None:
    """Have workers run the triggers that have no result on these units' heads, or on revision `number` of one unit.

    The run needs no role: it carries out the admins' rules, whatever becomes of the user who set it off.
    """
    selected = units.undeleted().filter(with_trigger()).order_by("space", "slug")
    rows = list(selected.values_list("pk", "head_revision__size", "space", "space__organization"))
    if not rows:
        return None
    run = Run(
        organization_id=rows[0][-1],
        actor=actor,
        needed_role=Role.NONE,
        kind=RunKind.TRIGGERS,
        parameters={"RevisionNum": number} if number else {},
        description=f"Check revision {number}" if number else "Run triggers",
    )
    return enqueue_follow_up(run, [(unit_id, size, space) for unit_id, size, space, _ in rows])


def check_heads(actor: User, units: Sequence[Unit]) -> None:
    """Queue a check of these units. It costs one small query if none of them has a trigger."""
    in_force = TriggersInForce.on(units)
    queue_check(actor, Unit.objects.filter(pk__in=[unit.pk for unit in units if in_force.of(unit)]))


def approvals_changed(actor: User, revisions: Collection[Revision]) -> None:
    """Check again what can depend on who approves. The caller holds the units' locks.

    Mutating triggers stay out of it: a follow-up would leave the approval behind on a superseded revision.
    """
    sensitive = Q(contextual=True, mutating=False)
    exposed = Unit.objects.filter(with_trigger(sensitive), pk__in={revision.unit_id for revision in revisions})
    heads: dict[UUID, int] = dict(exposed.values_list("pk", "head_number"))
    affected = [revision for revision in revisions if revision.unit_id in heads]
    if not affected:
        return
    TriggerResult.objects.filter(revision__in=affected, trigger__in=Trigger.objects.filter(sensitive)).delete()
    earlier = [revision for revision in affected if revision.number != heads[revision.unit_id]]
    queue_check(actor, Unit.objects.filter(pk__in=heads, head_revision__in=affected))
    for revision in earlier:
        queue_check(actor, Unit.objects.filter(pk=revision.unit_id), number=revision.number)


def context_changed(actor: User, units: UnitQuerySet) -> None:
    """These units' names, labels or annotations changed. What can depend on them is pending on all their revisions."""
    queue_check(actor, _forget_contextual(units))


def came_back(actor: User, units: UnitQuerySet) -> None:
    """These units were undeleted. Checks have passed them by meanwhile, and they may have new names."""
    _forget_contextual(units)
    queue_check(actor, units)


def _forget_contextual(units: UnitQuerySet) -> UnitQuerySet:
    exposed = units.filter(with_trigger(Q(contextual=True)))
    if not exposed.lock():
        return exposed.none()
    TriggerResult.objects.filter(revision__unit__in=exposed, trigger__contextual=True).delete()
    return exposed
