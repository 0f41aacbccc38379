"""Storing and forgetting what triggers found. Callers are inside a transaction, and hold the units' locks.

A pass that says nothing about the text is the same for every unit, so it goes into a shared set. Any other finding
is stored with its revision or its run's result, and the set only keeps its place in the order.
"""

import hashlib
import json
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import QuerySet

from units.models import Revision, RevisionCheck, Run, RunResult, Trigger, TriggerResult, TriggerSet, TriggerSetEntry
from units.models.bulk import insert_rows, new_row
from units.policy.queries.results import stored_findings
from units.policy.queries.trigger_runner import Finding


class Entry(NamedTuple):
    trigger_id: str
    version: int
    finding: Mapping[str, Any]  # empty if it is stored apart


def is_shared(finding: Mapping[str, Any]) -> bool:
    return bool(finding["Passed"]) and not finding["Details"]


def entry_of(finding: Mapping[str, Any]) -> Entry:
    return Entry(finding["TriggerID"], finding["TriggerVersion"], finding if is_shared(finding) else {})


def record_findings(
    run: Run, found: Mapping[UUID, Sequence[Finding]], *, new_revisions: bool = False
) -> list[TriggerResult]:
    """Store the findings of each revision, and return the failures among them that were not on record yet."""
    found = {pk: findings for pk, findings in found.items() if findings}
    if found and not new_revisions:
        # Another check of the same revision may have finished first.
        known = stored_findings(found)
        found = {
            pk: [each for each in findings if (UUID(each["TriggerID"]), each["TriggerVersion"]) not in known[pk]]
            for pk, findings in found.items()
        }
    checked = [pk for pk in found if found[pk]]
    set_ids = sets_of(run.organization_id, [[*map(entry_of, found[pk])] for pk in checked])
    insert_rows(
        [
            new_row(RevisionCheck, revision_id=pk, run_id=run.pk, trigger_set_id=set_id)
            for pk, set_id in zip(checked, set_ids, strict=True)
        ]
    )
    rows = [_own_row(run, pk, each) for pk in checked for each in found[pk] if not is_shared(each)]
    insert_rows(rows)
    return [row for row in rows if not row.passed]


def share_passes(organization_id: UUID, results: Sequence[RunResult]) -> None:
    """Move the passes out of these results into sets. The caller then stores the results."""
    sharing = [each for each in results if any(map(is_shared, each.trigger_results))]
    set_ids = sets_of(organization_id, [[*map(entry_of, each.trigger_results)] for each in sharing])
    for result, set_id in zip(sharing, set_ids, strict=True):
        result.trigger_set_id = set_id
        result.trigger_results = [each for each in result.trigger_results if not is_shared(each)]


def forget_findings(revisions: QuerySet[Revision], triggers: QuerySet[Trigger]) -> bool:
    """Make these triggers pending on these revisions. Returns whether any had a result."""
    any_found = bool(TriggerResult.objects.filter(revision__in=revisions, trigger__in=triggers).delete()[0])
    checks = RevisionCheck.objects.filter(revision__in=revisions).order_by()
    dropped = TriggerSetEntry.current.filter(trigger__in=triggers, trigger_set__in=checks.values("trigger_set"))
    is_pass = dict(dropped.values_list("pk", "shared"))
    for old in TriggerSet.objects.filter(entries__in=list(is_pass)).distinct().prefetch_related("entries"):
        kept = [Entry(str(e.trigger_id), e.version, e.finding) for e in old.entries.all() if e.pk not in is_pass]
        if kept:
            checks.filter(trigger_set=old).update(trigger_set=sets_of(old.organization_id, [kept])[0])
        else:
            checks.filter(trigger_set=old).delete()
    return any_found or any(is_pass.values())


def sets_of(organization_id: UUID, listed: Sequence[Sequence[Entry]]) -> list[int]:
    """The ID of the set with each list of entries. Those that are new are stored."""
    if not listed:
        return []
    digests: list[str] = []
    for entries, alike in groupby(listed):  # Most neighbours are equal, and comparing costs far less than encoding.
        digests += [hashlib.sha256(json.dumps(entries).encode()).hexdigest()] * len([*alike])
    wanted = dict(zip(digests, listed, strict=True))
    ids = dict(TriggerSet.objects.filter(organization=organization_id, digest__in=wanted).values_list("digest", "pk"))
    new = [TriggerSet(organization_id=organization_id, digest=digest) for digest in wanted if digest not in ids]
    ids |= {each.digest: each.pk for each in TriggerSet.objects.bulk_create(new)}
    insert_rows([_entry_row(each, entry) for each in new for entry in wanted[each.digest]])
    return [ids[digest] for digest in digests]


def _entry_row(trigger_set: TriggerSet, entry: Entry) -> TriggerSetEntry:
    return new_row(
        TriggerSetEntry,
        trigger_set=trigger_set,
        trigger_id=UUID(entry.trigger_id),
        version=entry.version,
        shared=bool(entry.finding),
        finding=entry.finding,
    )


def _own_row(run: Run, revision_id: UUID, finding: Finding) -> TriggerResult:
    return new_row(
        TriggerResult,
        revision_id=revision_id,
        trigger_id=UUID(finding["TriggerID"]),
        version=finding["TriggerVersion"],
        run_id=run.pk,
        passed=finding["Passed"],
        finding=finding,
    )
