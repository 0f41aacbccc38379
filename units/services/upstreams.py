"""What a clone keeps about its upstream besides text: the base, the pins and the open conflicts."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TypedDict

from django.db import transaction

from functions.config import Config
from functions.errors import EngineError
from functions.filling import Written
from functions.merge.conflicts import Conflict as HeldBack
from functions.merge.conflicts import is_moot
from units.errors import Conflict
from units.models import AuditEvent, Fill, Revision, Role, Unit, UpgradeConflict, User
from units.queries.access import require_in_space
from units.services import audit, links


class Advance(TypedDict):
    """All that an upgrade stores apart from the text. A dry run keeps it until it is committed."""

    UpstreamID: str
    From: int
    To: int
    Pins: list[list[str]]
    Conflicts: list[HeldBack]
    Outdated: list[str]  # the IDs of the open conflicts that this upgrade replaces
    Fills: list[Written]  # what links wrote upstream and the clone has no record of


def origin(upstream: Unit, number: int) -> dict[str, object]:
    """The `Revision.details` of text that came from this upstream revision."""
    return {"Upstream": upstream.full_name, "UpstreamRevisionNum": number, "OriginSpaceID": str(upstream.space_id)}


def advance(actor: User, advances: Sequence[tuple[Unit, Advance]]) -> None:
    """Move the bases of locked units, in a fixed number of queries."""
    if not advances:
        return
    for unit, step in advances:
        unit.upstream_revision_number, unit.upstream_pins = step["To"], step["Pins"]
    Unit.objects.bulk_update([unit for unit, _ in advances], ["upstream_revision_number", "upstream_pins"])
    UpgradeConflict.objects.filter(pk__in=[pk for _, step in advances for pk in step["Outdated"]]).delete()
    UpgradeConflict.objects.bulk_create(
        UpgradeConflict(unit=unit, upstream_revision_number=step["To"], change=change)
        for unit, step in advances
        for change in step["Conflicts"]
    )
    AuditEvent.objects.bulk_create(
        audit.event(actor, "unit.upgrade", unit, UpstreamRevisionNum=step["To"], Conflicts=len(step["Conflicts"]))
        for unit, step in advances
    )
    inherited = [Fill(unit=unit, written=written) for unit, step in advances for written in step["Fills"]]
    if inherited:
        Fill.objects.bulk_create(inherited)
        links.queue_filling({row.unit_id for row in inherited})


@transaction.atomic
def detach(*, actor: User, unit: Unit) -> None:
    """Make a clone an ordinary unit. Its text stays as it is, and its conflicts go."""
    require_in_space(actor, unit.space, Role.EDITOR)
    clone = Unit.objects.filter(pk=unit.pk).exclude(upstream=None)
    if not clone.update(upstream=None, upstream_revision_number=0, upstream_pins=[]):
        raise Conflict(f"{unit.slug} is not a clone.")
    UpgradeConflict.objects.filter(unit=unit).delete()
    audit.record(actor, "unit.detach", unit)


def drop_moot_conflicts(revisions: Sequence[Revision]) -> None:
    """Remove the conflicts at whose place these new heads agree with upstream."""
    heads = {head.unit_id: head for head in revisions if head.number > 1 and head.unit.upstream_id}
    configs: dict[Revision, Config] = {}
    moot = []
    for conflict in UpgradeConflict.objects.filter(unit__in=heads):
        head = heads[conflict.unit_id]
        with suppress(EngineError):
            if head not in configs:
                configs[head] = Config.parse(head.unit.toolchain, head.text)
            if is_moot(configs[head], conflict.change):
                moot.append(conflict.pk)
    if moot:
        UpgradeConflict.objects.filter(pk__in=moot).delete()
