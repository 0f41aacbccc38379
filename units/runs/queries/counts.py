"""A run's counts as someone sees them who cannot see all of its spaces."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.db.models import Count, Q

from units.models import Actor, Run, RunResult, RunStatus, Space
from units.models.run import COMMIT_RUN, MERGE_RUN

ALL_OR_NONE = (COMMIT_RUN, MERGE_RUN)  # the kinds that write nothing if any unit has an error
# Each of a run's counts, with the results that it counts.
RESULT_COUNTS = {
    "done": Q(),
    "changed": Q(changed=True),
    "errors": Q(success=False),
    "failed_validations": Q(passed=False),
    "conflicted": ~Q(conflicts=[]),
    "warned": ~Q(warnings=[]),
    "found_nothing": Q(found_nothing=True),
}


def narrow_counts(actor: Actor, runs: Sequence[Run]) -> None:
    """Take hidden spaces out of these runs' counts and status, in memory. At most two queries."""
    space_ids = list(Space.objects.open_to(actor).values_list("pk", flat=True))
    visible = set(map(str, space_ids))
    partly_hidden = [run for run in runs if not visible.issuperset(run.space_totals)]
    results = RunResult.objects.filter(run__in=partly_hidden, unit__space__in=space_ids).values("run")
    rows = results.annotate(**{f"n_{name}": Count("pk", filter=which) for name, which in RESULT_COUNTS.items()})
    counts: dict[UUID, Any] = {row["run"]: row for row in rows}
    for run in partly_hidden:
        for name in RESULT_COUNTS:
            setattr(run, name, counts.get(run.pk, {}).get(f"n_{name}", 0))
        complete = run.status in (RunStatus.SUCCEEDED, RunStatus.FAILED)
        if complete and run.pruned_at:
            # The results are pruned, so changes and errors can no longer be counted by space.
            run.total = run.done = sum(n for space, n in run.space_totals.items() if space in visible)
            continue
        run.total = run.done if complete else sum(n for space, n in run.space_totals.items() if space in visible)
        # Errors in hidden spaces alone show as success, but a commit or a merge then writes nothing.
        if run.status == RunStatus.FAILED and not run.errors and run.kind not in ALL_OR_NONE:
            run.status = RunStatus.SUCCEEDED
