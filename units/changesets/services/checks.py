"""Keeping items true when their units, their triggers or their approvers change."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from datetime import timedelta
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import Q, QuerySet
from django.db.models.functions import Length
from django.utils import timezone

from functions.deadline import overdue
from units.changesets.queries.digests import item_digest, space_digests
from units.changesets.queries.gates import CHECK_RUN, approvers_digest, unchecked
from units.changesets.queries.sets import unit_of
from units.changesets.queries.standing import Part, parts_in
from units.changesets.services.drafts import draft_of, prepare_item, set_findings
from units.changesets.services.items import follow_record, lock, put_items, retire, void_approvals
from units.common import clean
from units.common.errors import Conflict, Invalid
from units.models import (
    Actor,
    AuditEvent,
    ChangeSet,
    ChangeSetStatus,
    Ground,
    Item,
    Role,
    Run,
    RunStatus,
    Space,
    Stance,
    Trigger,
)
from units.models.run import ACTIVE_STATUSES
from units.models.sql import AmongIds
from units.policy.queries.context import unwritten_context
from units.policy.queries.gate_rules import with_trigger
from units.policy.queries.live_revisions import COMPARES_WITH_LIVE
from units.queue.batches import QueuedUnit
from units.queue.services import store_run
from units.runs.services.proposals import Proposer
from units.store.services.after_write import Write

RETRY_AFTER = timedelta(minutes=1)
TRIGGERS = Actor(ground=Ground.TRIGGER)


def loaded_items(change_set: ChangeSet, keys: Collection[UUID]) -> list[Item]:
    """With all that a draft is made from."""
    items = change_set.items.filter(AmongIds("unit_key", keys)).select_related("base", "unit__head_revision")
    return list(
        items.defer("base__mutations", "unit__head_revision__mutations").prefetch_related("space", "unit__space")
    )


def as_queued_items(items: QuerySet[Item]) -> list[QueuedUnit]:
    return [*map(QueuedUnit._make, items.order_by("slug").values_list("unit_key", Length("text"), "space"))]


def rechecked(item: Item, proposer: Proposer, approvers: Sequence[str]) -> Item:
    """The item under today's triggers. If only its approvers have changed, so that its text stands, they only judge."""
    unit, steps = unit_of(item), item.proposal["steps"]
    if item.triggers_digest != proposer.digest(unit):
        old, item = item, prepare_item(replace(draft_of(item), text=steps[0]["text"] if steps else item.text), proposer)
        if item.text != old.text:
            item.contributors = sorted({*item.contributors, *_trigger_writers(old, proposer.triggers.of(unit))})
    item, triggers = copy(item), proposer.triggers.of(unit)
    told = approvers_digest(triggers, approvers)
    if item.approvers_digest != told and (steps := item.proposal["steps"]):
        context = unwritten_context(unit, item.text, item.base_number + len(steps), steps[-1]["revision_id"])
        context["ApprovedBy"] = list(approvers)
        readers = [each for each in triggers if each.contextual]
        judged = proposer.runner.validate(readers, clean.config(item.toolchain, item.text), context)
        fresh = {each["TriggerID"]: each for each in judged}
        set_findings(item, [fresh.get(each["TriggerID"], each) for each in item.trigger_results])
    item.approvers_digest = told
    return item


def _trigger_writers(item: Item, triggers: Collection[Trigger]) -> set[int]:
    """Whoever has made or changed one of its mutating triggers since, and so has changed a text that was at rest."""
    events = AuditEvent.objects.filter(
        Q(space=None) | Q(space=item.space_id),
        organization=item.space.organization_id,
        action__in=["trigger.create", "trigger.update"],
        created_at__gte=item.changed_at,
    )
    slugs = {each.slug for each in triggers if each.mutating}
    return {pk for pk, details in events.values_list("user", "details") if pk and details.get("Slug") in slugs}


def approvers_by_space(parts: Collection[Part]) -> Mapping[UUID, list[str]]:
    return defaultdict(list, {part.space.pk: part.fully_approved_by for part in parts})


