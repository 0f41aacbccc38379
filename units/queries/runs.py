"""Reading runs and their results."""

import time
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet

from units.models import Organization, Role, Run, RunKind, RunResult, Space, Unit, User
from units.queries.lineage import reads_upstream
from units.queries.lookup import find

POLL_SECONDS = 0.05
SLOWEST_POLL_SECONDS = 0.25


def list_runs(
    *, actor: User, organization: Organization, space: Space | None = None, unit: Unit | None = None
) -> QuerySet[Run]:
    """Newest first: the runs that reached a space the actor can see, and the actor's own organization-wide ones."""
    reached = Run.reached_spaces.through.objects.filter(run=OuterRef("pk"))
    visible = Exists(reached.filter(space__in=Space.objects.open_to(actor).values("pk")))
    runs = Run.objects.filter(organization=organization, organization__memberships__user=actor)
    runs = runs.filter(Q(visible) | Q(actor=actor, space=None))
    if space is not None:
        runs = runs.filter(Exists(reached.filter(space=space)))
    if unit is not None:
        runs = runs.filter(Q(unit=unit) | Q(pk__in=unit.run_results.values("run")))
    return runs.select_related("organization", "actor", "space", "unit", "origin").order_by("-created_at", "pk")


def of_kind(runs: QuerySet[Run], kind: str) -> QuerySet[Run]:
    """Without a kind, all but the triggers' runs and scheduled refreshes, which would bury people's own."""
    routine = Q(kind=RunKind.TRIGGERS) | Q(kind=RunKind.REFRESH, needed_role=Role.NONE)
    return runs.filter(kind=kind) if kind in RunKind.values else runs.exclude(routine)


def get_run(*, actor: User, organization: Organization, run_id: UUID | str) -> Run:
    return find(list_runs(actor=actor, organization=organization), "run", pk=run_id)


def list_results(*, actor: User, run: Run) -> QuerySet[RunResult]:
    """The results in spaces that the actor can see, in the order they were stored."""
    results = run.results.filter(unit__space__in=Space.objects.open_to(actor).values("pk"))
    results = results.annotate(reads_upstream=reads_upstream(actor, "unit__"))
    return results.select_related("unit__space").defer("proposal").order_by("id")


def wait_for_run(run: Run, seconds: float) -> Run:
    """Refresh the run until it is finished or the time is up."""
    deadline = time.monotonic() + seconds
    pause = POLL_SECONDS
    while not run.is_finished and (left := deadline - time.monotonic()) > 0:
        time.sleep(min(pause, left))
        pause = min(pause * 1.2, SLOWEST_POLL_SECONDS)
        run.refresh_from_db(
            fields=["status", "total", "done", "changed", "errors", "failed_validations", "started_at", "finished_at"]
        )
    return run
