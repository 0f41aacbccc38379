"""What functions are told about the unit that they run on."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from uuid import UUID

from django.db.models import F, QuerySet

from functions.api import FunctionContext
from functions.text.encoding import content_hash
from units.models import Approval, Revision, Unit
from units.models.prepared import prepared
from units.models.revision import covering
from units.models.sql import AmongIds


class Contexts:
    """The contexts of these revisions, each made when it is asked for. Their approvals are read at once."""

    def __init__(self, revisions: Iterable[Revision]) -> None:
        self._approvers: defaultdict[UUID, list[tuple[str, bool]]] = defaultdict(list)
        for revision_id, username, partial in _approvals([revision.pk for revision in revisions]):
            self._approvers[revision_id].append((username, partial))

    def of(self, unit: Unit, revision: Revision) -> FunctionContext:
        return {
            **_unit_context(unit),
            "RevisionID": str(revision.pk),
            "RevisionNum": revision.number,
            "PreviousContentHash": revision.content_hash,
            "ApprovedBy": covering(self._approvers.get(revision.pk, [])),
        }


@prepared
def _approvals(revision_ids: list[UUID]) -> QuerySet[Approval, tuple[UUID, str, bool]]:
    approvals = Approval.objects.filter(AmongIds("revision", revision_ids))
    return approvals.values_list("revision", "user__username", F("partial"))


def function_contexts(
    units: Sequence[Unit], revisions: Mapping[UUID, Revision] | None = None
) -> dict[UUID, FunctionContext]:
    """The context of each unit's head, or of its entry in `revisions`, by the unit's ID, in one query."""
    chosen = [(unit, revisions[unit.pk] if revisions else unit.head) for unit in units]
    contexts = Contexts(revision for _, revision in chosen)
    return {unit.pk: contexts.of(unit, revision) for unit, revision in chosen}


def unwritten_context(unit: Unit, text: str, number: int, revision_id: str) -> FunctionContext:
    """The context of a revision that is yet to be written, and so has no approvals."""
    return {
        **_unit_context(unit),
        "RevisionID": revision_id,
        "RevisionNum": number,
        "PreviousContentHash": content_hash(text),
        "ApprovedBy": [],
    }


def context_digest(unit: Unit) -> str:
    """A digest of the part of the context that comes from the unit's record as loaded, and of what was live."""
    live = {"LiveRevisionNum": unit.live_revision_number} if unit.live_revision_number else {}
    return hashlib.sha256(json.dumps({**_unit_context(unit), **live}, sort_keys=True).encode()).hexdigest()


def present_digests(units: Sequence[Unit]) -> dict[UUID, str]:
    """The `context_digest` of each unit as it is stored now, in one query."""
    stored = Unit.objects.among(unit.pk for unit in units).select_related("space")
    return {unit.pk: context_digest(unit) for unit in stored}


def _unit_context(unit: Unit) -> FunctionContext:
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
        "TargetID": str(unit.target_id or ""),
        "New": not unit.is_live,
    }
