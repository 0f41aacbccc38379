"""What saving a text would bring, and what a function would make of it. Nothing here writes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import partial
from itertools import islice

from functions.api import UNSET_ID, FunctionContext, FunctionInvocation
from functions.catalog import FUNCTIONS
from functions.deadline import overdue
from functions.engine.executor import Outcome, Pipeline
from functions.engine.locating import Locator, Objection
from functions.model.config import Config
from functions.text.diff import line_opcodes, split_lines
from functions.toolchains.kubernetes.types import TOOLCHAIN as KUBERNETES
from functions.toolchains.secret_data import secret_warnings
from units.access.queries.roles import require_in_space
from units.functions.queries import pinned, pipeline_of, versions_in
from units.models import Actor, Role, Trigger, Unit
from units.policy.queries.context import function_contexts, unwritten_context
from units.policy.queries.live_revisions import LiveRevisions
from units.policy.queries.trigger_runner import REASON_LENGTH, Finding, Triggered, TriggerRunner
from units.policy.queries.triggers import TriggersInForce
from units.store.queries.live_states import live_states

SCHEMA = "schema"
DEADLINE = "deadline"
SCHEMA_FUNCTIONS = ("validate", "vet-schemas")
PROBLEMS_PER_CHECK = 100


class Severity(StrEnum):
    ERROR = "Error"  # would close a gate
    WARNING = "Warning"


@dataclass(frozen=True)
class Problem:
    check: str
    severity: Severity
    message: str
    line: int | None  # in the text as it was given
    path: str


@dataclass
class Checked:
    triggered: Triggered
    secret_warnings: list[str]
    problems: list[Problem] = field(default_factory=list)
    passed: list[str] = field(default_factory=list)
    truncated: bool = False

    @property
    def errors(self) -> int:
        return sum(problem.severity is Severity.ERROR for problem in self.problems)

    @property
    def unfinished(self) -> bool:
        return any(problem.check == DEADLINE for problem in self.problems)

    def add(self, check: str, severity: Severity, objections: Iterable[Objection]) -> None:
        found = list(islice(objections, PROBLEMS_PER_CHECK + 1))
        self.truncated |= len(found) > PROBLEMS_PER_CHECK
        self.problems += [
            Problem(check, severity, message[:REASON_LENGTH], line, path)
            for message, line, path in found[:PROBLEMS_PER_CHECK]
        ]
        if not found:
            self.passed.append(check)


def check_unsaved(*, actor: Actor, unit: Unit, config: Config) -> Checked:
    """Run the triggers as a save would, then the schema on their result. The unit may be one that is not stored."""
    return next(check_all_unsaved(actor=actor, texts=[(unit, config)]))


def check_all_unsaved(*, actor: Actor, texts: Sequence[tuple[Unit, Config]]) -> Iterator[Checked]:
    """The same for many texts, each when it is asked for. The queries do not grow with their number."""
    units = [unit for unit, _ in texts]
    for space in {unit.space for unit in units}:
        require_in_space(actor, space, Role.VIEWER)
    in_force, runner = TriggersInForce.on(units), TriggerRunner(units)
    for (unit, config), context in zip(texts, _contexts(texts), strict=True):
        yield _check(unit, config, context, in_force.of(unit), runner)


def _check(
    unit: Unit, config: Config, context: FunctionContext, triggers: Sequence[Trigger], runner: TriggerRunner
) -> Checked:
    triggered = runner.mutate(triggers, config, context)
    if triggered.mutators:
        context = unwritten_context(unit, triggered.config.text, context["RevisionNum"] + 1, UNSET_ID)
    triggered.findings += runner.validate(triggers, triggered.config, context)

    checked, locator = Checked(triggered, secret_warnings(config.resources)), Locator(triggered.config)
    late = overdue()
    for finding in triggered.findings:
        if late and finding["Broken"]:
            continue  # A worker may well have the time for it, so this says nothing about its gate.
        checked.add(finding["Gate"], Severity.WARNING if finding["Warn"] else Severity.ERROR, _of(finding, locator))
    if unit.toolchain == KUBERNETES and not (late or _checks_schema(triggers)):
        checked.add(SCHEMA, Severity.WARNING, _schema_objections(triggered.config, context, locator))
    if late := overdue():
        checked.add(DEADLINE, Severity.ERROR, [Objection(f"The checks did not all finish: {late}", None)])
    if triggered.mutators:
        typed = _typed_lines(config.text, triggered.config.text)
        checked.problems = [replace(each, line=typed.get(each.line or 0)) for each in checked.problems]
    checked.problems.sort(key=lambda each: (each.severity is not Severity.ERROR, each.line or 0))
    return checked


def try_unsaved(*, actor: Actor, unit: Unit, config: Config, invocation: FunctionInvocation) -> Outcome:
    """Run one function with the unit's context and live state."""
    require_in_space(actor, unit.space, Role.VIEWER)
    invocations = pinned(unit.space.organization_id, [invocation])
    pipeline = pipeline_of(invocations, versions_in(unit.space.organization_id, invocations))
    if pipeline.mutating:
        require_in_space(actor, unit.space, Role.EDITOR)
    live_state = live_states([unit]).get(str(unit.pk), "")
    live_revision = partial(LiveRevisions([unit]).of, str(unit.pk))
    return pipeline.run(config, _contexts([(unit, config)])[0], live_state=live_state, live_revision=live_revision)


def _contexts(texts: Sequence[tuple[Unit, Config]]) -> list[FunctionContext]:
    unchanged = [unit for unit, config in texts if unit.head_number and unit.head.text == config.text]
    of_heads = function_contexts(unchanged) if unchanged else {}
    return [
        of_heads.get(unit.pk) or unwritten_context(unit, config.text, unit.head_number + 1, UNSET_ID)
        for unit, config in texts
    ]


def _checks_schema(triggers: Sequence[Trigger]) -> bool:
    return any(each.function_name in SCHEMA_FUNCTIONS and not each.where_resource for each in triggers)


def _of(finding: Finding, locator: Locator) -> Iterator[Objection]:
    if finding["Passed"]:
        return
    if finding["Details"] or finding["FailedAttributes"]:
        yield from locator.objections(finding["Details"], finding["FailedAttributes"])
    else:
        yield Objection(finding["Reason"], finding["Line"])


def _schema_objections(config: Config, context: FunctionContext, locator: Locator) -> Iterator[Objection]:
    outcome = Pipeline(FUNCTIONS, [{"FunctionName": SCHEMA_FUNCTIONS[0]}]).run(config, context)
    yield from (Objection(error, None) for error in outcome.errors)
    for verdict in outcome.outputs.get("ValidationResult", []):
        yield from locator.objections(verdict.get("Details", []), verdict.get("FailedAttributes", []))


def _typed_lines(typed: str, triggered: str) -> dict[int, int]:
    """For each line of the text after the triggers, the typed line that it came from or was put after."""
    return {
        line + 1: max(min(start + line - new_start + 1, end), 1)
        for _, start, end, new_start, new_end in line_opcodes(split_lines(typed), split_lines(triggered))
        for line in range(new_start, new_end)
    }
