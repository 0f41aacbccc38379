"""What keeps a revision from being applied, as conditions for the database. Lists, searches and applies all ask these.

Gates are derived, never stored, and are closed unless known to be open.
An approval rule follows a unit's whole history, which `rule_trails` does. Lists read what that last found.
"""

from typing import NamedTuple

from django.db.models import Case, Count, Exists, Expression, OuterRef, Q, QuerySet, Subquery, When
from django.db.models.functions import Coalesce

from units.models import (
    ApprovalRule,
    Comment,
    Revision,
    RevisionCheck,
    RevisionSource,
    RuleMatch,
    Trigger,
    TriggerResult,
    UpgradeConflict,
)
from units.models.approval import approval_count
from units.models.comment import OPEN_REQUEST
from units.models.rule import RULE_GATE
from units.models.sql import MapWithin
from units.models.trigger import ORGANIZATION_GATE, SPACE_GATE

APPROVALS, CHANGES_REQUESTED = "required-approvals", "changes-requested"
SUPERSEDED, REDACTION, CONFLICTS = "superseded", "redacted", "conflicts"


class Rows(NamedTuple):
    """The rows that a condition is put to: the lookups from one of them to its revision, its number and its unit."""

    revision: str
    number: str
    unit: str


HEADS = Rows(revision="head_revision", number="head_number", unit="")  # units, each standing for its head
REVISIONS = Rows(revision="pk", number="number", unit="unit__")


def unmet_triggers(rows: Rows) -> QuerySet[Trigger]:
    """As a subquery: the triggers in force on a row that have not passed on its revision."""
    return _triggers_on(rows).filter(~Exists(_shared_passes(rows)), ~Exists(_results(rows).filter(passed=True)))


def review_rules(rows: Rows, *, warning: bool = False) -> dict[str, Q]:
    """When each gate that is no trigger's is closed, by its name. With `warning`, when each warning is given."""
    # A conflict does not count against earlier revisions, so that a rollback stays possible.
    held_back = UpgradeConflict.objects.filter(unit=OuterRef(f"{rows.unit}pk"), since_number__lte=OuterRef(rows.number))
    conflicts = {CONFLICTS: Q((f"{rows.unit}space__gate_conflicts", not warning), Exists(held_back))}
    if warning:
        return conflicts
    required = f"{rows.unit}space__required_approvals__gt"
    requests = Comment.objects.filter(OPEN_REQUEST)
    # Redactions and open requests are rare, so they are listed once instead of being looked up for each row.
    return {
        REDACTION: Q((f"{rows.revision}__in", Revision.objects.filter(redacted=True).values("pk"))),
        APPROVALS: Q((required, 0), (required, approval_count(rows.revision))),
        CHANGES_REQUESTED: Q((f"{rows.revision}__in", requests.values("revision")))
        | Q((f"{rows.revision}__in", requests.exclude(carried_to=None).values("carried_to"))),
        **conflicts,
    }


def is_approval(gate: str) -> bool:
    """Whether approvals open the gate of this name."""
    return gate == APPROVALS or gate.startswith(RULE_GATE)


def awaits_group(*conditions: Q) -> Q:
    """Selects the units whose head is known to need the group of an approval rule that meets the conditions."""
    rules = ApprovalRule.objects.filter(*conditions, space=OuterRef("space"))
    return Q(Exists(rules.filter(Exists(_head_matches().filter(passed=False)))))


def rule_unmet() -> Q:
    """Selects the units whose head is not known to satisfy each approval rule."""
    return Q(Exists(_unmet_rules()))


def lacks_approval() -> Q:
    return gate_closed(APPROVALS) | awaits_group()


def superseded() -> Q:
    """Selects the revisions that a trigger's follow-up replaced. A head is never one."""
    successor = Revision.objects.filter(unit=OuterRef("unit"), number=OuterRef("number") + 1)
    return Q(Exists(successor.filter(source=RevisionSource.TRIGGER)))


def with_trigger(*conditions: Q) -> Q:
    """Selects the units on which a Mutation trigger that meets the conditions is in force."""
    return Q(Exists(_triggers_on(HEADS).filter(*conditions)))


