"""Runs of kind Upgrade: merging what changed upstream into each clone's head."""

from collections import defaultdict
from collections.abc import Sequence
from typing import cast
from uuid import UUID, uuid4

from functions.errors import EngineError
from functions.linking.need_links import Written
from functions.merge.conflicts import is_moot, subject
from functions.merge.three_way import Merged, merge
from functions.model.config import Config
from functions.mutations.diff import diff
from functions.toolchains.table import parse_config
from units.lineage.queries.clones import NO_UPSTREAM
from units.lineage.queries.links import LinkInputs
from units.lineage.services.upstreams import Move, StoredConflict, apply_moves, movable, obstacles, origin
from units.models import Fill, RevisionSource, Run, RunResult, Unit, UpgradeConflict
from units.queue.kinds import Extras
from units.runs.services.proposals import Proposal, Proposer, extras_of, fill_result, write_proposals
from units.runs.services.results import new_result
from units.search.queries.selection import SelectionParameters
from units.store.queries.upstreams import upstream_readable

Upgraded = tuple[RunResult, Proposal]


class UpgradeHandler:
    def __init__(self, run: Run, _: SelectionParameters, units: Sequence[Unit]) -> None:
        self.run = run
        self.proposer = Proposer(units)
        clones = Unit.objects.filter(upstream_readable(run.actor), pk__in=[unit.pk for unit in units])
        self.upstreams = Unit.objects.select_related("space").in_bulk(list(clones.values_list("upstream", flat=True)))
        self.links = LinkInputs(units)
        self.conflicts: defaultdict[UUID, list[UpgradeConflict]] = defaultdict(list)
        for conflict in UpgradeConflict.objects.filter(unit__in=units, upstream_revision_number__gt=0):
            self.conflicts[conflict.unit_id].append(conflict)
        self.fills: defaultdict[UUID, list[Written]] = defaultdict(list)
        for row in Fill.objects.filter(unit__in=[*self.upstreams.values(), *units]):
            self.fills[row.unit_id].append(row.written)

    def work(self, unit: Unit) -> Upgraded:
        upstream = self.upstreams.get(unit.upstream_id)
        if upstream is None:
            return new_result(self.run, unit, [NO_UPSTREAM.format(unit.slug)]), Proposal()
        numbers = unit.upstream_revision_number, upstream.head_number
        if numbers[0] >= numbers[1]:
            return new_result(self.run, unit), Proposal()
        # Read unit by unit: the batch was sized by the clones' heads, and upstream's texts may be far larger.
        texts = dict(upstream.revisions.filter(number__in=numbers).values_list("number", "text"))
        try:
            base, theirs = (parse_config(unit.toolchain, texts[number]) for number in numbers)
            head = parse_config(unit.toolchain, unit.head.text)
            merged = merge(base, theirs, head, unit.upstream_pins, managed=self.links.managed(unit, head))
        except EngineError as error:
            return new_result(self.run, unit, [f"The upgrade cannot be written: {error}"]), Proposal()
        proposal = self.proposer.propose(
            unit,
            merged.config,
            source=RevisionSource.UPGRADE,
            description=self.run.description,
            mutations=diff(head, merged.config),
            details=origin(upstream, upstream.head_number),
        )
        proposal.extra = dict(self._move(unit, upstream, base, theirs, merged))
        result = new_result(self.run, unit)
        result.conflicts = merged.conflicts
        fill_result(result, unit, proposal, head)
        return result, proposal

    def store(self, done: Sequence[tuple[Unit, Upgraded]]) -> list[RunResult]:
        if self.run.dry_run:
            return [result for _, (result, _) in done]
        barred = obstacles(self.run.actor, {unit.pk: cast("Move", p.extra) for unit, (_, p) in done if p.extra})
        pairs = [(unit, proposal) for unit, (_, proposal) in done if unit.pk not in barred]
        write_proposals(actor=self.run.actor, run=self.run, proposals=pairs)
        apply_moves(self.run, extras_of(pairs))
        for unit, (result, _) in done:
            result.revision_number = unit.head_number
        return [
            new_result(self.run, unit, [f"{unit.slug} was left as it is: {barred[unit.pk]}."])
            if unit.pk in barred
            else result
            for unit, (result, _) in done
        ]

    def _move(self, unit: Unit, upstream: Unit, base: Config, theirs: Config, merged: Merged) -> Move:
        places = {subject(conflict) for conflict in merged.conflicts}
        outdated = [
            StoredConflict(ID=str(old.pk), UpstreamRevisionNum=old.upstream_revision_number, Change=old.change)
            for old in self.conflicts[unit.pk]
            # Drop an open conflict if a new one replaces it, or upstream has since changed that value again.
            if subject(old.change) in places or (is_moot(base, old.change) and not is_moot(theirs, old.change))
        ]
        number = upstream.head_number
        new = [StoredConflict(ID=str(uuid4()), UpstreamRevisionNum=number, Change=each) for each in merged.conflicts]
        known = {_spot(written) for written in self.fills[unit.pk]}
        return {
            "UpstreamID": str(upstream.pk),
            "Old": {"Base": unit.upstream_revision_number, "Pins": unit.upstream_pins, "Conflicts": outdated},
            "New": {"Base": number, "Pins": merged.pins, "Conflicts": new},
            "Fills": [written for written in self.fills[upstream.pk] if _spot(written) not in known],
        }


def move_bases_back(run: Run, stored: Extras, redo: bool) -> None:
    """Put the upgrade on offer again. A base that has moved on since stays where it is."""
    moves: list[tuple[Unit, Move]] = [
        (unit, move if redo else {**move, "Old": move["New"], "New": move["Old"], "Fills": []}) for unit, move in stored
    ]
    still = movable({unit.pk: move for unit, move in moves})
    apply_moves(run, [(unit, move) for unit, move in moves if unit.pk in still])


def _spot(written: Written) -> tuple[str, str, str]:
    return written["ResourceType"], written["ResourceName"], written["Path"]
