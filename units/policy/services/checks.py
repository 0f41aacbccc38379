"""Queueing runs of kind Triggers, and forgetting the results that they replace. Callers are inside a transaction."""

from collections.abc import Collection
from typing import TypedDict
from uuid import UUID

from django.db.models import Q

from units.models import Actor, Revision, Role, Run, Space, Trigger, TriggerResult, Unit
from units.models.unit import UnitQuerySet
from units.policy.queries.gate_rules import with_trigger
from units.policy.queries.triggers import TriggersInForce
from units.queue.batches import as_queued
from units.queue.services import store_follow_up
from units.store.services.after_write import Write

TRIGGERS_RUN = "Triggers"


class TriggersParameters(TypedDict, total=False):
    RevisionNum: int  # without it, each unit's head


def queue_check(actor: Actor, units: UnitQuerySet, *, number: int | None = None) -> Run | None:
    """Have workers run the triggers that have no result on these units' heads, or on revision `number` of one unit.

    The run needs no role: it carries out the admins' rules, whatever becomes of the user who set it off.
    """
    selected = as_queued(units.undeleted().filter(with_trigger()), "space", "slug")
    if not selected:
        return None
    run = Run(
        organization_id=Space.objects.values_list("organization", flat=True).get(pk=selected[0].space_id),
        **actor.as_fields(),
        needed_role=Role.NONE,
        kind=TRIGGERS_RUN,
        parameters=TriggersParameters(RevisionNum=number) if number else {},
        description=f"Check revision {number}" if number else "Run triggers",
    )
    return store_follow_up(run, selected)


def recheck_after(write: Write) -> None:
    """Queue the checks that a write calls for. New heads cost one small query if none of them has a trigger."""
    if write.revisions and not write.checked:
        units = [revision.unit for revision in write.revisions]
        in_force = TriggersInForce.on(units)
        queue_check(write.actor, Unit.objects.filter(pk__in=[unit.pk for unit in units if in_force.of(unit)]))
    if write.updated is not None:
        queue_check(write.actor, _forget_contextual(write.updated))
    if write.undeleted is not None:
        # No check ran on them while they were deleted, and they may have come back under new names.
        _forget_contextual(write.undeleted)
        queue_check(write.actor, write.undeleted)


def approvals_changed(actor: Actor, revisions: Collection[Revision]) -> None:
    """Check again what can depend on who approves. The caller holds the units' locks.

    Mutating triggers are not run again: a new revision by one would leave the approval on a superseded revision.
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


def _forget_contextual(units: UnitQuerySet) -> UnitQuerySet:
    """Drop, on all their revisions, the results that can depend on the units' records. Returns the units affected."""
    exposed = units.filter(with_trigger(Q(contextual=True)))
    if not exposed.lock():
        return exposed.none()
    TriggerResult.objects.filter(revision__unit__in=exposed, trigger__contextual=True).delete()
    return exposed