def check_now(change_set: ChangeSet) -> None:
    """Check a few items at once, so that the reply has their gates, and leave more to the workers."""
    parts, due = _due(change_set)
    if 0 < len(due) <= settings.HEDGEROW_INTERACTIVE_UNITS:
        items, approvers = loaded_items(change_set, [each.id for each in due]), approvers_by_space(parts)
        proposer = Proposer([unit_of(item) for item in items])
        with suppress(Conflict, Invalid):  # overtaken by an edit, or no longer readable: the run sees to both
            checked = [rechecked(item, proposer, approvers[item.space_id]) for item in items]
            if not overdue():
                put_items(TRIGGERS, change_set, checked, seen={item.unit_key: item.digest for item in items})
    if due:
        queue_checks(change_set)


def queue_checks(change_set: ChangeSet) -> None:
    """Unless a check is under way, or has just failed. What that one misses, the sweeper finds later."""
    failed = Q(status=RunStatus.FAILED, finished_at__gt=timezone.now() - RETRY_AFTER)
    checks = change_set.runs.filter(Q(status__in=ACTIVE_STATUSES) | failed, kind=CHECK_RUN)
    if checks.exists() or not (due := _due(change_set)[1]):
        return
    with transaction.atomic():
        lock(change_set)
        if change_set.is_open and not checks.exists():
            run = Run(organization_id=change_set.organization_id, change_set=change_set, **TRIGGERS.as_fields())
            run.kind, run.needed_role, run.description = CHECK_RUN, Role.NONE, f"Check {change_set}"
            store_run(run, due)


def queue_due_checks() -> None:
    """A periodic job. Triggers and roles change in many ways, and a gate is pending until this has followed."""
    for change_set in ChangeSet.objects.filter(status=ChangeSetStatus.OPEN):
        queue_checks(change_set)


def follow_units(write: Write) -> None:
    """A unit's new name, target, path or labels change the digest of its items, and void their approvals."""
    for units in (write.updated, write.undeleted):
        if units is None:
            continue
        items = Item.objects.filter(unit__in=units).exclude(change_set__status=ChangeSetStatus.MERGED)
        for change_set in ChangeSet.objects.filter(pk__in=items.values("change_set")).order_by("pk"):
            lock(change_set)
            _follow(write.actor, change_set, items.filter(change_set=change_set))


def follow_live_revisions(write: Write) -> None:
    """Items that a trigger compared with what was live before are pending again."""
    if write.live_moved is None:
        return
    exposed = write.live_moved.filter(with_trigger(COMPARES_WITH_LIVE))
    items = Item.objects.filter(unit__in=exposed).exclude(change_set__status=ChangeSetStatus.MERGED)
    for change_set in ChangeSet.objects.filter(pk__in=items.values("change_set")).order_by("pk"):
        lock(change_set)
        items.filter(change_set=change_set).update(triggers_digest="")
        queue_checks(change_set)


def _follow(actor: Actor, change_set: ChangeSet, items: QuerySet[Item]) -> None:
    loaded, now = items.select_related("unit").defer("trigger_results", "diff", "text", "proposal"), timezone.now()
    touched = [item for item in loaded if follow_record(item, unit_of(item))]
    moved = [item for item in touched if item.digest != item_digest(item)]
    retire(items.filter(AmongIds("unit_key", (item.unit_key for item in moved))), now)
    for item in moved:
        item.digest, item.changed_at = item_digest(item), now
    fields = ["slug", "target", "record", "triggers_digest", "digest", "changed_at"]
    Item.objects.bulk_update(touched, fields, batch_size=100)
    # A space's digest also follows its own name and its targets' settings.
    approvals = change_set.reviews.filter(stance=Stance.APPROVE).select_related("space")
    digests = space_digests(change_set, {each.space for each in approvals})
    void_approvals(actor, change_set, {each.space_id for each in approvals if each.digest != digests[each.space_id]})
    if touched:
        queue_checks(change_set)


def _due(change_set: ChangeSet) -> tuple[list[Part], list[QueuedUnit]]:
    """Who counts as an approver is costly to tell, so it is asked only where it can matter."""
    spaces = list(change_set.spaces.all())
    told = change_set.items.exclude(approvers_digest="").values("space")
    approved = Space.objects.filter(
        pk__in=change_set.reviews.filter(stance=Stance.APPROVE, space__in=told).values("space")
    )
    found = {part.space.pk: part for part in parts_in(change_set, list(approved))}
    parts = [found.get(space.pk) or Part(change_set, space, "", [], []) for space in spaces]
    return parts, [each for _, items in unchecked(change_set, parts) for each in as_queued_items(items)]