def gate_closed(name: str | None = None, *, warning: bool = False) -> Q:
    """Selects the units whose head has this gate closed, or any gate without a name. With `warning`, the warnings."""
    unmet, reviews = unmet_triggers(HEADS).filter(warn=warning), review_rules(HEADS, warning=warning)
    if name is None:
        return Q(Exists(unmet), *reviews.values(), *([] if warning else [rule_unmet()]), _connector=Q.OR)
    if name.startswith(RULE_GATE) and not warning:
        return Q(Exists(_unmet_rules().filter(slug=name.removeprefix(RULE_GATE))))
    return reviews[name] if name in reviews else Q(Exists(_with_gate_name(unmet, name)))


def trigger_failed(gate: str) -> Q:
    """Selects the units whose head has failed the trigger with this gate name, be it a gate or a warning."""
    return Q(Exists(_with_gate_name(failed_triggers(), gate)))


def trigger_pending(gate: str) -> Q:
    return Q(Exists(_with_gate_name(pending_triggers(), gate)))


def failed_triggers() -> QuerySet[Trigger]:
    """As a subquery of units: the triggers in force that failed on the head, or could not run."""
    return _triggers_on(HEADS).filter(Exists(_results(HEADS).filter(passed=False)))


def pending_triggers() -> QuerySet[Trigger]:
    return _triggers_on(HEADS).filter(~Exists(_shared_passes(HEADS)), ~Exists(_results(HEADS)))


def trigger_count(triggers: QuerySet[Trigger]) -> Expression:
    return Coalesce(Subquery(triggers.values("organization").annotate(n=Count("*")).values("n")), 0)


def gate_count(*, warning: bool = False) -> Expression:
    """How many gates a unit's head has closed, or how many warnings."""
    count = trigger_count(unmet_triggers(HEADS).filter(warn=warning))
    if not warning:
        count += Coalesce(Subquery(_unmet_rules().values("space").annotate(n=Count("*")).values("n")), 0)
    for closed in review_rules(HEADS, warning=warning).values():
        count += Case(When(closed, then=1), default=0)
    return count


def _with_gate_name(triggers: QuerySet[Trigger], name: str) -> QuerySet[Trigger]:
    scope, _, slug = name.partition("/")
    if scope not in {SPACE_GATE, ORGANIZATION_GATE}:
        return triggers.none()
    return triggers.filter(slug=slug, space__isnull=scope == ORGANIZATION_GATE)


def _results(rows: Rows) -> QuerySet[TriggerResult]:
    """As a subquery of triggers, in a query of rows."""
    return TriggerResult.objects.filter(trigger=OuterRef("pk"), revision=OuterRef(OuterRef(rows.revision)))


def _shared_passes(rows: Rows) -> QuerySet[RevisionCheck]:
    """The same for the passes that have no row of their own."""
    return RevisionCheck.objects.filter(
        revision=OuterRef(OuterRef(rows.revision)),
        trigger_set__entries__trigger=OuterRef("pk"),
        trigger_set__entries__version=OuterRef("version"),
        trigger_set__entries__shared=True,
    )


def _unmet_rules() -> QuerySet[ApprovalRule]:
    return ApprovalRule.objects.filter(~Exists(_head_matches().filter(passed=True)), space=OuterRef("space"))


def _head_matches() -> QuerySet[RuleMatch]:
    """As a subquery of rules, in a query of units."""
    unit, number = OuterRef(OuterRef("pk")), OuterRef(OuterRef("head_number"))
    return RuleMatch.objects.filter(rule=OuterRef("pk"), unit=unit, number=number)


def _triggers_on(rows: Rows) -> QuerySet[Trigger]:
    return Trigger.objects.in_force().filter(
        Q(space=None) | Q(space=OuterRef(f"{rows.unit}space")),
        MapWithin("space_labels", OuterRef(f"{rows.unit}space__labels")),
        organization=OuterRef(f"{rows.unit}space__organization"),
        toolchain=OuterRef(f"{rows.unit}toolchain"),
    )
