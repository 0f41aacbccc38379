"""Runs of kind Functions: a list of invocations on each unit."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any
from uuid import UUID

from functions.engine.executor import Outcome
from functions.errors import EngineError
from functions.model.config import Config
from functions.model.draft import Context
from functions.model.projection import NO_RESOURCES, as_projected
from functions.text.encoding import written_encoding
from functions.toolchains.opentofu import OPENTOFU
from functions.toolchains.stored import stored_config
from units.functions.queries import pipeline_of, versions_in
from units.models import RevisionSource, Run, RunResult, Unit
from units.policy.queries.context import Contexts
from units.policy.queries.labellers import labellers
from units.policy.services.validations import Verdict, record_verdicts
from units.runs.services.proposals import Proposal, Proposer, fill_result, write_proposals
from units.runs.services.results import new_result
from units.runs.services.runs import FunctionsParameters
from units.store.queries.record_edits import RecordEdit, record_edits

VALIDATION_OUTPUTS = ("ValidationResult", "ValidationResultList")

Checks = dict[int, list[dict[str, Any]]]  # ValidationResults by the position of their invocation


@dataclass
class UnitOutcome:
    """One unit's outcome, without its parsed trees, which are many times the size of the text."""

    result: RunResult
    proposal: Proposal = field(default_factory=Proposal)
    checks_before: Checks = field(default_factory=dict)
    checks_after: Checks = field(default_factory=dict)


class FunctionsHandler:
    def __init__(self, run: Run, parameters: FunctionsParameters, units: Sequence[Unit]) -> None:
        self.run, self.units = run, units
        self.contexts = Contexts(unit.head for unit in units)
        self.proposer = Proposer(units)
        self.invocations = parameters["FunctionInvocations"]
        self.versions = versions_in(run.organization_id, self.invocations)
        self.pipeline = pipeline_of(
            self.invocations,
            self.versions,
            num_filters=parameters["NumFilters"],
            stop_on_error=parameters["StopOnError"],
        )
        self.names = run.function_names
        self.clues = [*map(as_projected, self.pipeline.clues() or ())]
        self._parsed: Config | None = None

    def _is_ruled_out(self, unit: Unit, projection: str) -> bool:
        """Whether its data holds none of the texts that the functions look for. HCL's data escapes some text."""
        known = projection not in ("", NO_RESOURCES) and unit.toolchain != OPENTOFU.name
        return known and bool(self.clues) and not any(map(projection.__contains__, self.clues))

    def _parse(self, unit: Unit, projection: str) -> Config:
        """Reuse the last parse if the text is the same. Units are sorted by slug, so identical clones are adjacent."""
        last, text = self._parsed, unit.head.text
        if not (last and last.text == text and last.toolchain.name == unit.toolchain):
            self._parsed = last = stored_config(unit.toolchain, text, projection)
        return last

    def _run(self, unit: Unit, config: Config, context: Context) -> Outcome:
        runner, unit_id = self.proposer.runner, str(unit.id)
        live_state, live_revision = runner.live_states.get(unit_id, ""), partial(runner.live_revisions.of, unit_id)
        return self.pipeline.run(config, context, live_state=live_state, live_revision=live_revision)

    @cached_property
    def _record_edits(self) -> defaultdict[UUID | None, list[RecordEdit]]:
        return record_edits([unit.pk for unit in self.units])

    def _labellers(self, unit: Unit, before: Config, after: Config) -> set[int]:
        edits = [each for each in self._record_edits[unit.pk] if each.user_id != self.run.user_id]
        context, texts = self.contexts.of(unit, unit.head), (before.text, after.text)
        return labellers(edits, context, *texts, lambda other: self._run(unit, before, other).config.text)

    def _contributors(self, unit: Unit, before: Config, outcome: Outcome) -> set[int]:
        writers = {pk for step in outcome.mutators if step in self.versions for pk in self.versions[step].writers}
        return writers if outcome.reusable else writers | self._labellers(unit, before, outcome.config)

    def work(self, unit: Unit) -> UnitOutcome:
        head, projection = unit.head, unit.head_projection
        if self._is_ruled_out(unit, projection):
            result = new_result(self.run, unit)
            result.found_nothing, result.idle_steps = True, [*range(len(self.invocations))]
            return UnitOutcome(result)
        try:
            before = self._parse(unit, projection)
            outcome = self._run(unit, before, partial(self.contexts.of, unit, head))
        except EngineError as error:
            return UnitOutcome(new_result(self.run, unit, [str(error)]))
        made = UnitOutcome(new_result(self.run, unit, outcome.errors))
        made.result.outputs, made.result.filtered = outcome.outputs, outcome.filtered
        made.result.warnings, made.result.idle_steps = outcome.warnings, outcome.idle
        made.result.found_nothing = outcome.found_nothing
        if outcome.outputs:
            _sort_checks(outcome, made)
        # A unit with an error stays untouched, even if other invocations of the list changed its text.
        if outcome.success and outcome.changed:
            made.proposal = self.proposer.propose(
                unit,
                outcome.config,
                source=RevisionSource.FUNCTION,
                description=self.run.description or ", ".join(self.names),
                mutations=outcome.mutations,
                details={"Functions": self.names},
                contributors=self._contributors(unit, before, outcome),
            )
            made.proposal.verdicts = [(self.invocations[i], results) for i, results in made.checks_after.items()]
            fill_result(made.result, unit, made.proposal, before)
            was, now = (
                written_encoding(before.text, head.encoding),
                written_encoding(outcome.config.text, head.encoding),
            )
            if was != now:
                made.result.warnings.append(f"This changes the file's encoding from {was} to {now}.")
        return made

    def store(self, done: Sequence[tuple[Unit, UnitOutcome]]) -> list[RunResult]:
        if not self.run.dry_run:
            verdicts = [
                Verdict(unit.head, self.invocations[index], results)
                for unit, made in done
                for index, results in made.checks_before.items()
            ]
            proposals = [(unit, made.proposal) for unit, made in done]
            write_proposals(actor=self.run.actor, run=self.run, proposals=proposals)
            for unit, made in done:
                made.result.revision_number = unit.head_number
            record_verdicts(run=self.run, verdicts=verdicts)
        return [made.result for _, made in done]


def _sort_checks(outcome: Outcome, made: UnitOutcome) -> None:
    """Assign each validation to the text before or after the edits. One between two edits fits no revision."""
    checks: Checks = defaultdict(list)
    for output_type in VALIDATION_OUTPUTS:
        for result in outcome.outputs.get(output_type, []):
            checks[result["Index"]].append(result)
    if checks:
        made.result.passed = all(result["Passed"] for results in checks.values() for result in results)
    for index, results in checks.items():
        if not outcome.mutators or index <= outcome.mutators[0]:
            made.checks_before[index] = results
        elif index > outcome.mutators[-1]:
            (made.checks_after if outcome.changed else made.checks_before)[index] = results
