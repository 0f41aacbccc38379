"""Runs of kind Revert: merging the reverse of another run's change into each unit's head."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from functions.errors import EngineError
from functions.merge.three_way import merge
from functions.mutations.diff import diff
from functions.toolchains.table import parse_config
from units.models import RevisionSource, Run, RunKind, RunResult, Unit
from units.runs.jobs.slices import new_result
from units.runs.services.proposals import Proposal, Proposer, fill_result, write_proposals

Reverted = tuple[RunResult, Proposal]


class RevertHandler:
    def __init__(self, run: Run, units: Sequence[Unit]) -> None:
        self.run = run
        self.proposer = Proposer(units)
        origin = Run.objects.select_related("origin").get(sequels=run)
        self.undone_kind = origin.work_kind
        undone = origin.results.filter(unit__in=units).only("run", "unit", "base_number", "revision_number", "extra")
        self.undone = {result.unit_id: result for result in undone}

    def work(self, unit: Unit) -> Reverted:
        undone = self.undone[unit.pk]
        # Read unit by unit: the batch was sized by the heads, and earlier texts may be far larger.
        revisions = unit.revisions.filter(number__in=[undone.base_number, undone.revision_number])
        texts = dict(revisions.values_list("number", "text"))
        before, after = texts[undone.base_number], texts[undone.revision_number]
        try:
            configs = {text: parse_config(unit.toolchain, text) for text in {before, after, unit.head.text}}
            head = configs[unit.head.text]
            merged = merge(configs[after], configs[before], head)
        except EngineError as error:
            return new_result(self.run, unit, [str(error)]), Proposal()
        proposal = self.proposer.propose(
            unit,
            merged.config,
            source=RevisionSource.REVERT,
            description=self.run.description,
            mutations=diff(head, merged.config),
            details={"RevertedRunID": str(self.run.origin_id)},
        )
        proposal.extra = self._reversed(undone.extra)
        result = new_result(self.run, unit)
        result.conflicts = merged.conflicts
        fill_result(result, unit, proposal, head)
        return result, proposal

    def store(self, done: Sequence[tuple[Unit, Reverted]]) -> list[RunResult]:
        if not self.run.dry_run:
            pairs = [(unit, proposal) for unit, (_, proposal) in done]
            write_proposals(actor=self.run.actor, run=self.run, proposals=pairs)
            self.committed(self.run, pairs)
            for unit, (result, _) in done:
                result.revision_number = unit.head_number
        return [result for _, (result, _) in done]

    @staticmethod
    def committed(run: Run, pairs: Sequence[tuple[Unit, Proposal]]) -> None:
        """Have the kind of run that is undone put back what it changed besides text, such as a clone's base."""
        from units.wiring import HANDLERS  # noqa: PLC0415 (the table lists this class)

        by_hook = defaultdict(list)
        for unit, proposal in pairs:
            if extra := proposal.extra:
                by_hook[extra["Kind"], extra["Redo"]].append((unit, extra["Extra"]))
        for (kind, redo), extras in by_hook.items():
            if reverted := getattr(HANDLERS[kind], "reverted", None):
                reverted(run, extras, redo=redo)

    def _reversed(self, extra: dict[str, Any]) -> dict[str, Any]:
        if not extra:
            return {}
        if self.undone_kind == RunKind.REVERT:
            return {**extra, "Redo": not extra["Redo"]}
        return {"Kind": self.undone_kind, "Extra": extra, "Redo": False}
