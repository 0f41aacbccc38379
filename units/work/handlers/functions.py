"""Runs of kind Functions: a list of invocations on each unit."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from functions.config import Config
from functions.errors import EngineError
from functions.executor import Outcome, Pipeline
from units.diffs import unified_diff
from units.models import Run, RunResult, Source, Unit
from units.services.revisions import Change, append_revisions
from units.services.validations import Verdict, record_verdicts
from units.work.context import function_contexts
from units.work.handlers.base import new_result

VALIDATION_OUTPUTS = ("ValidationResult", "ValidationResultList")

Checks = dict[int, list[dict[str, Any]]]  # ValidationResults by the position of their invocation


@dataclass
class Worked:
    """One unit's outcome, without its parsed trees, which are many times the size of the text."""

    result: RunResult
    new_text: str | None = None
    checks_before: Checks = field(default_factory=dict)
    checks_after: Checks = field(default_factory=dict)


class FunctionsHandler:
    def __init__(self, run: Run, units: Sequence[Unit]) -> None:
        self.run = run
        self.contexts = function_contexts(units)
        self.invocations = run.parameters["FunctionInvocations"]
        self.pipeline = Pipeline(
            self.invocations, num_filters=run.parameters["NumFilters"], stop_on_error=run.parameters["StopOnError"]
        )

    def work(self, unit: Unit) -> Worked:
        old_text = unit.head.text
        try:
            outcome = self.pipeline.run(Config.parse(unit.toolchain, old_text), self.contexts[unit.pk])
        except EngineError as error:
            return Worked(new_result(self.run, unit, [str(error)]))
        worked = Worked(new_result(self.run, unit, outcome.errors))
        result = worked.result
        result.outputs, result.filtered = outcome.outputs, outcome.filtered
        _sort_checks(outcome, worked)
        # A unit with an error stays untouched, even if other invocations of the list changed its text.
        if outcome.success and outcome.config.text != old_text:
            worked.new_text = outcome.config.text
            name = f"{unit.space.slug}/{unit.slug}"
            result.changed = True
            result.mutations = [m for m in outcome.mutations if m["ResourceMutationInfo"]["MutationType"] != "None"]
            result.diff = unified_diff(old_text, worked.new_text, old_name=f"a/{name}", new_name=f"b/{name}")
            result.proposed_text = worked.new_text if self.run.dry_run else ""
        return worked

    def store(self, done: Sequence[tuple[Unit, Worked]]) -> list[RunResult]:
        if not self.run.dry_run:
            verdicts = [verdict for unit, worked in done for verdict in self._verdicts(unit, worked.checks_before)]
            append_revisions(actor=self.run.actor, changes=self._changes(done), source=Source.FUNCTION, run=self.run)
            for unit, worked in done:
                worked.result.revision_number = unit.head_number
                if worked.result.changed:
                    verdicts += self._verdicts(unit, worked.checks_after)
            record_verdicts(run=self.run, verdicts=verdicts)
        return [worked.result for _, worked in done]

    def _changes(self, done: Sequence[tuple[Unit, Worked]]) -> list[Change]:
        description = self.run.description or ", ".join(self.run.function_names)
        return [
            Change(
                unit=unit,
                base=unit.head,
                text=worked.new_text,
                encoding=unit.head.encoding,
                mutations=worked.result.mutations,
                description=description,
            )
            for unit, worked in done
            if worked.new_text is not None
        ]

    def _verdicts(self, unit: Unit, checks: Checks) -> Iterator[Verdict]:
        return (Verdict(unit.head, self.invocations[index], results) for index, results in checks.items())


def _sort_checks(outcome: Outcome, worked: Worked) -> None:
    """Tell which text each validation saw. One between two edits saw a text that no revision has."""
    checks: Checks = defaultdict(list)
    for output_type in VALIDATION_OUTPUTS:
        for result in outcome.outputs.get(output_type, []):
            checks[result["Index"]].append(result)
    if checks:
        worked.result.passed = all(result["Passed"] for results in checks.values() for result in results)
    for index, results in checks.items():
        if not outcome.mutators or index <= outcome.mutators[0]:
            worked.checks_before[index] = results
        elif index > outcome.mutators[-1]:
            (worked.checks_after if outcome.changed else worked.checks_before)[index] = results
