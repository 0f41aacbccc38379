"""Run a list of invocations on one unit after another."""

import difflib
import logging
import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from functions.api import EMPTY_CONTEXT, FunctionContext, FunctionInvocation, ResourceMutation
from functions.deadline import check_deadline, overdue
from functions.engine.evaluators import check_evaluator, evaluate
from functions.engine.function import Function
from functions.engine.outputs import add_output
from functions.errors import EngineError, InvocationError
from functions.languages.where.content import content_condition
from functions.limits import LIMITS, too_deep
from functions.model.collector import collector_paused
from functions.model.config import Config
from functions.model.draft import Condition, Context, DraftResource, FindLiveRevision, Unit
from functions.mutations.accumulate import accumulate
from functions.mutations.diff import diff_edit
from functions.text.storable import storable_text
from functions.toolchains.table import TOOLCHAINS

log = logging.getLogger(__name__)


@dataclass
class Outcome:
    config: Config
    changed: bool = False
    filtered: bool = False  # a filter did not pass, which ended the run
    reusable: bool = True  # it depends only on the text, so another unit with this text can share it
    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    outputs: dict[str, Any] = field(default_factory=dict)
    mutations: list[ResourceMutation] = field(default_factory=list)
    mutators: list[int] = field(default_factory=list)
    idle: list[int] = field(default_factory=list)  # the positions of the steps that found nothing to read or change
    found: bool = False  # a step that reads or changes found something

    @property
    def found_nothing(self) -> bool:
        return bool(self.idle) and self.success and not (self.found or self.filtered)

    @property
    def success(self) -> bool:
        return not self.errors


def _conditions(where_resource: str) -> list[Condition]:
    try:
        return [content_condition(where_resource)] if where_resource else []
    except EngineError as error:
        raise EngineError(f"WhereResource: {error}") from None


class _UnitWithDeadline(Unit):
    """Stops a function that looks through all resources again for each item of a long list."""

    def of_type(self, resource_type: str) -> list[DraftResource]:
        check_deadline()
        return super().of_type(resource_type)


class _Step:
    """An invocation. Its arguments are bound once for all units, unless an evaluator computes one."""

    def __init__(self, catalog: Mapping[str, Function], position: int, invocation: FunctionInvocation) -> None:
        self.position, self.name = position, invocation.get("FunctionName") or ""
        self._catalog, self.function = catalog, catalog.get(self.name)
        self._given = invocation.get("Arguments") or []
        self._where = invocation.get("WhereResource") or ""
        self.is_computed = any(argument.get("Evaluator") for argument in self._given)
        self._bound: list[Any] | None = None

    def function_for(self, toolchain: str | None) -> Function:
        if self.function is None:
            close = difflib.get_close_matches(self.name[:100], self._catalog, n=1)
            raise EngineError("unknown function" + (f"; did you mean {close[0]}?" if close else ""))
        if toolchain and toolchain not in self.function.signature["Toolchains"]:
            raise EngineError(f"unknown function for {toolchain}")
        return self.function

    def arguments(self, function: Function, context: FunctionContext | None) -> list[Any]:
        """Without a context, computed arguments are only checked for their syntax."""
        if self._bound is not None:
            return self._bound
        values = []
        for parameter, given in zip(function.parameters, function.assign(self._given), strict=True):
            if not given and not parameter.variadic:
                values.append(parameter.default)
            for argument in given:
                value, evaluator = argument.get("Value"), argument.get("Evaluator")
                try:
                    if not evaluator:
                        values.append(parameter.cast(value))
                    elif context is None:
                        check_evaluator(evaluator, value)
                    else:
                        values.append(parameter.cast(evaluate(evaluator, value, context)))
                except EngineError as error:
                    raise EngineError(f"argument {parameter.name}: {error}") from None
        if not self.is_computed:
            self._bound = values
        return values

    def clue(self) -> str:
        """A text that a unit must contain for this step to have any effect. Empty if none is known."""
        if not (self.function and self.function.only_with) or self.is_computed or self._where:
            return ""
        names = [parameter.name for parameter in self.function.parameters]
        [argument] = self.function.assign(self._given)[names.index(self.function.only_with)]
        # A chart keeps an image's registry and repository apart, so only the last segment is sure to be there.
        return "" if argument["Value"] == "*" else str(argument["Value"]).rstrip("/").rpartition("/")[2]

    def conditions(self) -> list[Condition]:
        return _conditions(self._where)

    def failure(self, error: Exception) -> InvocationError:
        reason = storable_text(str(error))
        if isinstance(error, RecursionError):
            reason = too_deep()
        elif not isinstance(error, EngineError):
            # Only the type and the frames are logged: a message could hold configuration values.
            frames = "".join(traceback.format_tb(error.__traceback__))
            log.error("%s raised %s\n%s", self.name, type(error).__name__, frames)
            reason = f"the function failed with {type(error).__name__}; the server's log has the details"
        return InvocationError(self.position, self.name[:100], reason)


