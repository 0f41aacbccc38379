"""Runs of kind StarterPreview: the starter set's checks on each head, stored only as the run's results."""

from collections.abc import Sequence

from functions.errors import EngineError
from functions.toolchains.stored import stored_config
from units.models import Run, RunResult, Unit
from units.policy.queries.context import function_contexts
from units.policy.queries.starter import StarterChoice, starter_triggers
from units.policy.queries.trigger_runner import TriggerRunner, finding
from units.runs.services.results import new_result


class StarterPreviewHandler:
    def __init__(self, run: Run, choice: StarterChoice, units: Sequence[Unit]) -> None:
        self.run, self.runner = run, TriggerRunner(units)
        self.triggers = starter_triggers(choice, run.organization, run.space)
        self.contexts = function_contexts(units)

    def work(self, unit: Unit) -> RunResult:
        try:
            config = stored_config(unit.toolchain, unit.head.text, unit.head_projection)
        except EngineError as error:
            findings = [finding(each, f"The text cannot be read: {error}", broken=True) for each in self.triggers]
        else:
            findings = self.runner.validate(self.triggers, config, self.contexts[unit.pk])
        result = new_result(self.run, unit)
        result.trigger_results = [each for each in findings if not each["Passed"]]
        result.summary = " ".join(each["Trigger"] for each in result.trigger_results)
        result.passed = not result.trigger_results
        return result

    def store(self, done: Sequence[tuple[Unit, RunResult]]) -> list[RunResult]:
        return [result for _, result in done]
