"""Reading runs and their results."""

import re
import time
from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db.models import Case, Exists, OuterRef, Q, QuerySet, When
from django.utils import timezone

from units.common.errors import Conflict
from units.common.lookup import find
from units.models import Actor, Ground, Organization, Run, RunResult, RunStatus, Space, Unit
from units.models.actor import ACTOR_RELATIONS
from units.models.prepared import prepared
from units.models.run import reaching
from units.queue.kinds import KINDS
from units.runs.queries.counts import ALL_OR_NONE, RESULT_COUNTS

POLL_SECONDS = 0.02
SLOWEST_POLL_SECONDS = 0.25
_PROGRESS = ("status", "total", *RESULT_COUNTS, "started_at", "finished_at", "change_set_id")


def list_runs(
    *, actor: Actor, organization: Organization, space: Space | None = None, unit: Unit | None = None
) -> QuerySet[Run]:
    """Newest first: the runs that reached a space the actor can see, and the actor's own organization-wide ones."""
    visible = reaching(Space.objects.open_to(actor).values("pk"))
    runs = Run.objects.filter(organization=organization, organization__memberships__user=actor.person)
    runs = runs.filter(visible | Q(actor.own_rows, space=None))
    if space is not None:
        runs = runs.filter(reaching([space]))
    if unit is not None:
        runs = runs.filter(Q(unit=unit) | Q(pk__in=unit.run_results.values("run")))
    return runs.select_related("organization", *ACTOR_RELATIONS, "space", "unit", "origin", "change_set").order_by(
        "-created_at", "pk"
    )


def of_kind(runs: QuerySet[Run], kind: str) -> QuerySet[Run]:
    """Without a kind, all but the housekeeping runs, which would bury people's own."""
    routine = Q(kind__in=[each.name for each in KINDS.values() if each.housekeeping]) | Q(ground=Ground.SCHEDULE)
    return runs.filter(kind=kind) if kind in KINDS else runs.exclude(routine)


@dataclass(frozen=True, kw_only=True)
class RunFilter:
    """Which runs are meant. A part that is blank selects all, but see `of_kind`."""

    kind: str = ""
    status: str = ""
    author: str = ""
    text: str = ""
    days: int = 0

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def apply(self, runs: QuerySet[Run], actor: Actor) -> QuerySet[Run]:
        runs = of_kind(runs, self.kind)
        if self.status:
            runs = runs.filter(_seen_as(self.status, actor))
        if self.author:
            runs = runs.filter(user__username=self.author)
        if self.text:
            calls = Q(parameters__iregex=f'"FunctionName":"[^"]*{re.escape(self.text)}')
            runs = runs.filter(Q(description__icontains=self.text) | calls)
        return runs.filter(created_at__gte=timezone.now() - timedelta(days=self.days)) if self.days else runs


def _seen_as(status: str, actor: Actor) -> Q:
    """As in `narrow_counts`, a run that failed only in hidden spaces has succeeded."""
    visible = Space.objects.open_to(actor).values("pk")
    hidden = Run.listed_spaces.through.objects.filter(run=OuterRef("pk")).exclude(space__in=visible)
    errors = RunResult.objects.filter(run=OuterRef("pk"), success=False, unit__space__in=visible)
    shown = Q(kind__in=ALL_OR_NONE) | ~Q(Exists(hidden)) | Q(Exists(errors))
    if status == RunStatus.SUCCEEDED:
        return Q(status=status) | Q(~shown, status=RunStatus.FAILED)
    return Q(status=status) & shown if status == RunStatus.FAILED else Q(status=status)


def get_run(*, actor: Actor, organization: Organization, run_id: UUID | str) -> Run:
    return find(list_runs(actor=actor, organization=organization), "run", pk=run_id)


def list_results(*, actor: Actor, run: Run) -> QuerySet[RunResult]:
    """The results in spaces that the actor can see, in the order they were stored."""
    results = run.results.filter(unit__space__in=Space.objects.open_to(actor).values("pk"))
    results = results.none() if run.pruned_at else results
    results = results.annotate(reads_upstream=Case(When(_reads_upstream(actor, run), then=True), default=False))
    return results.select_related("unit__space").defer("proposal").order_by("id")


def _reads_upstream(actor: Actor, run: Run) -> Q:
    """A detached clone no longer names its upstream, so only someone who can read every space is known to read it."""
    spaces = Space.objects.filter(organization=run.organization_id)
    readable = spaces.open_to(actor).values("pk")
    return Q(unit__upstream__space__in=readable) | ~Q(Exists(spaces.exclude(pk__in=readable)))


def require_results(run: Run) -> None:
    if run.pruned_at:
        raise Conflict(
            f"The results of run {run.pk} were pruned on {run.pruned_at:%Y-%m-%d} (HEDGEROW_KEEP_RESULTS_DAYS). "
            "Preview or plan again, or approve or restore revisions from each unit's history."
        )


def wait_for_run(run: Run, seconds: float) -> Run:
    """Refresh the run until it is finished or the time is up."""
    began = time.monotonic()
    while not run.is_finished and (waited := time.monotonic() - began) < seconds:
        # So the end is noticed at most a fiftieth late, and a long wait costs few queries.
        time.sleep(min(max(waited / 50, POLL_SECONDS), SLOWEST_POLL_SECONDS, seconds - waited))
        for row in _progress(run.pk):
            for name, value in zip(_PROGRESS, row, strict=True):
                setattr(run, name, value)
    return run


@prepared
def _progress(run_id: UUID) -> QuerySet[Run, Any]:
    return Run.objects.filter(pk=run_id).values_list(*_PROGRESS)


def steps_that_found_nothing(results: QuerySet[RunResult]) -> set[int]:
    """The positions of the functions that found nothing in any of these results' units."""
    idle = results.filter(success=True, filtered=False).order_by().values_list("idle_steps", flat=True)
    # If all steps found something in the first unit, as is usual, the others need not be read.
    return set.intersection(*map(set, idle.distinct())) if any(idle[:1]) else set()
