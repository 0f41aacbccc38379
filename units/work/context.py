"""What functions are told about the unit that they run on."""

from collections import defaultdict
from collections.abc import Sequence
from uuid import UUID

from functions.api import FunctionContext
from units.models import Approval, Unit


def function_contexts(units: Sequence[Unit]) -> dict[UUID, FunctionContext]:
    """The context of each unit's head, by the unit's ID, in one query."""
    approvers = defaultdict(list)
    approvals = Approval.objects.filter(revision__in=[unit.head.pk for unit in units])
    for revision_id, username in approvals.values_list("revision", "user__username"):
        approvers[revision_id].append(username)
    return {unit.pk: _context(unit, approvers[unit.head.pk]) for unit in units}


def _context(unit: Unit, approved_by: list[str]) -> FunctionContext:
    head = unit.head
    return {
        "ToolchainType": unit.toolchain,
        "OrganizationID": str(unit.space.organization_id),
        "SpaceID": str(unit.space_id),
        "SpaceSlug": unit.space.slug,
        "UnitID": str(unit.pk),
        "UnitSlug": unit.slug,
        "UnitDisplayName": unit.display_name or unit.slug,
        "UnitLabels": unit.labels,
        "UnitAnnotations": unit.annotations,
        "RevisionID": str(head.pk),
        "RevisionNum": head.number,
        "New": True,  # a unit without a target is not live
        "PreviousContentHash": head.content_hash,
        "ApprovedBy": approved_by,
    }