class Pipeline:
    def __init__(
        self,
        catalog: Mapping[str, Function],
        invocations: Sequence[FunctionInvocation],
        *,
        num_filters: int = 0,
        stop_on_error: bool = False,
        where_resource: str = "",
    ) -> None:
        if len(invocations) > LIMITS.invocations:
            raise EngineError(f"there are {len(invocations)} invocations; {LIMITS.describe('invocations')}")
        self._steps = [_Step(catalog, position, invocation) for position, invocation in enumerate(invocations)]
        self._stop_on_error, self._conditions = stop_on_error, _conditions(where_resource)
        self._last: tuple[Config, Outcome] | None = None
        self._signatures = [step.function.signature for step in self._steps if step.function]
        validating = [step for step in self._steps if step.function and step.function.signature["Validating"]]
        self._filters = set(validating[: max(num_filters, 0)])
        # A misspelt filter must not let the changes that it was meant to guard go ahead.
        self._filters.update(step for step in self._steps[: max(num_filters, 0)] if step.function is None)

    @property
    def mutating(self) -> bool:
        return any(signature["Mutating"] for signature in self._signatures)

    def toolchains(self) -> list[str]:
        """The toolchains that have every function of the list."""
        return [name for name in TOOLCHAINS if all(name in signature["Toolchains"] for signature in self._signatures)]

    def clues(self) -> list[str] | None:
        """Texts of which a unit must contain one to be affected, or None if any unit may be. Call `check` first."""
        clues = [step.clue() for step in self._steps]
        return clues if all(clues) and not self._conditions else None

    def check(self, toolchain_name: str | None = None) -> None:
        """Raise InvocationError for the first fault that shows without running anything."""
        for step in self._steps:
            try:
                step.arguments(step.function_for(toolchain_name), None)
                step.conditions()
            except EngineError as error:
                raise step.failure(error) from None

    def run(
        self,
        config: Config,
        context: Context,
        *,
        live_state: str = "",
        live_revision: FindLiveRevision | None = None,
    ) -> Outcome:
        """Run the steps. If `config` is the same object as last time, that outcome is returned if it is reusable."""
        if self._last and self._last[0] is config:
            return self._last[1]
        outcome = Outcome(config)
        whole_context = partial(_completed, context, config)
        for step in self._steps:
            try:
                with collector_paused(outcome.config.text):
                    self._run_step(step, outcome, whole_context, live_state, live_revision)
            except Exception as error:  # one function's bug must not take down the work on other units
                outcome.errors.append(str(step.failure(error)))
                if self._stop_on_error or step in self._filters or overdue():
                    break
            if outcome.filtered:
                break
        outcome.changed = outcome.config.text != config.text
        self._last = (config, outcome) if outcome.reusable and outcome.success else None
        return outcome

    def _run_step(
        self,
        step: _Step,
        outcome: Outcome,
        context: Callable[[], FunctionContext],
        live_state: str,
        live_revision: FindLiveRevision | None,
    ) -> None:
        check_deadline()
        before = outcome.config
        function = step.function_for(before.toolchain.name)
        live_revision = live_revision if function.reads_live_revision else None
        unit = _UnitWithDeadline(before, context, live_state, self._conditions + step.conditions(), live_revision)
        output = function.run(unit, *step.arguments(function, context() if step.is_computed else None))
        check_deadline()  # The function may have caught the deadline's error, and judged without having looked.
        for message in unit.warnings:
            outcome.warnings.append(f"{step.name}: {message}")
        outcome.reusable &= function.signature["Hermetic"] and not (unit.looked_outside or step.is_computed)
        if step in self._filters and not output["Passed"]:
            outcome.filtered = True
        elif not function.signature["Mutating"]:
            add_output(outcome.outputs, function.output_type, output, step.position)
        elif (after := unit.written()).text != before.text:
            outcome.mutations = accumulate(outcome.mutations, diff_edit(before, after, unit, step.position))
            outcome.config = after
            outcome.mutators.append(step.position)
        if not _found_something(function, unit, output):
            outcome.idle.append(step.position)
        elif not function.signature["Validating"]:
            outcome.found = True


def _completed(context: Context, config: Config) -> FunctionContext:
    return {**EMPTY_CONTEXT, **(context() if callable(context) else context), "ToolchainType": config.toolchain.name}


def _found_something(function: Function, unit: Unit, output: object) -> bool:
    if function.signature["Mutating"]:
        return unit.visited
    # A check that had no resource to look at passes, which must not be mistaken for a real pass.
    return bool(unit.resources) if function.signature["Validating"] else output != []
