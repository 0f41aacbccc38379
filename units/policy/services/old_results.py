"""Moving the passes that earlier releases stored for each trigger into shared sets. Both forms read the same."""

from collections.abc import Callable
from itertools import groupby
from operator import attrgetter

from django.db import transaction
from more_itertools import map_reduce

from units.models import Revision, RevisionCheck, RunResult, TriggerResult, Unit, UnsharedRows
from units.models.bulk import insert_rows, update_rows
from units.models.sql import AmongIds
from units.models.trigger_set import checks_with_entries
from units.policy.services.results import Entry, is_shared, sets_of, share_passes
from units.queue.periodic import take_steps

STEP_IDS = 500
SHARING_SECONDS = 1  # in each sweep


def share_old_passes() -> None:
    take_steps(lambda: UnsharedRows.objects.exists() and take_step(), SHARING_SECONDS)


@transaction.atomic
def take_step() -> bool:
    """Convert the newest rows that are left, and return whether there were any that no other sweeper is at."""
    left = UnsharedRows.objects.select_for_update(skip_locked=True).first()
    if left is None:
        return False
    ids = max(left.last_id - STEP_IDS, 0) + 1, left.last_id
    model, convert = _CONVERTERS[left.model]
    convert(ids)
    below = model._base_manager.filter(pk__lt=ids[0]).order_by("-pk").values_list("pk", flat=True).first()
    if below:
        left.last_id = below
        left.save()
    else:
        left.delete()
    return True


def _convert_revisions(ids: tuple[int, int]) -> None:
    """Each revision is converted whole, since its checks give the order of all its findings."""
    stored = TriggerResult._base_manager
    revision_ids = set(stored.filter(pk__range=ids, passed=True).values_list("revision", flat=True))
    revisions = Revision.objects.filter(AmongIds("pk", revision_ids))
    Unit.objects.filter(pk__in=revisions.values("unit")).lock()  # against checks and redactions
    organizations = dict(revisions.values_list("pk", "unit__space__organization"))
    checks: list[tuple[RevisionCheck, list[Entry]]] = []
    for revision in revisions.only("pk").prefetch_related(*checks_with_entries()):
        for run_id, found in groupby(revision.trigger_findings, attrgetter("run_id")):
            entries = [Entry(str(e.trigger_id), e.version, e.finding if is_shared(e.finding) else {}) for e in found]
            checks.append((RevisionCheck(revision=revision, run_id=run_id), entries))
    for organization_id, own in map_reduce(checks, lambda pair: organizations[pair[0].revision_id]).items():
        for (check, _), set_id in zip(own, sets_of(organization_id, [entries for _, entries in own]), strict=True):
            check.trigger_set_id = set_id
    RevisionCheck.objects.filter(AmongIds("revision", revision_ids)).delete()
    insert_rows([check for check, _ in checks])
    passes = stored.filter(AmongIds("revision", revision_ids), passed=True).values_list("pk", "finding")
    stored.filter(pk__in=[pk for pk, finding in passes if is_shared(finding)]).delete()


def _convert_run_results(ids: tuple[int, int]) -> None:
    unshared = RunResult.objects.filter(pk__range=ids, trigger_set=None).exclude(trigger_results=[])
    Unit.objects.filter(pk__in=unshared.values("unit")).lock()  # against redactions
    results = unshared.select_related("run").only("trigger_results", "trigger_set", "run__organization")
    for organization_id, own in map_reduce(results, attrgetter("run.organization_id")).items():
        share_passes(organization_id, own)
        update_rows([each for each in own if each.trigger_set_id], ["trigger_results", "trigger_set"])


_CONVERTERS: dict[str, tuple[type[TriggerResult | RunResult], Callable[[tuple[int, int]], None]]] = {
    "TriggerResult": (TriggerResult, _convert_revisions),
    "RunResult": (RunResult, _convert_run_results),
}
