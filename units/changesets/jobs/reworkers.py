"""What each kind of run makes of one unit and its item."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace

from functions.merge.conflicts import is_moot
from functions.merge.three_way import merge
from functions.text.encoding import content_hash
from functions.toolchains.table import parse_config
from units.changesets.jobs.rework import Reworked, Subject
from units.changesets.queries.standing import parts_in
from units.changesets.queries.whole_conflicts import WHOLE_UNIT, removed_there
from units.changesets.services.checks import approvers_by_space, rechecked
from units.changesets.services.drafts import Draft, draft_of, prepare_item
from units.changesets.services.reversal import Reversal
from units.models import ChangeSet, Item, ItemAction, Revision, RevisionSource, Run, Unit
from units.policy.queries.triggers import TriggersInForce
from units.runs.jobs.functions import FunctionsHandler
from units.runs.services.proposals import Proposer
from units.runs.services.results import new_result
from units.runs.services.runs import FunctionsParameters


class _Reworker:
    def __init__(self, run: Run, _: object, subjects: Sequence[Subject]) -> None:
        self.run = run
        self.proposer = Proposer([unit for unit, _ in subjects])

    def unchanged(self, unit: Unit) -> Reworked:
        return Reworked(new_result(self.run, unit))

    def proposing(self, draft: Draft) -> Reworked:
        item, result = prepare_item(draft, self.proposer), new_result(self.run, draft.unit)
        result.changed, result.passed, result.trigger_results = True, item.passed, item.trigger_results
        result.diff, result.group, result.summary = item.diff, item.group, item.summary
        result.conflicts = [each for each in item.conflicts if each["From"] != "Upstream"]
        return Reworked(result, item)


class Checker(_Reworker):
    """Runs today's triggers."""

    def __init__(self, run: Run, _: object, subjects: Sequence[Subject]) -> None:
        super().__init__(run, _, subjects)
        spaces = {unit.space for unit, _ in subjects}
        self.approvers = approvers_by_space(parts_in(ChangeSet.objects.get(runs=run), spaces))

    def work(self, unit: Unit, item: Item | None) -> Reworked:
        if item is None or item.action == ItemAction.DELETE:
            return self.unchanged(unit)
        return Reworked(new_result(self.run, unit), rechecked(item, self.proposer, self.approvers[item.space_id]))


class FunctionRunner(_Reworker):
    """Runs functions on the item's text, or on the head of a unit that has no item."""

    def __init__(self, run: Run, parameters: FunctionsParameters, subjects: Sequence[Subject]) -> None:
        super().__init__(run, parameters, subjects)
        self.proposed = {unit.pk: _as_proposed(unit, item) for unit, item in subjects}
        self.handler = FunctionsHandler(run, parameters, [*self.proposed.values()])
        # The triggers run once, when the item is made.
        self.handler.proposer.triggers = TriggersInForce(())

    def work(self, unit: Unit, item: Item | None) -> Reworked:
        if item.action == ItemAction.DELETE if item else unit.deleted_at:
            return self.unchanged(unit)
        made = self.handler.work(self.proposed[unit.pk])
        result = made.result
        result.proposal = {}
        if not made.proposal.steps:
            return Reworked(result)
        [step] = made.proposal.steps
        draft = draft_of(item) if item else Draft(unit=unit, source=step.source)
        functions = dict.fromkeys([*draft.details.get("Functions", ()), *step.details["Functions"]])
        draft = replace(
            draft,
            text=step.text,
            details={**draft.details, "Functions": [*functions]},
            contributors={*draft.contributors, *step.contributors},
        )
        new = prepare_item(draft, self.proposer)
        result.trigger_results = new.trigger_results
        result.passed = False if new.passed is False else result.passed
        return Reworked(result, new)


class Updater(_Reworker):
    """Merges a moved head into the item. Where they clash, the item's value stays and a conflict says so."""

    def work(self, unit: Unit, item: Item | None) -> Reworked:
        if item is None or item.base is None or item.base_number == unit.head_number:
            return self.unchanged(unit)
        draft = replace(draft_of(item), base=unit.head, encoding="", author_id=item.author_id)
        if item.action == ItemAction.DELETE:
            # Nobody chose a sync's deletion, so it must not take an edit with it unasked.
            edited = item.source == RevisionSource.SYNC and unit.head.text != item.base.text
            return self.proposing(replace(draft, conflicts=[removed_there(unit.head.text)]) if edited else draft)
        base, head, own = (parse_config(unit.toolchain, text) for text in (item.base.text, unit.head.text, item.text))
        merged = merge(base, head, own)
        still = [each for each in item.conflicts if WHOLE_UNIT in each or not is_moot(merged.config, each)]
        conflicts = still + [{**each, "From": "Head"} for each in merged.conflicts]
        return self.proposing(replace(draft, text=merged.config.text, conflicts=conflicts))


class Reverter(_Reworker):
    """Proposes the reverse of a merged item, merged into what the unit has become."""

    def __init__(self, run: Run, _: object, subjects: Sequence[Subject]) -> None:
        super().__init__(run, _, subjects)
        self.reversal = Reversal(ChangeSet.objects.get(reverted_by__runs=run), [unit.pk for unit, _ in subjects])

    def work(self, unit: Unit, item: Item | None) -> Reworked:
        draft = None if item else self.reversal.draft(unit)  # someone has proposed a text for it already
        return self.proposing(draft) if draft else self.unchanged(unit)


def _as_proposed(unit: Unit, item: Item | None) -> Unit:
    """The unit, with the item's text in place of its head."""
    if item is None:
        return unit
    proposed = copy(unit)
    proposed.head_revision = Revision(
        number=item.base_number + 1, text=item.text, encoding=item.encoding, content_hash=content_hash(item.text)
    )
    return proposed
