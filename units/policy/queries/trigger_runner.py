"""Running triggers on a parsed text. Nothing here writes to the database."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NotRequired, TypedDict

from functions.api import FunctionContext, ResourceMutation
from functions.deadline import overdue
from functions.engine.executor import Outcome, Pipeline
from functions.engine.locating import Locator
from functions.errors import EngineError
from functions.model.config import Config
from functions.mutations.accumulate import accumulate
from functions.text.encoding import content_hash
from functions.text.storable import storable_text
from units.functions.queries import pipeline_of
from units.models import Trigger, Unit
from units.policy.queries.live_revisions import LiveRevisions, compares_with_live
from units.store.queries.live_states import live_states

REASON_LENGTH = 1000


class Finding(TypedDict):
    """What a trigger found, as REST shows it: a ValidationResult, with the trigger and the first place at fault."""

    Trigger: str
    TriggerID: str
    TriggerVersion: int
    Gate: str
    Warn: bool
    FunctionName: str
    FunctionVersion: NotRequired[int]
    Arguments: list[Any]
    Index: int
    Passed: bool
    Broken: bool
    Details: list[str]
    FailedAttributes: list[Any]
    Reason: str
    Path: str
    Line: int | None


@dataclass
class Triggered:
    """The text after the mutating triggers, and what each trigger found on it."""

    config: Config
    mutations: list[ResourceMutation] = field(default_factory=list)
    mutators: list[str] = field(default_factory=list)  # the slugs of those that changed the text, by mutation Index
    saved_functions: list[str] = field(default_factory=list)  # the versions that those ran
    findings: list[Finding] = field(default_factory=list)
    contributors: set[int] = field(default_factory=set)  # the IDs of the users whose doing the change is

    @property
    def summary(self) -> str:
        """What changed the text, for a revision's description."""
        return ", ".join(self.mutators) + (f" ({', '.join(self.saved_functions)})" if self.saved_functions else "")

    @property
    def details(self) -> dict[str, list[str]]:
        """The same, for a revision's details."""
        return {"Triggers": self.mutators} | ({"SavedFunctions": self.saved_functions} if self.saved_functions else {})

    @property
    def failures(self) -> dict[str, str]:
        """The reason of each trigger that did not pass and is more than a warning, by gate name."""
        # A warning that the request's deadline cut off was not given by the trigger, and a mutator was skipped.
        failed = [each for each in self.findings if not (each["Passed"] or (each["Warn"] and not overdue()))]
        return {each["Gate"]: each["Reason"] for each in failed}


class TriggerRunner:
    """Binds each trigger's arguments once. On any unit but `units`, a comparison with what is live fails."""

    def __init__(self, units: Sequence[Unit]) -> None:
        self.live_states, self.live_revisions = live_states(units), LiveRevisions(units)
        self._pipelines: dict[Trigger, Pipeline] = {}

    def mutate(
        self, triggers: Sequence[Trigger], config: Config, context: FunctionContext, done: Collection[Trigger] = ()
    ) -> Triggered:
        """Run each mutating trigger once. Those `done` on this very text are skipped until another has changed it."""
        triggered = Triggered(config)
        for trigger in triggers:
            if not trigger.mutating or (trigger in done and not triggered.mutators):
                continue
            outcome = self._run(trigger, triggered.config, context)
            triggered.findings.append(_broken(trigger, outcome) if outcome.errors else finding(trigger))
            if outcome.changed:
                numbered = _numbered(outcome.mutations, len(triggered.mutators))
                triggered.config, triggered.mutations = outcome.config, accumulate(triggered.mutations, numbered)
                triggered.mutators.append(trigger.slug)
                if trigger.function_version:
                    triggered.saved_functions.append(str(trigger.function_version))
                    triggered.contributors.update(trigger.function_version.writers)
        if triggered.config.text == config.text:
            return Triggered(triggered.config, findings=triggered.findings)
        return triggered

    def validate(self, triggers: Sequence[Trigger], config: Config, context: FunctionContext) -> list[Finding]:
        """Run each validating trigger. The context is that of the revision which has, or will have, this text."""
        validating = [trigger for trigger in triggers if not trigger.mutating]
        if validating:
            context = {**context, "PreviousContentHash": content_hash(config.text)}
        return [_judged(trigger, self._run(trigger, config, context)) for trigger in validating]

    def run(self, triggers: Sequence[Trigger], config: Config, context: FunctionContext) -> Triggered:
        """Mutate, then validate. For the clone events, whose findings are not stored."""
        triggered = self.mutate(triggers, config, context)
        triggered.findings += self.validate(triggers, triggered.config, context)
        return triggered

    def _run(self, trigger: Trigger, config: Config, context: FunctionContext) -> Outcome:
        if trigger not in self._pipelines:
            self._pipelines[trigger] = trigger_pipeline(trigger)
        unit_id = context.get("UnitID", "")
        live_state, live_revision = self.live_states.get(unit_id, ""), partial(self.live_revisions.of, unit_id)
        return self._pipelines[trigger].run(config, context, live_state=live_state, live_revision=live_revision)


