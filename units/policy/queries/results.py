"""Reading what triggers found, be it stored in a row of its own or in a shared set."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from units.models import RevisionCheck, TriggerResult, TriggerSetEntry
from units.models.prepared import prepared
from units.models.sql import AmongIds
from units.policy.queries.trigger_runner import Finding

TriggerVersion = tuple[UUID, int]


def stored_findings(revision_ids: Iterable[UUID]) -> defaultdict[UUID, dict[TriggerVersion, Finding]]:
    """By revision, what any version of any trigger has found there."""
    ids = list(revision_ids)
    found: defaultdict[UUID, dict[TriggerVersion, Finding]] = defaultdict(dict)
    checks = _checks(ids)
    passes = shared_passes({set_id for _, set_id in checks})
    for revision_id, set_id in checks:
        found[revision_id].update(passes[set_id])
    for revision_id, trigger_id, version, finding in _own_rows(ids):
        found[revision_id][trigger_id, version] = finding
    return found


def shared_passes(set_ids: set[int]) -> defaultdict[int, dict[TriggerVersion, Finding]]:
    passes: defaultdict[int, dict[TriggerVersion, Finding]] = defaultdict(dict)
    if set_ids:
        entries = TriggerSetEntry.objects.filter(trigger_set__in=set_ids, shared=True)
        for set_id, trigger_id, version, finding in entries.values_list("trigger_set", "trigger", "version", "finding"):
            passes[set_id][trigger_id, version] = finding
    return passes


@prepared
def _checks(revision_ids: list[UUID]) -> QuerySet[RevisionCheck, tuple[UUID, int]]:
    return RevisionCheck.objects.filter(AmongIds("revision", revision_ids)).values_list("revision", "trigger_set")


@prepared
def _own_rows(revision_ids: list[UUID]) -> QuerySet[TriggerResult, tuple[UUID, UUID, int, Any]]:
    rows = TriggerResult._base_manager.filter(AmongIds("revision", revision_ids))
    return rows.values_list("revision", "trigger", "version", "finding")
