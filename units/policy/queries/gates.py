"""The gates of given revisions, with their reasons. `gate_rules` alone decides which are closed."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal
from uuid import UUID

from django.db.models import Case, Exists, F, FilteredRelation, OuterRef, Q, QuerySet, Value, When

from functions.toolchains.redaction import REDACTED
from units.models import Approval, ApprovalRule, Comment, Revision, Trigger, TriggerResult
from units.models.approval import approval_count
from units.models.comment import OPEN_REQUEST, concerning
from units.models.prepared import prepared
from units.models.sql import AmongIds
from units.policy.queries.gate_rules import (
    APPROVALS,
    CHANGES_REQUESTED,
    CONFLICTS,
    REDACTION,
    REVISIONS,
    SUPERSEDED,
    review_rules,
    superseded,
    unmet_triggers,
)
from units.policy.queries.rules import needs_of
from units.policy.queries.triggers import running_order
from units.store.queries.revisions import has_approvals

PENDING = "The check is pending: it has no result for this revision yet."

GateState = Literal["pending", "failed", "broken", "review", "superseded", "redacted", "conflict"]


@dataclass(frozen=True)
class Gate:
    """A closed gate or, with `warn`, a warning."""

    name: str
    state: GateState
    reason: str
    warn: bool = False
    path: str = ""
    line: int | None = None
    group: str = ""  # whose approval it waits for

    @property
    def message(self) -> str:
        return f"{self.reason} (line {self.line})" if self.line else self.reason


class GateReasons(dict[str, str]):
    """The closed gates of a change set or a release, name to reason. The `pending` ones wait only for a worker."""

    pending: Sequence[str] = ()


@dataclass
class Gates:
    """One revision's closed gates and warnings."""

    entries: list[Gate] = field(default_factory=list)

    @property
    def closed(self) -> dict[str, str]:
        """Name to reason. Empty if the revision may be applied."""
        return {gate.name: gate.message for gate in self.entries if not gate.warn}

    @property
    def warnings(self) -> dict[str, str]:
        return {gate.name: gate.message for gate in self.entries if gate.warn}

    @property
    def groups(self) -> list[str]:
        """Those that approval rules wait for."""
        return sorted({gate.group for gate in self.entries if gate.group})

    @property
    def pending(self) -> bool:
        return any(gate.state == "pending" for gate in self.entries)

    @property
    def failing(self) -> bool:
        return any(gate.state in {"failed", "broken"} and not gate.warn for gate in self.entries)

    @property
    def worth_checking(self) -> bool:
        return any(gate.state in {"pending", "failed", "broken"} for gate in self.entries)


def gates_for(revision: Revision) -> Gates:
    """Read afresh, trusting nothing that is loaded on `revision`. Under the unit's lock, no review can change it."""
    return load_gates([revision.pk])[revision.pk]


def load_gates(revision_ids: Collection[UUID]) -> dict[UUID, Gates]:
    """The gates of any revisions, in a fixed number of queries, and a few more for each approval rule."""
    if not revision_ids:
        return {}
    rows = _standings(list(revision_ids))
    by_triggers = _trigger_gates([pk for pk, triggered, *_ in rows if triggered])
    by_rules = _rule_gates([pk for pk, _, ruled, *_ in rows if ruled])
    # Which approvals count is by far the costliest question, so it is put only where some are required and given.
    approved = [pk for pk, _, _, _, required, any_given, *_ in rows if required and any_given]
    counts = dict(_approval_counts(approved)) if approved else {}
    found, holds = {}, {}
    for pk, _, _, _, required, _, *flags in rows:
        closed = dict(zip(_rule_names(), flags, strict=True)) | {(APPROVALS, False): counts.get(pk, 0) < required}
        holds[pk] = [rule for rule, flag in closed.items() if flag]
    requests = _change_requests([pk for pk, holding in holds.items() if (CHANGES_REQUESTED, False) in holding])
    co_authors = _co_author_remarks([pk for pk in approved if (APPROVALS, False) in holds[pk]])
    for pk, _, _, number, required, *_ in rows:
        holding, given = holds[pk], counts.get(pk, 0)
        worded: dict[str, tuple[GateState, str]] = {
            SUPERSEDED: ("superseded", f"A trigger replaced this text with revision {number + 1}."),
            REDACTION: ("redacted", f"The text holds {REDACTED} in place of a real value."),
            APPROVALS: ("review", f"Has {given} of {required} required approvals.{co_authors.get(pk, '')}"),
            CHANGES_REQUESTED: ("review", " ".join(requests[pk])),
            CONFLICTS: ("conflict", "An upgrade or a revert held changes back, and they are not settled."),
        }
        # No trigger is ever run on a superseded text, so listing them as pending would mislead.
        triggers = [] if (SUPERSEDED, False) in holding else by_triggers[pk]
        found[pk] = Gates([*triggers, *(Gate(name, *worded[name], warn) for name, warn in holding), *by_rules[pk]])
    return found


def _rules() -> dict[tuple[str, bool], Q]:
    """The condition of each gate that is no trigger's or approval rule's, by its name and whether it only warns."""
    closed = {SUPERSEDED: superseded()} | review_rules(REVISIONS)
    warned = review_rules(REVISIONS, warning=True)
    return {(name, warn): rule for warn, named in [(False, closed), (True, warned)] for name, rule in named.items()}


