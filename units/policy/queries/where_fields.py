"""The fields about approvals and gates that a where expression on units can name."""

from functools import partial

from django.db.models import Count, Exists, OuterRef, Subquery
from django.db.models.functions import Coalesce

from units.models import Approval
from units.policy.queries.gate_rules import (
    failed_triggers,
    gate_closed,
    gate_count,
    pending_triggers,
    trigger_count,
    trigger_failed,
    trigger_pending,
)
from units.search.queries.where import Collection


def _gates(*, warning: bool) -> Collection:
    closed = partial(gate_closed, warning=warning)
    return Collection(has=closed, size=partial(gate_count, warning=warning), is_filled=closed)


def _approved_by(username: str) -> Exists:
    return Exists(Approval.objects.filter(revision=OuterRef("head_revision"), user__username=username))


def _approver_count() -> Coalesce:
    given = Approval.objects.filter(revision=OuterRef("head_revision")).order_by().values("revision")
    return Coalesce(Subquery(given.annotate(n=Count("*")).values("n")), 0)


UNIT_FIELDS = {
    "ApprovedBy": Collection(has=_approved_by, size=_approver_count),
    "ApplyGates": _gates(warning=False),
    "ApplyWarnings": _gates(warning=True),
    "FailedTriggers": Collection(has=trigger_failed, size=lambda: trigger_count(failed_triggers())),
    "PendingTriggers": Collection(has=trigger_pending, size=lambda: trigger_count(pending_triggers())),
}
