"""Runs of kind Merge: writing a change set's items, all or none. Like a commit, it is one batch and one transaction."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, transaction
from django.db.models import F, QuerySet
from django.utils import timezone
from more_itertools import flatten

from units.access import audit
from units.changesets.queries.sets import unit_of
from units.changesets.queries.standing import Part
from units.changesets.services.checks import as_queued_items
from units.changesets.services.drafts import annotated
from units.changesets.services.items import lock, record
from units.changesets.services.merges import MergeParameters, mergeable_parts, require_merger
from units.changesets.services.reviews import CHANGED
from units.common.errors import Conflict, DomainError
from units.common.records import unique
from units.models import (
    Actor,
    Approval,
    Batch,
    ChangeSet,
    ChangeSetStatus,
    Item,
    ItemAction,
    Run,
    RunResult,
    RunStatus,
    Space,
    Unit,
)
from units.models.bulk import Columns, encode_columns, insert_rows, new_row, update_rows
from units.models.related import attach
from units.models.sql import AmongIds
from units.policy.queries.approvals import address_of
from units.policy.services.reassessment import reassess, void_lapsed
from units.policy.services.rule_matches import follow_approvals
from units.queue.failures import gave_up, out_of_attempts
from units.queue.leases import Lease
from units.queue.services import begin_work, report_end
from units.queue.staging import (
    Basis,
    Group,
    Staging,
    basis_of_units,
    bytes_in,
    groups_of,
    large_transaction,
    lock_units,
)
from units.runs.jobs.commit import commit_proposals
from units.runs.services.proposals import Proposal, stage_proposals
from units.runs.services.results import count_results, encode_results, insert_results, new_result
from units.store.queries.contributors import contributors
from units.store.services.after_write import Write, follow
from units.store.services.revisions import StagedRevisions

TAKEN = "A unit with the name of a new one has just been created."
PAUSE_SECONDS = 0.01  # between two steps of tidying, so that writers who wait for SQLite get their turn
_WRITTEN = (
    *("action", "base_number", "author", "encoding", "description", "contributors", "kind", "extra", "proposal"),
    *("trigger_results", "passed", "group", "summary", "diff"),
)
_OF_UNIT = ("unit", "unit_key", "space", "slug", "toolchain", "target", "record")  # what `unit_of` reads


class _Piece(NamedTuple):
    """Some items with their units, and by the kind of run behind them, their proposals ready to be written."""

    pairs: list[tuple[Item, Unit]]
    by_kind: dict[str, tuple[list[tuple[Unit, Proposal]], StagedRevisions]]
    results: list[RunResult]  # one for each pair
    encoded: Columns


def merge_batch(lease: Lease, batch: Batch, parameters: MergeParameters) -> None:
    begin_work(lease, batch.run)
    change_set = ChangeSet.objects.get(runs=batch.run)
    new_units = Staging(partial(_new_units, change_set), lambda keys: [_new_items(change_set, keys)])
    pieces = Staging(partial(_prepare, batch.run, change_set), partial(_basis, change_set))
    groups = groups_of(as_queued_items(change_set.items.all()))
    if not out_of_attempts(batch):
        new_units.stage(groups, lambda keys: bytes_in(_new_items(change_set, keys), "record"))
        pieces.stage(groups, lambda keys: bytes_in(_items(change_set, keys), "proposal"))
    try:
        _merge(lease, batch, change_set, parameters["Digest"], groups, new_units, pieces)
    except DomainError as refusal:
        _refuse(lease, batch, refusal)
    else:
        _drop_proposals(change_set, groups)


@large_transaction()
def _merge(
    lease: Lease,
    batch: Batch,
    change_set: ChangeSet,
    digest: str,
    groups: Sequence[Group],
    new_units: Staging[tuple[list[Unit], Columns]],
    pieces: Staging[_Piece],
) -> None:
    """Locks are taken in the order batch, spaces, units, change set, run. All is checked before anything is written."""
    lease.hold()
    run = batch.run
    if out_of_attempts(batch):
        raise Conflict(gave_up("the merge").message)
    Space.objects.filter(pk__in=list(run.space_totals)).lock()
    keys = set(map(UUID, batch.unit_ids))
    lock_units(keys)
    lock(change_set)
    require_merger(run.actor, change_set)
    parts = mergeable_parts(run.actor, change_set, digest)
    if not keys == set(flatten(groups)) == set(change_set.items.values_list("unit_key", flat=True)):
        raise Conflict(CHANGED)
    now = timezone.now()
    ChangeSet.objects.filter(pk=change_set.pk).update(status=ChangeSetStatus.MERGED, merged_at=now, updated_at=now)
    # The new units come first, so that what a kind stores besides text can refer to any of them.
    new = change_set.items.filter(unit=None)
    if new.exists():
        with unique(TAKEN):
            for group in groups:
                insert_rows(*new_units.take(group))
        new.update(unit=F("unit_key"))
    for group in groups:
        piece = pieces.take(group)
        _write(run, change_set, piece, parts)
        _store_results(run, piece)
    record(run.actor, change_set, "merge")
    lease.batch.delete()


def _drop_proposals(change_set: ChangeSet, groups: Sequence[Group]) -> None:
    """This only frees their room. It rewrites every item, so it comes after the merge, and a crash may cut it short."""
    for index, group in enumerate(groups):
        time.sleep(PAUSE_SECONDS if index else 0)
        with transaction.atomic():
            lock_units(group)  # as a redaction does, which also rewrites items
            _items(change_set, group).update(proposal={})


def _items(change_set: ChangeSet, keys: Group) -> QuerySet[Item]:
    return Item.objects.filter(AmongIds("unit_key", keys), change_set=change_set)


def _new_items(change_set: ChangeSet, keys: Group) -> QuerySet[Item]:
    return _items(change_set, keys).filter(unit=None).only(*_OF_UNIT)


def _new_units(change_set: ChangeSet, keys: Group) -> tuple[list[Unit], Columns]:
    items = list(_new_items(change_set, keys).order_by("slug"))
    attach(items, "space")
    units = [*map(unit_of, items)]
    return units, encode_columns(units)


def _basis(change_set: ChangeSet, keys: Group) -> Basis:
    """A change to any other column replaces the item's row. Its `unit` is left out, since the merge fills that in."""
    return *basis_of_units(keys), _items(change_set, keys).values("pk", "digest", *_OF_UNIT[1:])


