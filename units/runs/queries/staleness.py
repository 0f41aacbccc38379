"""Whether a preview still says what writing it would do."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db.models import Count, F, Q, QuerySet

from units.common.errors import UnitRefusal
from units.models import Actor, Run, RunResult
from units.policy.queries.triggers import TriggersInForce
from units.queue.kinds import KINDS

CHUNK_RESULTS = 500
_MOVED = ~Q(base_number=F("unit__head_number"))
_DELETED = ~Q(unit__deleted_at=None, unit__space__deleted_at=None)
# The units of one space and toolchain share their triggers.
_LOT = ("unit__space__organization", "unit__space", "unit__toolchain", "triggers_digest")


@dataclass(frozen=True)
class Survey:
    """Counts of some results of a dry run, and which of them are out of date."""

    units: int
    failing: int  # a validation
    space_ids: set[UUID]
    stale: dict[UUID, UnitRefusal]  # those that were deleted, or whose head, triggers or base changed


def survey(preview: Run, previewed: QuerySet[RunResult], actor: Actor) -> Survey:
    """A preview's page asks this on each visit, so the results are read once unless some are stale."""
    previewed = previewed.order_by()
    counts = {"all": Q(), "failing": Q(passed=False), "moved": _MOVED, "deleted": _DELETED, "extra": ~Q(extra={})}
    lots = list(previewed.values(*_LOT).annotate(**{f"n_{name}": Count("pk", filter=q) for name, q in counts.items()}))
    totals = {name: sum(lot[f"n_{name}"] for lot in lots) for name in counts}
    outdated = {
        "its triggers changed": _under_other_triggers(lots),
        "its head moved from revision {base} to {head}": [_MOVED] if totals["moved"] else [],
        "it was deleted": [_DELETED] if totals["deleted"] else [],
    }
    columns = ("unit", "unit__space__slug", "unit__slug", "base_number", "unit__head_number")
    # Where several reasons hold, the last one stands.
    stale = (_blocked(preview, previewed, actor) if totals["extra"] else {}) | {
        pk: UnitRefusal(space, slug, reason.format(base=base, head=head))
        for reason, conditions in outdated.items()
        for condition in conditions
        for pk, space, slug, base, head in previewed.filter(condition).values_list(*columns)
    }
    by_name = dict(sorted(stale.items(), key=lambda pair: pair[1].name))
    return Survey(totals["all"], totals["failing"], {lot["unit__space"] for lot in lots}, by_name)


def _blocked(preview: Run, previewed: QuerySet[RunResult], actor: Actor) -> dict[UUID, UnitRefusal]:
    """The units whose effects besides text can no longer be stored, by the judgment of the preview's kind."""
    obstacles = KINDS[preview.kind].commit_obstacles
    if obstacles is None:
        return {}
    rows = previewed.exclude(extra={}).order_by("pk").values("pk", "unit", "unit__space__slug", "unit__slug", "extra")
    blocked, last = {}, 0
    while chunk := list(rows.filter(pk__gt=last)[:CHUNK_RESULTS]):
        reasons = obstacles(actor, {row["unit"]: row["extra"] for row in chunk})
        for row in chunk:
            if reason := reasons.get(row["unit"]):
                blocked[row["unit"]] = UnitRefusal(row["unit__space__slug"], row["unit__slug"], reason)
        last = chunk[-1]["pk"]
    return blocked


def _under_other_triggers(lots: Sequence[Mapping[str, Any]]) -> list[Q]:
    seen = [tuple(lot[column] for column in _LOT) for lot in lots]
    triggers = TriggersInForce({(organization, space) for organization, space, _, _ in seen})
    return [
        Q(unit__space=space, unit__toolchain=toolchain, triggers_digest=digest)
        for organization, space, toolchain, digest in seen
        if triggers.digest_at(organization, space, toolchain) != digest
    ]
