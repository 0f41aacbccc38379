"""Runs of kind Commit: writing a preview's stored proposals, all or none.

A commit has no handler, because handlers store slice by slice. It is one batch and one transaction, taken in chunks.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple
from uuid import UUID

from django.db.models import QuerySet
from more_itertools import chunked

from units.models import Batch, Role, Run, RunResult, Space, Unit
from units.models.bulk import Columns
from units.models.related import attach
from units.models.sql import AmongIds
from units.queue.batches import as_queued
from units.queue.failures import gave_up, out_of_attempts, role_failure
from units.queue.kinds import KINDS
from units.queue.leases import Lease
from units.queue.services import begin_work
from units.queue.staging import Group, Staging, basis_of_units, bytes_in, groups_of, large_transaction, lock_units
from units.runs.queries.staleness import survey
from units.runs.services.proposals import Proposal, extras_of, stage_proposals, write_proposals
from units.runs.services.results import count_results, encode_results, insert_results, new_result
from units.store.services.revisions import StagedRevisions

CHUNK_UNITS = 1000


class _Piece(NamedTuple):
    """Some of the preview's results, with their proposals ready to be written."""

    results: list[RunResult]
    encoded: Columns
    proposals: list[tuple[Unit, Proposal]]
    revisions: StagedRevisions


def commit_batch(lease: Lease, batch: Batch, _: object) -> None:
    begin_work(lease, batch.run)
    preview = Run.objects.get(sequels=batch.run)
    unit_ids = sorted(map(UUID, batch.unit_ids))
    groups = groups_of(as_queued(Unit.objects.among(unit_ids), "slug"))
    staging = Staging(partial(_prepare, batch.run, preview), basis_of_units)
    if not out_of_attempts(batch):
        staging.stage(groups, lambda group: bytes_in(_previewed(preview, group), "proposal"))
    _commit(lease, batch, preview, unit_ids, map(staging.take, groups))


@large_transaction()
def _commit(lease: Lease, batch: Batch, preview: Run, unit_ids: Sequence[UUID], pieces: Iterable[_Piece]) -> None:
    """Locks are taken in the order batch, units, run: every unit is locked and checked before any is written."""
    lease.hold()
    run = batch.run
    lock_units(unit_ids)
    obstacles: dict[UUID, str] = {}
    for chunk in chunked(unit_ids, CHUNK_UNITS):
        obstacles |= _obstacles(batch, preview, chunk)
    if obstacles:
        for chunk in chunked(unit_ids, CHUNK_UNITS):
            units = Unit.objects.among(chunk)
            results = [new_result(run, unit, [obstacles[unit.pk]] if unit.pk in obstacles else []) for unit in units]
            _store(run, results)
    else:
        for piece in pieces:
            commit_proposals(run, preview.kind, piece.proposals, piece.revisions)
            for result in piece.results:
                result.revision_number = result.unit.head_number
            _store(run, piece.results, piece.encoded)
    lease.batch.delete()


def _obstacles(batch: Batch, preview: Run, unit_ids: Sequence[UUID]) -> dict[UUID, str]:
    if out_of_attempts(batch):
        return dict.fromkeys(unit_ids, gave_up("the commit").message)
    editable = Space.objects.open_to(batch.run.actor, Role(batch.run.needed_role)).values("pk")
    barred = Unit.objects.among(unit_ids).exclude(space__in=editable).values_list("pk", flat=True)
    stale = survey(preview, _previewed(preview, unit_ids), batch.run.actor).stale
    reasons = {pk: f"The preview of {each.name} is out of date: {each.reason}." for pk, each in stale.items()}
    return reasons | dict.fromkeys(barred, role_failure(batch.run).message)


def _previewed(preview: Run, unit_ids: Group) -> QuerySet[RunResult]:
    """They stay as they are, but for a redaction: pruning waits for a commit that is queued."""
    return preview.results.filter(AmongIds("unit", unit_ids))


def _prepare(run: Run, preview: Run, unit_ids: Group) -> _Piece:
    """The preview's results are remade as the commit's."""
    previewed = _previewed(preview, unit_ids).select_related("unit__head_revision").order_by("pk")
    results = list(previewed.defer("unit__head_revision__mutations"))
    attach([result.unit for result in results], "space")
    pairs = [(result.unit, Proposal.from_json(result.proposal)) for result in results]
    if run.description != preview.description:
        for _, proposal in pairs:
            proposal.steps[:1] = [replace(step, description=run.description) for step in proposal.steps[:1]]
    for result, (unit, proposal) in zip(results, pairs, strict=True):
        result.run, result.proposal = run, {}
        if proposal.steps:
            result.written_as, result.diff, result.mutations = unit.full_name, "", []
    return _Piece(results, encode_results(results), pairs, stage_proposals(run, pairs))


def commit_proposals(run: Run, kind: str, pairs: Sequence[tuple[Unit, Proposal]], staged: StagedRevisions) -> None:
    """Write stored proposals to locked units, with what the kind of run that made them stores besides text."""
    write_proposals(actor=run.actor, run=run, proposals=pairs, staged=staged)
    if kind and (on_commit := KINDS[kind].on_commit):
        on_commit(run, extras_of(pairs))


def _store(run: Run, results: Sequence[RunResult], encoded: Columns | None = None) -> None:
    insert_results(run, results, encoded)
    count_results(run, results, gone=0)
