"""Runs of kind Triggers: each trigger that has no result yet, on each unit's head or on one earlier revision."""

from collections.abc import Sequence
from dataclasses import dataclass

from functions.errors import EngineError
from functions.model.config import Config
from functions.toolchains.stored import stored_config
from units.models import Revision, Run, RunResult, Trigger, Unit
from units.policy.queries.context import context_digest, function_contexts, present_digests
from units.policy.queries.live_revisions import reads_record
from units.policy.queries.results import stored_findings
from units.policy.queries.trigger_runner import Finding, finding
from units.policy.queries.triggers import TriggersInForce
from units.policy.services.checks import TriggersParameters, queue_check
from units.policy.services.news import announce_closed_gates
from units.policy.services.results import record_findings
from units.runs.services.proposals import Proposal, Proposer, append_steps, fill_result
from units.runs.services.results import new_result


@dataclass
class UnitChecks:
    result: RunResult
    proposal: Proposal


class TriggersHandler:
    def __init__(self, run: Run, parameters: TriggersParameters, units: Sequence[Unit]) -> None:
        self.run = run
        self.number = parameters.get("RevisionNum")
        self.proposer = Proposer(units)
        self.revisions = {unit.pk: self._revision(unit) for unit in units}
        self.contexts = function_contexts(units, self.revisions)
        self.known = stored_findings(revision.pk for revision in self.revisions.values())

    def work(self, unit: Unit) -> UnitChecks:
        revision, triggers = self.revisions[unit.pk], self.proposer.triggers.of(unit)
        known = self.known[revision.pk]
        done = {each: known[each.pk, each.version] for each in triggers if (each.pk, each.version) in known}
        missing = [trigger for trigger in triggers if trigger not in done]
        proposal = Proposal(digest=self.proposer.digest(unit), context=context_digest(unit))
        if missing:
            projection = unit.head_projection if self._may_follow_up(unit) else ""
            try:
                config = stored_config(unit.toolchain, revision.text, projection)
            except EngineError as error:
                reason = f"The text cannot be read: {error}"
                proposal.trigger_results = [finding(trigger, reason, broken=True) for trigger in missing]
            else:
                if self._may_follow_up(unit):
                    self._check_head(unit, config, done, proposal)
                else:
                    proposal.trigger_results = self._check_earlier(unit, config, missing)
        return UnitChecks(self._result(unit, proposal), proposal)

    def store(self, done: Sequence[tuple[Unit, UnitChecks]]) -> list[RunResult]:
        outdated = self._outdated(done)
        sound = [(unit, checked.proposal) for unit, checked in done if unit not in outdated]
        append_steps(actor=self.run.actor, run=self.run, proposals=sound)
        found = {}
        for unit, proposal in sound:
            revision = unit.head if proposal.steps else self.revisions[unit.pk]
            found[revision.pk] = proposal.trigger_results
        announce_closed_gates(self.run, record_findings(self.run, found))
        if outdated:
            queue_check(self.run.actor, Unit.objects.among(unit.pk for unit in outdated), number=self.number, join=True)
        return [new_result(self.run, unit) if unit in outdated else checked.result for unit, checked in done]

    def _revision(self, unit: Unit) -> Revision:
        return unit.revisions.get(number=self.number) if self.number else unit.head

    def _may_follow_up(self, unit: Unit) -> bool:
        return self.revisions[unit.pk].number == unit.head_number

    def _check_head(self, unit: Unit, config: Config, done: dict[Trigger, Finding], proposal: Proposal) -> None:
        triggers, context = self.proposer.triggers.of(unit), self.contexts[unit.pk]
        mutated = self.proposer.mutate(unit, config, context, done)
        if mutated.mutators:
            # Whoever set the check off, by a label or a trigger of theirs, has changed a text that was at rest.
            mutated.contributors.update(filter(None, [self.run.user_id]))
            # Mutating triggers are not run again on the follow-up, so carry over their earlier results.
            ran = {each["TriggerID"] for each in mutated.findings}
            proposal.trigger_results = [done[each] for each in done if each.mutating and str(each.pk) not in ran]
        else:
            triggers = [trigger for trigger in triggers if trigger not in done]
        self.proposer.conclude(unit, proposal, triggers, mutated, context)

    def _check_earlier(self, unit: Unit, config: Config, missing: Sequence[Trigger]) -> list[Finding]:
        """An earlier revision can have no follow-up, so a mutating trigger passes only if it would change nothing."""
        runner, context = self.proposer.runner, self.contexts[unit.pk]
        findings = []
        for trigger in missing:
            mutated = runner.mutate([trigger], config, context)
            reason = f"{trigger.function_name} would change this text. Restore the revision, so that it can."
            findings += [finding(trigger, reason)] if mutated.mutators else mutated.findings
        return findings + runner.validate(missing, config, context)

    def _result(self, unit: Unit, proposal: Proposal) -> RunResult:
        findings, number = proposal.trigger_results, self.revisions[unit.pk].number
        result = new_result(
            self.run, unit, [f"{each['Gate']}: {each['Reason']}" for each in findings if each["Broken"]]
        )
        fill_result(result, unit, proposal)
        result.base_number, result.revision_number = number, number + len(proposal.steps)
        result.passed = all(each["Passed"] for each in findings) if findings else None
        return result

    def _outdated(self, done: Sequence[tuple[Unit, UnitChecks]]) -> set[Unit]:
        """The units whose triggers, records or approvals have changed since they were read. Their locks are held."""
        units = [unit for unit, _ in done]
        in_force = TriggersInForce.on(units)
        exposed = [unit for unit in units if any(map(reads_record, in_force.of(unit)))]
        records, contexts = present_digests(exposed), function_contexts(exposed, self.revisions)
        return {
            unit
            for unit, checked in done
            if in_force.digest(unit) != checked.proposal.digest
            or (
                unit.pk in records
                and (records[unit.pk] != checked.proposal.context or contexts[unit.pk] != self.contexts[unit.pk])
            )
        }


class PinnedChecks(TriggersHandler):
    """Checks a given revision of each unit as it is, for a run of another kind. It writes no revision."""

    def __init__(self, run: Run, revisions: Sequence[Revision]) -> None:
        self.pinned = {revision.unit_id: revision for revision in revisions}
        super().__init__(run, {}, [revision.unit for revision in revisions])

    def record(self, done: Sequence[tuple[Unit, UnitChecks]]) -> None:
        """The caller holds the units' locks. What has changed since it was read stays pending."""
        outdated = self._outdated(done)
        found = {}
        for unit, checked in (each for each in done if each[0] not in outdated):
            revision, findings = self.pinned[unit.pk], checked.proposal.trigger_results
            if revision.number == unit.head_number and not unit.deleted_at:
                # A stored failure would keep the head's own check from making the change that the trigger wants.
                mutating = {str(each.pk) for each in self.proposer.triggers.of(unit) if each.mutating}
                findings = [each for each in findings if each["Passed"] or each["TriggerID"] not in mutating]
            found[revision.pk] = findings
        announce_closed_gates(self.run, record_findings(self.run, found))

    def _revision(self, unit: Unit) -> Revision:
        return self.pinned[unit.pk]

    def _may_follow_up(self, unit: Unit) -> bool:
        return False
