"""What a run would write to a unit, triggers included. Every run that changes text goes through here.

A proposal is made outside any transaction and is plain data, so a dry run can store it and a commit write it as it is.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from uuid import UUID

from functions.api import FunctionContext, FunctionInvocation, ResourceMutation
from functions.model.config import Config
from functions.model.projection import project
from functions.mutations.diff import of_changed_resources
from functions.toolchains.table import parse_config
from units.models import Actor, Revision, RevisionSource, Run, RunResult, Trigger, Unit
from units.models.base import ordered_id_text
from units.policy.queries.context import context_digest, present_digests, unwritten_context
from units.policy.queries.labellers import labellers
from units.policy.queries.live_revisions import reads_record
from units.policy.queries.trigger_runner import Finding, Triggered, TriggerRunner
from units.policy.queries.triggers import TriggersInForce
from units.policy.services.checks import queue_check
from units.policy.services.news import announce_closed_gates
from units.policy.services.results import record_findings
from units.policy.services.validations import Verdict, record_verdicts
from units.queue.kinds import Extras
from units.runs.queries.written import describe_change
from units.runs.services.grouping import group_of
from units.store.queries.record_edits import record_edits
from units.store.services.revisions import Change, StagedRevisions, append_revisions


@dataclass(kw_only=True)
class Step:
    """One revision to be. Its ID is settled here, because triggers are told it."""

    text: str
    source: str
    description: str
    mutations: list[ResourceMutation]
    details: dict[str, Any]
    projection: str
    revision_id: str = field(default_factory=ordered_id_text)
    contributors: list[int] = field(default_factory=list)  # as in `Change`
    author_id: int | None = None  # as in `Change`
    encoding: str = ""  # by default the head's


@dataclass(kw_only=True)
class Proposal:
    """No steps if nothing changes; else the change, and a follow-up if mutating triggers changed it further."""

    steps: list[Step] = field(default_factory=list)
    trigger_results: list[Finding] = field(default_factory=list)  # on the final text
    verdicts: list[tuple[FunctionInvocation, list[dict[str, Any]]]] = field(default_factory=list)  # on the first step
    digest: str = ""  # of the triggers that were in force
    context: str = ""  # a digest of what they were told about the unit
    extra: dict[str, Any] = field(default_factory=dict)  # what else the run's kind stores on commit
    config: Config | None = field(default=None, compare=False)  # the final text, parsed, until `fill_result`

    @property
    def text(self) -> str | None:
        return self.steps[-1].text if self.steps else None

    def to_json(self) -> dict[str, Any]:
        stored = {name: value for name, value in vars(self).items() if name != "config"}
        return {**stored, "steps": [vars(step) for step in self.steps]}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Proposal":
        return cls(**{**stored, "steps": [Step(**step) for step in stored["steps"]]})


class Proposer:
    """Reads the triggers and live states of a slice's units once. After that it does engine work."""

    def __init__(self, units: Sequence[Unit]) -> None:
        self.triggers = TriggersInForce.on(units)
        self.runner = TriggerRunner(units)
        exposed = [unit.pk for unit in units if any(t.mutating and t.contextual for t in self.triggers.of(unit))]
        self.record_edits = record_edits(exposed)

    def digest(self, unit: Unit) -> str:
        return self.triggers.digest(unit)

    def propose(
        self,
        unit: Unit,
        config: Config,
        *,
        source: RevisionSource,
        description: str,
        mutations: Sequence[ResourceMutation],
        details: Mapping[str, Any] | None = None,
        contributors: Collection[int] = (),
    ) -> Proposal:
        """What follows from putting `config` on top of the unit's head."""
        proposal = Proposal(digest=self.digest(unit))
        if unit.head_number and config.text == unit.head.text:
            return proposal
        proposal.steps.append(_step(config, source, description, mutations, details or {}, contributors))
        proposal.config = config
        if triggers := self.triggers.of(unit):
            context = _context_after(unit, proposal)
            self.conclude(unit, proposal, triggers, self.mutate(unit, config, context), context)
            proposal.context = context_digest(unit)
        return proposal

    def mutate(self, unit: Unit, config: Config, context: FunctionContext, done: Collection[Trigger] = ()) -> Triggered:
        """Run the unit's mutating triggers, and find whose labels they wrote."""
        run = partial(self.runner.mutate, self.triggers.of(unit), config, done=done)
        mutated = run(context)
        if mutated.mutators:
            edits, texts = self.record_edits[unit.pk], (config.text, mutated.config.text)
            mutated.contributors |= labellers(edits, context, *texts, lambda other: run(other).config.text)
        return mutated

    def conclude(
        self, unit: Unit, proposal: Proposal, triggers: Sequence[Trigger], mutated: Triggered, context: FunctionContext
    ) -> None:
        """Add the mutating triggers' follow-up, if they made one, and validate the text that results."""
        if mutated.mutators:
            description, details = f"Triggers: {mutated.summary}", mutated.details
            source = RevisionSource.TRIGGER
            proposal.steps.append(
                _step(mutated.config, source, description, mutated.mutations, details, mutated.contributors)
            )
            proposal.config = mutated.config
            context = _context_after(unit, proposal)
        proposal.trigger_results += mutated.findings + self.runner.validate(triggers, mutated.config, context)


