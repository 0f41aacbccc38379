"""Whether a preview still says what writing it would do."""

from uuid import UUID

from django.db.models import F, QuerySet

from units.errors import UnitRefusal
from units.models import RunResult, User
from units.queries.triggers import TriggersInForce
from units.services.upstreams import obstacles

CHUNK_UPGRADES = 500


def stale_units(previewed: QuerySet[RunResult], actor: User) -> dict[UUID, UnitRefusal]:
    """The units that were deleted, or whose head, triggers or base changed, since these results of a dry run.

    The database does the comparing, since a preview's page asks this about every unit on each visit.
    """
    previewed = previewed.order_by()
    outdated = {
        "its triggers changed": _under_other_triggers(previewed),
        "its head moved from revision {base} to {head}": [previewed.exclude(base_number=F("unit__head_number"))],
        "it was deleted": [previewed.exclude(unit__deleted_at=None, unit__space__deleted_at=None)],
    }
    columns = ("unit", "unit__space__slug", "unit__slug", "base_number", "unit__head_number")
    # Where several reasons hold, the last one stands.
    stale = _blocked_upgrades(previewed, actor) | {
        pk: UnitRefusal(space, slug, reason.format(base=base, head=head))
        for reason, selections in outdated.items()
        for results in selections
        for pk, space, slug, base, head in results.values_list(*columns)
    }
    return dict(sorted(stale.items(), key=lambda pair: pair[1].name))


def _blocked_upgrades(previewed: QuerySet[RunResult], actor: User) -> dict[UUID, UnitRefusal]:
    rows = previewed.exclude(extra={}).order_by("pk").values("pk", "unit", "unit__space__slug", "unit__slug", "extra")
    blocked, last = {}, 0
    while chunk := list(rows.filter(pk__gt=last)[:CHUNK_UPGRADES]):
        reasons = obstacles(actor, {row["unit"]: row["extra"] for row in chunk if "UpstreamID" in row["extra"]})
        for row in chunk:
            if reason := reasons.get(row["unit"]):
                blocked[row["unit"]] = UnitRefusal(row["unit__space__slug"], row["unit__slug"], reason)
        last = chunk[-1]["pk"]
    return blocked


def _under_other_triggers(previewed: QuerySet[RunResult]) -> list[QuerySet[RunResult]]:
    """The units of one space and toolchain share their triggers."""
    columns = ("unit__space__organization", "unit__space", "unit__toolchain", "triggers_digest")
    seen = list(previewed.values_list(*columns).distinct())
    triggers = TriggersInForce({(organization, space) for organization, space, _, _ in seen})
    return [
        previewed.filter(unit__space=space, unit__toolchain=toolchain, triggers_digest=digest)
        for organization, space, toolchain, digest in seen
        if triggers.digest_at(organization, space, toolchain) != digest
    ]