@cache
def _rule_names() -> list[tuple[str, bool]]:
    return list(_rules())


@prepared
def _standings(revision_ids: list[UUID]) -> QuerySet[Revision, tuple[Any, ...]]:
    """For each revision, what else is worth asking about it, then a flag for each rule. Approvals are counted apart."""
    nearby = Q(space=None, organization=OuterRef("unit__space__organization")) | Q(space=OuterRef("unit__space"))
    flags = (Value(False) if name == APPROVALS else _as_flag(rule) for (name, _), rule in _rules().items())
    return Revision.objects.filter(AmongIds("pk", revision_ids)).values_list(
        "pk",
        Exists(Trigger.objects.filter(nearby)),
        Exists(ApprovalRule.objects.filter(space=OuterRef("unit__space"))),
        "number",
        "unit__space__required_approvals",
        has_approvals("pk"),
        *flags,
    )


@prepared
def _approval_counts(revision_ids: list[UUID]) -> QuerySet[Revision, tuple[UUID, int]]:
    return Revision.objects.filter(AmongIds("pk", revision_ids)).values_list("pk", approval_count("pk"))


def _as_flag(condition: Q) -> Case:
    return Case(When(condition, then=True), default=False)


def _trigger_gates(revision_ids: list[UUID]) -> defaultdict[UUID, list[Gate]]:
    """A gate for each trigger that has not passed, in running order."""
    gates: defaultdict[UUID, list[Gate]] = defaultdict(list)
    if unmet := _unmet_pairs(revision_ids) if revision_ids else []:
        triggers = {each.pk: each for each in _triggers({trigger_id for _, trigger_id in unmet})}
        failures = {(each.revision_id, each.trigger_id): each for each in _failures({pk for pk, _ in unmet})}
        pairs = [(pk, triggers[trigger_id]) for pk, trigger_id in unmet if trigger_id in triggers]  # or just deleted
        for pk, trigger in sorted(pairs, key=lambda pair: running_order(pair[1])):
            gates[pk].append(_trigger_gate(trigger, failures.get((pk, trigger.pk))))
    return gates


@prepared
def _unmet_pairs(revision_ids: list[UUID]) -> QuerySet[Revision, tuple[UUID, UUID]]:
    """Each revision with each trigger in force that has not passed on it."""
    revisions = Revision.objects.filter(AmongIds("pk", revision_ids))
    is_unmet = Exists(unmet_triggers(REVISIONS).filter(pk=OuterRef("trigger")))
    # Apart, so that no revision is paired with the triggers of every space in its organization.
    organizations = FilteredRelation(
        "unit__space__organization__triggers", condition=Q(unit__space__organization__triggers__space=None)
    )
    shared = revisions.alias(near=organizations).annotate(trigger=F("near__pk"))
    own = revisions.annotate(trigger=F("unit__space__triggers"))
    first, second = (each.filter(is_unmet).values_list("pk", "trigger") for each in (shared, own))
    return first.union(second, all=True)


@prepared
def _triggers(ids: set[UUID]) -> QuerySet[Trigger]:
    return Trigger.objects.filter(AmongIds("pk", ids))


@prepared
def _failures(revision_ids: set[UUID]) -> QuerySet[TriggerResult]:
    return TriggerResult.objects.filter(AmongIds("revision", revision_ids), passed=False).select_related(None)


def _rule_gates(revision_ids: Collection[UUID]) -> defaultdict[UUID, list[Gate]]:
    gates = defaultdict(list)
    for pk, needs in needs_of(revision_ids).items():
        for need in needs:
            group = "" if need.pending else need.rule.group_slug
            gates[pk].append(Gate(need.rule.gate_name, "review", need.reason, group=group))
    return gates


def _trigger_gate(trigger: Trigger, failure: TriggerResult | None) -> Gate:
    if failure is None:
        return Gate(trigger.gate_name, "pending", PENDING, trigger.warn)
    finding = failure.finding
    state: GateState = "broken" if finding["Broken"] else "failed"
    return Gate(trigger.gate_name, state, finding["Reason"], trigger.warn, finding["Path"], finding["Line"])


def _change_requests(revision_ids: list[UUID]) -> dict[UUID, list[str]]:
    requests: defaultdict[UUID, list[str]] = defaultdict(list)
    if not revision_ids:
        return requests
    revisions = Revision.objects.filter(AmongIds("pk", revision_ids))
    found = Comment.objects.filter(OPEN_REQUEST, concerning("in", revisions))
    for *gated, username, text in found.values_list("revision", "carried_to", "user__username", "text"):
        for revision_id in gated:
            requests[revision_id].append(f"{username} requested changes: {text}")
    return requests


@prepared
def _partial_approvers(revision_ids: list[UUID]) -> QuerySet[Approval, tuple[UUID, str]]:
    partial = Approval.objects.filter(Q(partial=1), AmongIds("revision", revision_ids))
    return partial.order_by("-id").values_list("revision", "user__username")


def _co_author_remarks(revision_ids: list[UUID]) -> dict[UUID, str]:
    return {
        pk: f" {username} contributed to it, and cannot approve their own part."
        for pk, username in (_partial_approvers(revision_ids) if revision_ids else ())
    }