def stage_proposals(run: Run, proposals: Sequence[tuple[Unit, Proposal]]) -> StagedRevisions:
    """For `write_proposals`, before its transaction. It takes away the steps' mutations and projections."""
    staged = StagedRevisions(run.actor, _layers(proposals), run, checked=True)
    # Thousands of proposals wait in memory, and those and the findings are most of each.
    findings: list[Finding] = []
    for _, proposal in proposals:
        if proposal.trigger_results == findings:
            proposal.trigger_results = findings
        findings = proposal.trigger_results
        for step in proposal.steps:
            step.mutations.clear()
            step.projection = ""
    return staged


def write_proposals(
    *, actor: Actor, run: Run, proposals: Sequence[tuple[Unit, Proposal]], staged: StagedRevisions | None = None
) -> None:
    """Write the steps and the triggers' results, inside the caller's transaction, in a fixed number of queries.

    A result whose trigger or context has changed since is dropped: its gate is pending, and a check is queued.
    """
    changing = [(unit, proposal) for unit, proposal in proposals if proposal.steps]
    if staged:
        staged.append()
    else:
        append_steps(actor=actor, run=run, proposals=changing)
    # The run's own checks saw the text before any trigger's follow-up.
    verdicts = [Verdict(Revision(id=p.steps[0].revision_id), *verdict) for _, p in changing for verdict in p.verdicts]
    record_verdicts(run=run, verdicts=verdicts)
    in_force = TriggersInForce.on(unit for unit, _ in changing)
    guarded = [(unit, proposal, triggers) for unit, proposal in changing if (triggers := in_force.of(unit))]
    contexts = present_digests([unit for unit, _, triggers in guarded if any(map(reads_record, triggers))])
    found, unchecked = {}, []
    sound_in: dict[tuple[UUID, str, bool], set[tuple[str, int]]] = {}
    for unit, proposal, triggers in guarded:
        case = unit.space_id, unit.toolchain, contexts.get(unit.pk) == proposal.context
        if (sound := sound_in.get(case)) is None:
            sound = sound_in[case] = {(str(t.pk), t.version) for t in triggers if case[2] or not reads_record(t)}
        kept = [each for each in proposal.trigger_results if (each["TriggerID"], each["TriggerVersion"]) in sound]
        found[unit.head.pk] = kept
        if len(kept) < len(triggers):
            unchecked.append(unit.pk)
    announce_closed_gates(run, record_findings(run, found, new_revisions=True))
    if unchecked:
        queue_check(actor, Unit.objects.among(unchecked))


def extras_of(proposals: Sequence[tuple[Unit, Proposal]]) -> Extras:
    return [(unit, proposal.extra) for unit, proposal in proposals if proposal.extra]


def append_steps(*, actor: Actor, run: Run, proposals: Sequence[tuple[Unit, Proposal]]) -> None:
    """Append every first step, then every follow-up. The caller sees to the triggers' results."""
    for source, changes in _layers(proposals):
        append_revisions(actor=actor, changes=changes, source=source, run=run, checked=True)


def _layers(proposals: Sequence[tuple[Unit, Proposal]]) -> Iterator[tuple[RevisionSource, list[Change]]]:
    """Each is based on the heads that the units have when it is asked for."""
    rounds = defaultdict(list)
    for unit, proposal in proposals:
        for position, step in enumerate(proposal.steps):
            rounds[position, step.source].append((unit, step))
    for (_, source), steps in sorted(rounds.items()):
        yield RevisionSource(source), [_change(unit, step) for unit, step in steps]


def fill_result(result: RunResult, unit: Unit, proposal: Proposal, before: Config | None = None) -> None:
    """Describe the proposal in a run's result. Call it before writing, and after setting `proposal.extra`.

    `before` is the unit's head, if the caller has parsed it.
    """
    result.trigger_results, result.triggers_digest = proposal.trigger_results, proposal.digest
    result.extra = proposal.extra
    if any(not (each["Passed"] or each["Warn"]) for each in proposal.trigger_results):
        result.passed = False
    if proposal.steps:
        result.changed = True
        if result.run.dry_run or result.run.change_set_id:
            describe_change(result, unit.full_name, unit.head.text, proposal.steps)
        else:
            result.written_as = unit.full_name
    if proposal.config:
        result.group, result.summary = group_of(before or parse_config(unit.toolchain, unit.head.text), proposal.config)
        proposal.config = None  # a parse is many times the size of its text, and a slice holds many proposals
    if result.run.dry_run and (proposal.steps or proposal.extra):
        result.proposal = proposal.to_json()


def _step(
    config: Config,
    source: RevisionSource,
    description: str,
    mutations: Sequence[ResourceMutation],
    details: Mapping[str, Any],
    contributors: Collection[int],
) -> Step:
    return Step(
        text=config.text,
        source=source.value,
        description=description,
        mutations=of_changed_resources(mutations),
        details=dict(details),
        projection=project(config),
        contributors=sorted(contributors),
    )


def _context_after(unit: Unit, proposal: Proposal) -> FunctionContext:
    last = proposal.steps[-1]
    return unwritten_context(unit, last.text, unit.head_number + len(proposal.steps), last.revision_id)


def _change(unit: Unit, step: Step) -> Change:
    return Change(
        unit=unit,
        base=unit.head if unit.head_number else None,
        text=step.text,
        encoding=step.encoding,
        mutations=step.mutations,
        description=step.description,
        details=step.details,
        projection=step.projection,
        revision_id=UUID(step.revision_id),
        contributors=step.contributors,
        author_id=step.author_id,
    )
