"""The diff and mutations of a result. One that wrote revisions stores neither: they are made when they are shown."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Any, Protocol
from uuid import UUID

from django.conf import settings
from django.db.models import F, prefetch_related_objects
from more_itertools import constrained_batches

from functions.mutations.accumulate import accumulate
from functions.text.diff import unified_diff
from units.models import Revision, RunResult
from units.models.errors import Damaged
from units.models.sql import AmongIds


class Version(Protocol):
    """A revision, or a step that is to become one."""

    @property
    def text(self) -> str: ...

    @property
    def mutations(self) -> Any: ...


def describe_change(result: RunResult, name: str, base_text: str, versions: Sequence[Version]) -> None:
    """Set the diff and the mutations that lead from the base through these versions."""
    result.mutations = reduce(accumulate, (each.mutations for each in versions))
    result.diff = unified_diff(base_text, versions[-1].text, old_name=f"a/{name}", new_name=f"b/{name}")


def load_changes(results: Iterable[RunResult]) -> list[RunResult]:
    """Complete the results that point to revisions or trigger sets. Texts may be huge, so they come in batches."""
    results = list(results)
    prefetch_related_objects([each for each in results if each.trigger_set_id], "trigger_set__entries")
    pointing = {result.pk: result for result in results if result.written_as}
    spanned = Revision.objects.filter(
        unit__run_results__in=[*pointing],
        number__gte=F("unit__run_results__base_number"),
        number__lte=F("unit__run_results__revision_number"),
    )
    ids: defaultdict[int, list[UUID]] = defaultdict(list)
    sizes: defaultdict[int, int] = defaultdict(int)
    for key, revision_id, size in spanned.order_by("number").values_list("unit__run_results", "pk", "size"):
        ids[key].append(revision_id)
        sizes[key] += size
    for keys in constrained_batches(ids, settings.HEDGEROW_BATCH_BYTES, get_len=sizes.__getitem__, strict=False):
        wanted = Revision.objects.filter(AmongIds("pk", (pk for key in keys for pk in ids[key])))
        loaded = wanted.only("text", "mutations").in_bulk()
        for key in keys:
            result, (base, *written) = pointing[key], (loaded[pk] for pk in ids[key])
            try:
                describe_change(result, str(result.written_as), base.text, written)
            except Damaged as error:
                result.warnings = [*result.warnings, f"The change cannot be shown. {error.named}"]
    return results
