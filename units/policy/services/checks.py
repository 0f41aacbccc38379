"""Queueing runs of kind Triggers, and forgetting the results that they replace. Callers are inside a transaction."""

from typing import TypedDict

from django.conf import settings
from django.db.models import F, JSONField, Q, QuerySet, Value

from units.models import Actor, Revision, Role, Run, Space, Trigger, TriggerResult, Unit
from units.models.sql import MapWithin
from units.models.unit import UnitQuerySet
from units.policy.queries.approvals import READS_APPROVERS
from units.policy.queries.gate_rules import with_trigger
from units.policy.queries.live_revisions import COMPARES_WITH_LIVE
from units.policy.queries.triggers import TriggersInForce
from units.policy.services.results import forget_findings
from units.queue.batches import as_queued, not_yet_queued, put_off_like
from units.queue.services import store_follow_up
from units.store.services.after_write import Write

TRIGGERS_RUN = "Triggers"


class TriggersParameters(TypedDict, total=False):
    RevisionNum: int  # without it, each unit's head


def queue_check(
    actor: Actor, units: UnitQuerySet, *, number: int | None = None, join: bool = False, settle: bool = False
) -> Run | None:
    """Have workers run the triggers that have no result on these units' heads, or on revision `number` of one unit.

    The run needs no role: it carries out the admins' rules, whatever becomes of the user who set it off.
    With `join`, it leaves out the heads that the actor's earlier checks have yet to reach: those run every trigger.
    With `settle`, those checks and this one wait a moment, so that triggers which come one by one make one pass.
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
    if join and not number:
        selected = not_yet_queued(run, selected)
    stored = store_follow_up(run, selected) if selected else None
    if settle and settings.HEDGEROW_SETTLE_SECONDS:
        put_off_like(run, settings.HEDGEROW_SETTLE_SECONDS)
    return stored


def recheck_after(write: Write) -> None:
    """Queue the checks that a write calls for. New heads cost one small query if none of them has a trigger."""
    if write.revisions and not write.checked:
        units = [revision.unit for revision in write.revisions]
        in_force = TriggersInForce.on(units)
        if exposed := [unit.pk for unit in units if in_force.of(unit)]:
            queue_check(write.actor, Unit.objects.among(exposed))
    if write.updated is not None:
        queue_check(write.actor, _forget_contextual(write.updated))
    if write.undeleted is not None:
        # No check ran on them while they were deleted, and they may have come back under new names.
        _forget_contextual(write.undeleted)
        queue_check(write.actor, write.undeleted)
    if write.reselected is not None:
        _forget_unselected(write.reselected)
        queue_check(write.actor, write.reselected)
    if write.live_moved is not None:
        _forget_comparisons(write.actor, write.live_moved)


def approvals_changed(actor: Actor, revisions: QuerySet[Revision], *, heads_only: bool = False) -> None:
    """Check again what can depend on who approves. With `heads_only`, earlier revisions wait until someone asks.

    Mutating triggers are not run again: a new revision by one would leave the approval on a superseded revision.
    """
    exposed = Unit.objects.filter(with_trigger(READS_APPROVERS), pk__in=revisions.values("unit"))
    if not exposed.lock():
        return
    affected = revisions.filter(unit__in=exposed)
    forget_findings(affected, Trigger.objects.filter(READS_APPROVERS))
    queue_check(actor, exposed.filter(head_revision__in=affected))
    earlier = affected.none() if heads_only else affected.exclude(number=F("unit__head_number"))
    for unit_id, number in earlier.values_list("unit", "number"):
        queue_check(actor, Unit.objects.filter(pk=unit_id), number=number)


def _forget_unselected(units: UnitQuerySet) -> None:
    """Drop the results of the triggers that no longer select these units' spaces."""
    units.lock()
    for space in Space.objects.filter(pk__in=units.values("space")):
        others = Trigger.objects.exclude(MapWithin("space_labels", Value(space.labels, JSONField())))
        forget_findings(Revision.objects.filter(unit__in=units.filter(space=space)), others)


def _forget_comparisons(actor: Actor, units: UnitQuerySet) -> None:
    """Drop the results that compared with what was live before. The caller holds the units' locks."""
    comparing = Trigger.objects.filter(COMPARES_WITH_LIVE)
    revisions, is_live = Revision.objects.filter(unit__in=units), Q(number=F("unit__live_revision_number"))
    # The revision that has just gone live cannot differ from itself, so an apply leaves its gate open.
    failed = TriggerResult.objects.filter(revision__in=revisions.filter(is_live), trigger__in=comparing, passed=False)
    if any([failed.delete()[0], forget_findings(revisions.exclude(is_live), comparing)]):
        queue_check(actor, units.filter(with_trigger(COMPARES_WITH_LIVE)))


def _forget_contextual(units: UnitQuerySet) -> UnitQuerySet:
    """Drop, on all their revisions, the results that can depend on the units' records. Returns the units affected."""
    exposed = units.filter(with_trigger(Q(contextual=True)))
    if not exposed.lock():
        return exposed.none()
    forget_findings(Revision.objects.filter(unit__in=exposed), Trigger.objects.filter(contextual=True))
    return exposed