def _prepare(run: Run, change_set: ChangeSet, keys: Group) -> _Piece:
    """It loads no more than writing needs, since reading rows is a good part of a large merge."""
    of_unit = [f"unit__{each.name}" for each in Unit._meta.concrete_fields]
    of_head = [f"unit__head_revision__{name}" for name in ("number", "text", "encoding", "author")]
    loaded = _items(change_set, keys).select_related("unit__head_revision")
    items = list(loaded.only(*_WRITTEN, *_OF_UNIT, *of_unit, *of_head))
    attach([item.unit for item in items if item.unit], "space")
    attach([item for item in items if not item.unit], "space")
    pairs = [(item, unit_of(item)) for item in items]
    by_kind = defaultdict(list)
    for item, unit in pairs:
        by_kind[item.kind].append((unit, _proposal(change_set, item)))
        item.proposal, item.trigger_results = {}, []  # They would wait in memory.
        unit._state.adding, unit._state.db = False, DEFAULT_DB_ALIAS  # A new one is stored before any piece is.
    staged = {kind: (each, stage_proposals(run, each)) for kind, each in by_kind.items()}
    results = [_result(run, item, unit) for item, unit in pairs]
    return _Piece(pairs, staged, results, encode_results(results, but=["changed"]))


def _write(run: Run, change_set: ChangeSet, piece: _Piece, parts: Sequence[Part]) -> None:
    by_space, pairs = {part.space.pk: part for part in parts}, piece.pairs
    for _, unit in pairs:
        unit.space = by_space[unit.space_id].space
    returning = [unit for item, unit in pairs if item.action == ItemAction.CREATE and item.base_number]
    _mark(run.actor, change_set, [unit for item, unit in pairs if item.action == ItemAction.DELETE], "delete")
    with unique(TAKEN):
        _mark(run.actor, change_set, returning, "undelete")
    kept = [(item, unit) for item, unit in pairs if item.action != ItemAction.DELETE]
    _annotate(run.actor, [(item, unit) for item, unit in kept if item.annotation_changes])
    for kind, (proposals, staged) in piece.by_kind.items():
        commit_proposals(run, kind, proposals, staged)
    if returning:
        void_lapsed(run.actor, Unit.objects.among(unit.pk for unit in returning))
    _approve(run.actor, kept, by_space)
    if returning:
        follow(Write(run.actor, undeleted=Unit.objects.among(unit.pk for unit in returning)))


