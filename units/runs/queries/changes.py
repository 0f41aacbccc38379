"""Reading what a run changed or would change, and the commits and reverts that followed it."""

from collections.abc import Collection, Iterator
from typing import Any

from django.db.models import Count, Exists, OuterRef, Q, QuerySet, Subquery

from units.common.errors import Conflict
from units.models import Actor, Revision, Run, RunResult, RunStatus, Space
from units.models.actor import ACTOR_RELATIONS
from units.models.run import COMMIT_RUN, UNFAILED_STATUSES, in_group
from units.queue.kinds import KINDS
from units.runs.queries.requests import units_of
from units.runs.queries.runs import list_results, list_runs, require_results

# An upgrade can move a clone's base and leave its text as it is.
HAS_EFFECT = Q(success=True) & (Q(changed=True) | ~Q(extra={}))


def list_changes(*, actor: Actor, run: Run) -> QuerySet[RunResult]:
    """The visible results that wrote something, or would if committed."""
    results = list_results(actor=actor, run=run)
    return results.filter(HAS_EFFECT) if KINDS[run.kind].writes_revisions else results.none()


def list_groups(*, actor: Actor, run: Run) -> QuerySet[RunResult, Any]:
    """Each distinct change in the spaces that the actor can see, the most common first."""
    visible = {str(pk) for pk in Space.objects.open_to(actor).values_list("pk", flat=True)}
    # If the actor sees every space of the run, skip the permission filter: the counts then come from one index.
    sees_all = visible.issuperset(run.space_totals) and not run.pruned_at
    if run.dry_run and KINDS[run.kind].quotes_upstream:
        results = list_results(actor=actor, run=run).filter(Q(reads_upstream=True))
    else:
        results = run.results.all() if sees_all else list_results(actor=actor, run=run)
    changed = results.exclude(group="")
    groups = changed.values("group").annotate(units=Count("*"), failed=Count("passed", filter=Q(passed=False)))
    words = run.results.filter(in_group(OuterRef("group"))).exclude(summary="").values("summary")[:1]
    return groups.annotate(words=Subquery(words)).order_by("-units", "group")


def unit_names(results: QuerySet[RunResult]) -> Iterator[tuple[str, int]]:
    """Each result's "space/unit", with its key."""
    return ((f"{space}/{unit}", pk) for space, unit, pk in results.values_list("unit__space__slug", "unit__slug", "pk"))


def without(results: QuerySet[RunResult], names: Collection[str], groups: Collection[str]) -> QuerySet[RunResult]:
    """The results that remain when these units and groups are left out."""
    left_out = [pk for name, pk in unit_names(results) if name in names] if names else []
    return results.exclude(pk__in=left_out).exclude(group__in=groups)


def commit_of(preview: Run) -> Run | None:
    """The commit that has written this preview, or is about to."""
    commits = preview.sequels.filter(kind=COMMIT_RUN, status__in=UNFAILED_STATUSES, total__gt=0)
    return commits.select_related("organization", *ACTOR_RELATIONS).first()


def left_out_of(*, actor: Actor, commit: Run) -> list[str]:
    """The "space/unit" of each change in the commit's preview that the commit did not take."""
    changes = list_changes(actor=actor, run=commit.origin or commit)
    return sorted(name for name, _ in unit_names(changes.exclude(unit__in=units_of(actor, commit))))


def related_runs(*, actor: Actor, run: Run) -> list[Run]:
    """The run's origin, then its commits and reverts, as far as the actor can see them."""
    runs = list_runs(actor=actor, organization=run.organization).filter(Q(origin=run) | Q(pk=run.origin_id))
    commits = Run.objects.filter(origin=OuterRef("pk"), kind=COMMIT_RUN, status=RunStatus.SUCCEEDED, total__gt=0)
    return list(runs.annotate(is_committed=Exists(commits)).order_by("created_at"))


def writing_run(*, actor: Actor, run: Run) -> Run:
    """The finished run that wrote this one's changes: itself, or for a preview its commit."""
    if run.dry_run:
        commit = commit_of(run)
        visible = commit and list_runs(actor=actor, organization=run.organization).filter(pk=commit.pk).first()
        if not visible:
            raise Conflict("This run is a preview, and its changes have not been committed.")
        run = visible
    if not run.is_finished:
        raise Conflict("This run is still at work. Wait for it to end, or cancel it.")
    require_results(run)
    return run


def final_revisions(*, actor: Actor, run: Run) -> QuerySet[Revision]:
    """The last revision that the run wrote in each undeleted unit that the actor can see."""
    last = list_results(actor=actor, run=run).filter(unit=OuterRef("unit"), changed=True).values("revision_number")
    revisions = run.revisions.filter(number=Subquery(last), unit__deleted_at=None, unit__space__deleted_at=None)
    return revisions.select_related("unit").prefetch_related("unit__space").defer("text", "mutations").order_by("unit")