def trigger_pipeline(trigger: Trigger) -> Pipeline:
    return pipeline_of([trigger.invocation], {0: trigger.function_version} if trigger.function_version else {})


def finding(trigger: Trigger, reason: str = "", *, broken: bool = False) -> Finding:
    """A pass, or with a reason a failure."""
    reason = storable_text(reason[:REASON_LENGTH])
    found: Finding = {
        "Trigger": trigger.slug,
        "TriggerID": str(trigger.pk),
        "TriggerVersion": trigger.version,
        "Gate": trigger.gate_name,
        "Warn": trigger.warn,
        "FunctionName": trigger.function_name,
        "Arguments": trigger.arguments,
        "Index": 0,
        "Passed": not reason,
        "Broken": broken,
        "Details": [reason] if reason else [],
        "FailedAttributes": [],
        "Reason": reason,
        "Path": "",
        "Line": None,
    }
    if trigger.function_version:
        found["FunctionVersion"] = trigger.function_version.number
    return found


def _broken(trigger: Trigger, outcome: Outcome) -> Finding:
    cause = outcome.errors[0].partition("): ")[2] if outcome.errors else "it gave no verdict"
    return finding(trigger, f"{trigger.function_name} could not run: {cause}", broken=True)


def _judged(trigger: Trigger, outcome: Outcome) -> Finding:
    verdicts = [*outcome.outputs.get("ValidationResult", []), *outcome.outputs.get("ValidationResultList", [])]
    if outcome.errors or not verdicts:
        return _broken(trigger, outcome)
    [verdict] = verdicts
    if verdict["Passed"]:
        # A comparison says what it compared with, or that there was nothing.
        return {**finding(trigger), "Details": verdict.get("Details", []) if compares_with_live(trigger) else []}
    details, attributes = verdict.get("Details", []), verdict.get("FailedAttributes", [])
    name = trigger.function_name
    reasons = details or [f"{name} objects to {each['Path']} in {each['ResourceName']}" for each in attributes]
    locator = Locator(outcome.config)
    found = finding(trigger, (reasons[0] + _more(reasons, locator) if reasons else "") or f"{name} did not pass.")
    found["Details"], found["FailedAttributes"] = details, attributes
    if not attributes and (first := next(locator.objections(details, []), None)) and first.path:
        found["Path"], found["Line"] = first.path, first.line
    else:
        found["Path"] = attributes[0]["Path"] if attributes else ""
        found["Line"] = _line(outcome.config, found)
    return found


def _more(reasons: list[str], locator: Locator) -> str:
    """How many reasons follow the first, and which other resources they name."""
    if len(reasons) == 1:
        return ""
    _, *others = dict.fromkeys(map(locator.named_in, reasons))
    names = ", ".join(str(resource) for resource in others if resource)
    return f" (and {len(reasons) - 1} more{f'; also failing: {names}' if names else ''})"


def _line(config: Config, found: Finding) -> int | None:
    """The line of the first failed attribute, or else of the resource that the first detail names."""
    if attributes := found["FailedAttributes"]:
        identity = attributes[0]["ResourceType"], attributes[0]["ResourceName"]
        named = [resource for resource in config.resources if (resource.type, resource.name) == identity]
    else:
        reason = next(iter(found["Details"]), "")
        named = [resource for resource in config.resources if resource.name in reason]
        named.sort(key=lambda resource: (-len(resource.name), resource.type not in reason))
    if not named:
        return None
    with suppress(EngineError):  # a plug-in's path may be one that cannot be read
        return named[0].line(found["Path"])
    return named[0].line()


def _numbered(mutations: list[ResourceMutation], index: int) -> list[ResourceMutation]:
    return [
        {
            **mutation,
            "ResourceMutationInfo": {**mutation["ResourceMutationInfo"], "Index": index},
            "PathMutationMap": {path: {**info, "Index": index} for path, info in mutation["PathMutationMap"].items()},
        }
        for mutation in mutations
    ]
