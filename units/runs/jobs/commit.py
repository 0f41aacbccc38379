"""Runs of kind Commit: writing a preview's stored proposals, all or none.

A commit has no handler, because handlers store slice by slice. It is one batch and one transaction, taken in chunks.
"""

from collections.abc import Sequence
from dataclasses import replace
from uuid import UUID

from django.db import transaction
from more_itertools import chunked

from units.models import Batch, Run, RunResult, Unit
from units.queue.batches import as_queued, group_units
from units.queue.failures import gave_up, out_of_attempts, role_failure
from units.queue.kinds import KINDS
from units.queue.leases import Lease
from units.queue.services import begin_work
from units.runs.queries.staleness import survey
from units.runs.services.proposals import Proposal, extras_of, write_proposals
from units.runs.services.results import count_results, insert_results, new_result, permitted_ids

CHUNK_UNITS = 1000


def commit_batch(lease: Lease, batch: Batch, _: object) -> None:
    begin_work(lease, batch.run)
    _commit(lease, batch, preview=Run.objects.get(sequels=batch.run))


@transaction.atomic
def _commit(lease: Lease, batch: Batch, preview: Run) -> None:
    """Locks are taken in the order batch, units, run: every unit is locked and checked before any is written."""
    lease.hold()
    run = batch.run
    unit_ids = sorted(map(UUID, batch.unit_ids))  # the order in which all writers lock
    obstacles: dict[UUID, str] = {}
    for chunk in chunked(unit_ids, CHUNK_UNITS):
        Unit.objects.among(chunk).lock()
        obstacles |= _obstacles(batch, preview, chunk)
    for chunk in chunked(unit_ids, CHUNK_UNITS):
        if obstacles:
            units = Unit.objects.among(chunk)
            results = [new_result(run, unit, [obstacles[unit.pk]] if unit.pk in obstacles else []) for unit in units]
            _store(run, results)
        else:
            for group in group_units(as_queued(Unit.objects.among(chunk), "slug")):
                _store(run, _write(run, preview, [UUID(pk) for pk in group]))
    lease.batch.delete()


def _obstacles(batch: Batch, preview: Run, unit_ids: Sequence[UUID]) -> dict[UUID, str]:
    if out_of_attempts(batch):
        return dict.fromkeys(unit_ids, gave_up("the commit").message)
    units = list(Unit.objects.among(unit_ids).only("space"))
    barred = {unit.pk for unit in units} - permitted_ids(batch.run, units)
    stale = survey(preview, preview.results.filter(unit__in=unit_ids), batch.run.actor).stale
    reasons = {pk: f"The preview of {each.name} is out of date: {each.reason}." for pk, each in stale.items()}
    return reasons | dict.fromkeys(barred, role_failure(batch.run).message)


def _write(run: Run, preview: Run, unit_ids: Sequence[UUID]) -> list[RunResult]:
    """Write these units' proposals, and return the preview's results remade as the commit's."""
    previewed = preview.results.filter(unit__in=unit_ids).select_related("unit__head_revision").order_by("pk")
    results = list(previewed.defer("unit__head_revision__mutations").prefetch_related("unit__space"))
    pairs = [(result.unit, Proposal.from_json(result.proposal)) for result in results]
    if run.description != preview.description:
        for _, proposal in pairs:
            proposal.steps[:1] = [replace(step, description=run.description) for step in proposal.steps[:1]]
    commit_proposals(run, preview.kind, pairs)
    for result in results:
        result.run, result.revision_number, result.proposal = run, result.unit.head_number, {}
    return results


def commit_proposals(run: Run, kind: str, pairs: Sequence[tuple[Unit, Proposal]]) -> None:
    """Write stored proposals to locked units, with what the kind of run that made them stores besides text."""
    write_proposals(actor=run.actor, run=run, proposals=pairs)
    if kind and (on_commit := KINDS[kind].on_commit):
        on_commit(run, extras_of(pairs))


def _store(run: Run, results: Sequence[RunResult]) -> None:
    for result in results:
        if result.revision_number > result.base_number:
            result.written_as, result.diff, result.mutations = result.unit.full_name, "", []
    insert_results(run, results)
    count_results(run, results, gone=0)