def _proposal(change_set: ChangeSet, item: Item) -> Proposal:
    """Merging adds nothing to the text, so its revision is credited to those who wrote the item."""
    proposal = Proposal.from_json({**item.proposal, "trigger_results": item.trigger_results, "extra": item.extra})
    proposal.steps[:1] = [
        replace(
            step,
            description=item.description or change_set.title,
            contributors=item.contributors,
            author_id=item.author_id,
            encoding=item.encoding,
        )
        for step in proposal.steps[:1]
    ]
    return proposal


def _mark(actor: Actor, change_set: ChangeSet, units: Sequence[Unit], verb: str) -> None:
    """What is live of a deleted unit stays on its target, and on record, until a release removes it."""
    if units:
        now = timezone.now()
        Unit.objects.among(unit.pk for unit in units).update(
            deleted_at=now if verb == "delete" else None, updated_at=now
        )
        insert_rows(
            [audit.event(actor, f"unit.{verb}", unit, Slug=unit.slug, Number=change_set.number) for unit in units]
        )


def _annotate(actor: Actor, pairs: Sequence[tuple[Item, Unit]]) -> None:
    """This comes before the texts and approvals, which are for the units' new paths."""
    events = []
    for item, unit in pairs:
        values = annotated(unit, item.new_annotations)
        events.append(audit.event(actor, "unit.update", unit, **audit.changes(unit, {"annotations": values})))
        unit.annotations, unit.updated_at = values, timezone.now()
    if pairs:
        update_rows([unit for _, unit in pairs], ["annotations", "updated_at"])
        insert_rows(events)
        follow(Write(actor, updated=Unit.objects.among(unit.pk for _, unit in pairs)))


def _approve(actor: Actor, written: Sequence[tuple[Item, Unit]], parts: dict[UUID, Part]) -> None:
    """Put each space's approvals on its new heads. An item that changes no text has its base approved."""
    approved = [(item, unit) for item, unit in written if parts[unit.space_id].approvals]
    if not approved:
        return
    bases = [unit.head.pk for item, unit in approved if unit.head_number == item.base_number]
    found = {unit.head.pk: parts[unit.space_id].by_item[unit.pk] for item, unit in approved}
    found |= contributors(bases)
    for item, unit in approved:
        if item.annotation_changes:  # what was approved for the old path, and shipped there, is approved for the new
            found[unit.head.pk] |= parts[unit.space_id].by_item[unit.pk]
            users = [each.user_id for each in parts[unit.space_id].approvals]
            earlier = Approval.stored.filter(revision=unit.head.pk, user__in=users, elsewhere=True)
            earlier.update(address=address_of(unit), elsewhere=False)
    given = set(Approval.stored.filter(AmongIds("revision", bases)).values_list("revision", "user"))
    insert_rows(
        [
            new_row(
                Approval,
                revision_id=unit.head.pk,
                user_id=each.user_id,
                comment=each.comment,
                created_at=each.created_at,
                by_contributor=each.user_id in found[unit.head.pk],
                address=address_of(unit),
                untargeted=unit.target_id is None,
            )
            for item, unit in approved
            for each in parts[unit.space_id].approvals
            if (unit.head.pk, each.user_id) not in given
        ]
    )
    reassess(actor, bases)
    follow_approvals([unit.head.pk for _, unit in approved])


def _result(run: Run, item: Item, unit: Unit) -> RunResult:
    result = new_result(run, unit)
    result.base_number, result.passed, result.diff = item.base_number, item.passed, item.diff
    result.group, result.summary = item.group, item.summary
    return result


def _store_results(run: Run, piece: _Piece) -> None:
    for result, (item, unit) in zip(piece.results, piece.pairs, strict=True):
        written = unit.head_number != item.base_number or bool(item.annotation_changes)
        result.revision_number, result.changed = unit.head_number, item.action != ItemAction.UPDATE or written
    insert_results(run, piece.results, piece.encoded)
    count_results(run, piece.results, gone=0)


@transaction.atomic
def _refuse(lease: Lease, batch: Batch, refusal: DomainError) -> None:
    """The reason may name any of the spaces, so it is kept for whoever asked. The units' results say less."""
    lease.hold()
    run, said = batch.run, "Nothing was merged. The change set's page says what stands in the way."
    units = Unit.objects.among(map(UUID, batch.unit_ids)).only("head_number")
    insert_rows([new_result(run, unit, [said]) for unit in units])
    Run.objects.filter(pk=run.pk).update(
        status=RunStatus.FAILED,
        done=run.total,
        errors=run.total,
        finished_at=timezone.now(),
        outcome={"Reason": str(refusal), "Gates": getattr(refusal, "gates", {})},
    )
    lease.batch.delete()
    report_end(run)
