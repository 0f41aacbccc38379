"""What keeps a revision from being applied. Gates are derived, and closed unless known to be open."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Literal
from uuid import UUID

from django.db.models import Case, Count, Exists, Expression, OuterRef, Q, QuerySet, Subquery, When
from django.db.models.functions import Coalesce

from functions.toolchains.redaction import REDACTED
from units.models import Approval, Comment, Revision, RevisionSource, Trigger, TriggerResult
from units.models.comment import OPEN_REQUEST
from units.models.trigger import ORGANIZATION_GATE, SPACE_GATE
from units.policy.queries.triggers import TriggersInForce

APPROVALS, CHANGES_REQUESTED, SUPERSEDED = "required-approvals", "changes-requested", "superseded"
REDACTION = "redacted"
PENDING = "The check is pending: it has no result for this revision yet."


@dataclass(frozen=True)
class Gate:
    """A closed gate or, with `warn`, a warning."""

    name: str
    state: Literal["pending", "failed", "broken", "review", "superseded", "redacted"]
    reason: str
    warn: bool = False
    path: str = ""
    line: int | None = None

    @property
    def message(self) -> str:
        return f"{self.reason} (line {self.line})" if self.line else self.reason


@dataclass
class Gates:
    """All that stands against one revision."""

    entries: list[Gate] = field(default_factory=list)

    @property
    def closed(self) -> dict[str, str]:
        """Name to reason. Empty if the revision may be applied."""
        return {gate.name: gate.message for gate in self.entries if not gate.warn}

    @property
    def warnings(self) -> dict[str, str]:
        return {gate.name: gate.message for gate in self.entries if gate.warn}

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
    """The gates of any revisions, in at most four queries."""
    follow_up = Revision.objects.filter(
        unit=OuterRef("unit"), number=OuterRef("number") + 1, source=RevisionSource.TRIGGER
    )
    rows = list(
        Revision.objects.filter(pk__in=revision_ids)
        .annotate(given=approval_count("pk"), superseded=Exists(follow_up))
        .values_list(
            *("pk", "number", "given", "superseded", "redacted", "unit__space__required_approvals"),
            *("unit__space__organization", "unit__space", "unit__toolchain"),
        )
    )
    in_force = TriggersInForce({(organization, space) for *_, organization, space, _ in rows})
    triggers = {pk: in_force.at(organization, space, toolchain) for pk, *_, organization, space, toolchain in rows}
    checked = TriggerResult.objects.filter(revision__in=[pk for pk, some in triggers.items() if some])
    results = {(each.revision_id, each.trigger_id, each.version): each for each in checked.select_related(None)}
    requests = _change_requests(revision_ids)
    found = {}
    for pk, number, given, superseded, redacted, required, *_ in rows:
        if superseded:
            gates = [Gate(SUPERSEDED, "superseded", f"A trigger replaced this text with revision {number + 1}.")]
        else:
            each = (_trigger_gate(trigger, results.get((pk, trigger.pk, trigger.version))) for trigger in triggers[pk])
            gates = [gate for gate in each if gate]
        if redacted:
            gates.append(Gate(REDACTION, "redacted", f"The text holds {REDACTED} in place of a real value."))
        if given < required:
            gates.append(Gate(APPROVALS, "review", f"Has {given} of {required} required approvals."))
        if pk in requests:
            gates.append(Gate(CHANGES_REQUESTED, "review", " ".join(requests[pk])))
        found[pk] = Gates(gates)
    return found


def approval_count(revision_field: str) -> Coalesce:
    counts = Approval.objects.filter(revision=OuterRef(revision_field)).order_by().values("revision")
    return Coalesce(Subquery(counts.annotate(n=Count("*")).values("n")), 0)


def with_trigger(*conditions: Q) -> Q:
    """Selects the units on which a Mutation trigger that meets the conditions is in force."""
    return Q(Exists(_unit_triggers().filter(*conditions)))


def gate_closed(name: str | None = None, *, warning: bool = False) -> Q:
    """Selects the units whose head has this gate closed, or any gate without a name. With `warning`, the warnings."""
    reviews = {} if warning else _review_gates()
    if name is None:
        return Q(with_trigger(_unmet(warning)), *reviews.values(), _connector=Q.OR)
    scope, _, slug = name.partition("/")
    if scope in {SPACE_GATE, ORGANIZATION_GATE}:
        return with_trigger(_unmet(warning), Q(slug=slug, space__isnull=scope == ORGANIZATION_GATE))
    return reviews.get(name, Q(pk__in=[]))


def gate_count(*, warning: bool = False) -> Expression:
    """How many gates a unit's head has closed, or how many warnings."""
    unmet = _unit_triggers().filter(_unmet(warning)).values("organization").annotate(n=Count("*"))
    count: Expression = Coalesce(Subquery(unmet.values("n")), 0)
    for closed in () if warning else _review_gates().values():
        count += Case(When(closed, then=1), default=0)
    return count


def _unit_triggers() -> QuerySet[Trigger]:
    return Trigger.objects.in_force().filter(
        Q(space=None) | Q(space=OuterRef("space")),
        organization=OuterRef("space__organization"),
        toolchain=OuterRef("toolchain"),
    )


def _unmet(warning: bool) -> Q:
    head = OuterRef(OuterRef("head_revision"))
    return Q(~Exists(TriggerResult.objects.filter(trigger=OuterRef("pk"), revision=head, passed=True)), warn=warning)


def _review_gates() -> dict[str, Q]:
    """Redactions and open requests are rare, so they are listed once instead of being looked up for each unit."""
    required = "space__required_approvals__gt"
    return {
        REDACTION: Q(head_revision__in=Revision.objects.filter(redacted=True).values("pk")),
        APPROVALS: Q((required, 0), (required, approval_count("head_revision"))),
        CHANGES_REQUESTED: Q(head_revision__in=Comment.objects.filter(OPEN_REQUEST).values("revision")),
    }


def _trigger_gate(trigger: Trigger, result: TriggerResult | None) -> Gate | None:
    if result is None:
        return Gate(trigger.gate_name, "pending", PENDING, trigger.warn)
    if result.passed:
        return None
    finding = result.finding
    state: Literal["broken", "failed"] = "broken" if finding["Broken"] else "failed"
    return Gate(trigger.gate_name, state, finding["Reason"], trigger.warn, finding["Path"], finding["Line"])


def _change_requests(revision_ids: Collection[UUID]) -> dict[UUID, list[str]]:
    requests = defaultdict(list)
    found = Comment.objects.filter(OPEN_REQUEST, revision__in=revision_ids)
    for revision_id, username, text in found.values_list("revision", "user__username", "text"):
        requests[revision_id].append(f"{username} requested changes: {text}")
    return requests
