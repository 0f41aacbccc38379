"""Finding the held heads of a large fleet without putting every gate to every unit.

Each way is one of the conditions in `gate_rules`, limited to the units or spaces where it can hold at all.
"""

from collections.abc import Iterator
from typing import Any

from django.db.models import Exists, Q, QuerySet

from units.models import Actor, ApprovalRule, Comment, Organization, Revision, TriggerResult, UpgradeConflict
from units.models.comment import OPEN_REQUEST
from units.models.sql import AmongIds
from units.policy.queries.gate_rules import (
    APPROVALS,
    CHANGES_REQUESTED,
    CONFLICTS,
    HEADS,
    REDACTION,
    awaits_group,
    gate_closed,
    rule_unmet,
    unmet_triggers,
)
from units.policy.queries.standing import standings


def ways_to_await_review(organization: Organization) -> Iterator[Q]:
    """Together they select the heads that lack an approval or have changes requested."""
    yield from _ways_of_review(organization, awaits_group())


def ways_to_be_gated(organization: Organization, actor: Actor) -> Iterator[Q]:
    """Together they select what `gate_closed()` does, in the spaces that the actor can see."""
    yield from _among(Revision.objects.filter(redacted=True), "unit", REDACTION)
    yield from _among(UpgradeConflict.objects.all(), "unit", CONFLICTS)
    yield from _ways_of_triggers(organization, actor)
    yield from _ways_of_review(organization, rule_unmet())


def _ways_of_triggers(organization: Organization, actor: Actor) -> Iterator[Q]:
    if not organization.triggers.filter(warn=False).exists():
        return
    by_space = standings(list(organization.spaces.undeleted().open_to(actor)))
    gates = [each for listed in by_space.values() for each in listed if not each.trigger.warn]
    unmet = Exists(unmet_triggers(HEADS).filter(warn=False))
    if waiting := {each.space.pk for each in gates if each.pending}:
        yield Q(AmongIds("space", waiting), unmet)
    if failing := [each for each in gates if each.failed]:
        failures = TriggerResult.objects.filter(AmongIds("trigger", {e.trigger.pk for e in failing}), passed=False)
        yield Q(AmongIds("space", {e.space.pk for e in failing}), unmet, head_revision__in=failures.values("revision"))


def _ways_of_review(organization: Organization, by_rule: Q) -> Iterator[Q]:
    if reviewed := list(organization.spaces.filter(required_approvals__gt=0).values_list("pk", flat=True)):
        yield Q(AmongIds("space", reviewed), gate_closed(APPROVALS))
    if ruled := set(ApprovalRule.objects.filter(space__organization=organization).values_list("space", flat=True)):
        yield Q(AmongIds("space", ruled), by_rule)
    yield from _among(Comment.objects.filter(OPEN_REQUEST), "revision__unit", CHANGES_REQUESTED)


def _among(causes: QuerySet[Any], unit_field: str, gate: str) -> Iterator[Q]:
    if causes.exists():
        yield Q(gate_closed(gate), pk__in=causes.values(unit_field))
