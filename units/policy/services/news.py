"""The events of revisions: that they were written, wait for approval, were judged, or met a closed gate."""

from collections.abc import Sequence
from uuid import UUID

from django.db.models import Q, QuerySet

from units.events.outbox import Place, emit, gathered
from units.models import (
    Actor,
    Approval,
    ApprovalRule,
    EventType,
    Ground,
    Revision,
    Run,
    TriggerResult,
    Unit,
    UpgradeConflict,
)
from units.models.prepared import prepared
from units.models.sql import AmongIds
from units.policy.queries.gate_rules import CHANGES_REQUESTED, CONFLICTS, awaits_group, lacks_approval
from units.policy.services.checks import TRIGGERS_RUN
from units.store.services.after_write import Write


def announce(actor: Actor, kind: EventType, revisions: Sequence[Revision], **details: object) -> None:
    if revisions:
        places = [Place(each.unit.space_id, each.unit.slug, each.number) for each in revisions]
        emit(actor, kind, revisions[0].unit.space.organization_id, places, **details)


def announce_write(write: Write) -> None:
    """A step after a write. What a run writes is told when the run ends."""
    if write.stricter:
        _request_review_of_heads(write.actor, Unit.objects.filter(lacks_approval(), space=write.stricter))
    if not write.revisions:
        return
    if run := write.revisions[0].run:
        with gathered(run):
            _announce_of_run(write, run)
    else:
        announce(write.actor, EventType.REVISION_CREATED, write.revisions)
        _request_review(write.actor, write.revisions)


def _announce_of_run(write: Write, run: Run) -> None:
    actor, fresh, details = write.actor, write.revisions, dict[str, object](RunID=str(run.pk))
    if run.change_set:  # a merge, which brings its approvals along
        fresh = []
        details |= {"ChangeSet": run.change_set.number, "Title": run.change_set.title}
    elif run.kind == TRIGGERS_RUN:  # follow-ups, which matter to reviewers only if they had finished
        approvals = Approval.objects.filter(AmongIds("revision__unit", (each.unit_id for each in fresh)))
        approved = set(approvals.values_list("revision__unit", "revision__number"))
        actor, fresh = Actor(ground=Ground.TRIGGER), [e for e in fresh if (e.unit_id, e.number - 1) in approved]
    announce(actor, EventType.REVISION_CREATED, write.revisions, **details)
    _request_review(actor, fresh, **details)


def _request_review(actor: Actor, revisions: Sequence[Revision], **details: object) -> None:
    waiting, free = list[Revision](), list[Revision]()
    for each in revisions:
        (waiting if each.unit.space.required_approvals else free).append(each)
    if free and (ruled := set(_awaiting_group([each.unit_id for each in free]))):
        waiting += [each for each in free if each.unit_id in ruled]
    announce(actor, EventType.REVIEW_REQUESTED, waiting, **details)


@prepared
def _awaiting_group(unit_ids: list[UUID]) -> QuerySet[Unit, UUID]:
    return Unit.objects.among(unit_ids).filter(awaits_group()).values_list("pk", flat=True)


def request_review_again(actor: Actor, revision_ids: Sequence[UUID]) -> None:
    """For revisions whose approvals were voided or withdrawn: those that are heads, and now lack one."""
    _request_review_of_heads(actor, Unit.objects.filter(AmongIds("head_revision", revision_ids), lacks_approval()))


def request_group_for_heads(actor: Actor, rule: ApprovalRule) -> None:
    _request_review_of_heads(actor, Unit.objects.filter(awaits_group(Q(pk=rule.pk)), space=rule.space_id))


def _request_review_of_heads(actor: Actor, units: QuerySet[Unit]) -> None:
    if rows := list(units.filter(deleted_at=None).values_list("space__organization", "space", "slug", "head_number")):
        places = [Place(space_id, slug, number) for _, space_id, slug, number in rows]
        emit(actor, EventType.REVIEW_REQUESTED, rows[0][0], places)


def announce_request_for_changes(actor: Actor, revision: Revision) -> None:
    announce(actor, EventType.CHANGES_REQUESTED, [revision])
    unit = revision.unit
    place = Place(unit.space_id, unit.slug, revision.number, CHANGES_REQUESTED)
    emit(actor, EventType.GATE_CLOSED, unit.space.organization_id, [place])


def announce_conflicts(run: Run, opened: Sequence[UpgradeConflict]) -> None:
    """They close a gate in the spaces that ask for that, and are a warning elsewhere."""
    units = Unit.objects.among({each.unit_id for each in opened}).filter(space__gate_conflicts=True)
    if opened and (rows := list(units.values_list("space", "slug", "head_number"))):
        places = [Place(space_id, slug, number, CONFLICTS) for space_id, slug, number in rows]
        with gathered(run):
            emit(run.actor, EventType.GATE_CLOSED, run.organization_id, places, RunID=str(run.pk))


def announce_closed_gates(run: Run, failures: Sequence[TriggerResult]) -> None:
    """For the failures that `record_findings` has just stored: one that was on record is no news."""
    failed = [each for each in failures if not each.finding["Warn"]]
    if not failed:
        return
    ids = {each.revision_id for each in failed}
    rows = Revision.objects.filter(AmongIds("pk", ids)).values_list("pk", "unit__space", "unit__slug", "number")
    named = {pk: (space_id, slug, number) for pk, space_id, slug, number in rows}
    places = [Place(*named[each.revision_id], each.finding["Gate"]) for each in failed]
    with gathered(run):
        emit(run.actor, EventType.GATE_CLOSED, run.organization_id, places, RunID=str(run.pk))
