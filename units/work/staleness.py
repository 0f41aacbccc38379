"""Whether a preview still says what writing it would do."""

from uuid import UUID

from django.db.models import QuerySet

from units.errors import UnitRefusal
from units.models import RunResult, User
from units.services.upstreams import obstacles
from units.work.proposals import Proposer

CHUNK_UNITS = 1000


def stale_units(previewed: QuerySet[RunResult], actor: User) -> dict[UUID, UnitRefusal]:
    """The units that were deleted, or whose head, triggers or base changed, since these results of a dry run."""
    rows = previewed.select_related(None).select_related("unit").prefetch_related("unit__space").order_by("pk")
    rows = rows.defer(None).only("run", "unit", "base_number", "triggers_digest", "extra")
    stale, last = {}, 0
    while chunk := list(rows.filter(pk__gt=last)[:CHUNK_UNITS]):
        proposer = Proposer([result.unit for result in chunk])
        upgrades = obstacles(actor, {result.unit_id: result.extra for result in chunk if "UpstreamID" in result.extra})
        for result in chunk:
            if reason := _reason(result, proposer) or upgrades.get(result.unit_id):
                stale[result.unit_id] = UnitRefusal(result.unit.space.slug, result.unit.slug, reason)
        last = chunk[-1].pk
    return stale


def _reason(result: RunResult, proposer: Proposer) -> str | None:
    unit = result.unit
    if unit.deleted_at or unit.space.deleted_at:
        return "it was deleted"
    if unit.head_number != result.base_number:
        return f"its head moved from revision {result.base_number} to {unit.head_number}"
    if proposer.digest(unit) != result.triggers_digest:
        return "its triggers changed"
    return None
