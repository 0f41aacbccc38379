"""What functions are told about the unit that they run on."""

from functions.api import FunctionContext
from units.models import Unit


def function_context(unit: Unit) -> FunctionContext:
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
        "ApprovedBy": head.approved_by,
    }
