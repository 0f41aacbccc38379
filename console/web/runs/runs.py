"""Following runs: their list, progress and per-unit results."""

from collections.abc import Sequence

from django.core.paginator import Paginator
from django.db.models import Count, QuerySet
from django.http import HttpResponse
from django_htmx.http import HttpResponseClientRefresh

from console.common.scope import ORG, RUN, SPACE, UNIT
from console.web.core.addresses import link
from console.web.core.diff_rows import PAGE_ROWS, read_diff
from console.web.core.findings import findings
from console.web.core.sorting import Sort
from console.web.core.visit import WRITE, Visit, route
from console.web.delivery.discovery import form_link
from console.web.delivery.operations import run_page
from console.web.onboarding.start import onboarding_run_page
from console.web.policy.starter import starter_preview_page
from console.web.promotion.pipeline import promotion_run_page
from console.web.releases.rollbacks import release_run_page
from console.web.runs.left_out import commit_for, left_out_names
from console.web.runs.next_steps import commit_step, review_step
from console.web.runs.whole import whole_run_page
from console.web.sources.runs import SOURCE_RUNS, source_run_page
from functions.api import FunctionInvocation
from units.common.lookup import find
from units.common.sorting import RUN_SORTS
from units.delivery.services.discovery import DISCOVER_RUN, IMPORT_RUN
from units.lineage.queries.conflicts import list_run_conflicts
from units.models import OperationKind, Role, Run, RunResult, RunStatus, Space
from units.models.run import in_group
from units.onboarding.services import SETUP_RUN, SURVEY_RUN
from units.promotion.queries.differences import PROMOTE_RUN
from units.queue.kinds import KINDS
from units.releases.queries.releases import RELEASE_RUN
from units.runs.queries.changes import list_groups, related_runs
from units.runs.queries.counts import RESULT_COUNTS, narrow_counts
from units.runs.queries.runs import RunFilter, list_results, list_runs, steps_that_found_nothing
from units.runs.queries.starter import STARTER_PREVIEW_RUN
from units.runs.queries.written import load_changes
from units.runs.services.changes import REVERT_RUN
from units.runs.services.runs import FUNCTIONS_RUN, cancel_run

RESULTS_PER_PAGE = 20
GROUPS_PER_PAGE = 10
PERIOD_DAYS = (1, 7, 30)
# Each tab of results, with the run's count of them.
TABS = {
    "all": "done",
    "changed": "changed",
    "failed": "failed_validations",
    "errors": "errors",
    "conflicts": "conflicted",
    "nothing": "found_nothing",
    "warnings": "warned",
}
RESULT_FILTERS = {tab: RESULT_COUNTS[count] for tab, count in TABS.items()}
SELECTION_LABELS = {"Where": "Where", "WhereData": "Content", "ResourceType": "Resource type"}


def run_list(visit: Visit) -> HttpResponse:
    space, unit = visit.space_if_named, visit.unit_if_named
    runs = list_runs(actor=visit.actor, organization=visit.organization, space=space, unit=unit)
    chosen, sort = _run_filter(visit), Sort.asked(visit, RUN_SORTS)
    page = visit.paginate(chosen.apply(runs, visit.actor).order_by(*sort.order))
    narrow_counts(visit.actor, page)
    return visit.render(
        "runs/list.html",
        chosen=chosen,
        sort=sort,
        kinds=list(KINDS),
        statuses=RunStatus.values,
        periods=PERIOD_DAYS,
        page=page,
        frame="store/units/frame.html" if unit else "store/spaces/frame.html" if space else "runs/frame.html",
        scope=unit or space or visit.organization,
        crumbs=[] if space else [("Runs", "")],
    )


def _run_filter(visit: Visit) -> RunFilter:
    return RunFilter(
        kind=visit.query("kind"),
        status=visit.query("status") if visit.query("status") in RunStatus.values else "",
        author=visit.query("author")[:255],
        text=visit.query("text")[:255],
        days=next((days for days in PERIOD_DAYS if str(days) == visit.query("days")), 0),
    )


def detail(visit: Visit) -> HttpResponse:
    run = visit.run
    if run.kind == PROMOTE_RUN:
        return promotion_run_page(visit, run, run_crumbs(run))
    if run.kind in SOURCE_RUNS:
        return source_run_page(visit, run, run_crumbs(run))
    if run.kind in (SURVEY_RUN, SETUP_RUN):
        return onboarding_run_page(visit, run, run_crumbs(run))
    if run.kind == STARTER_PREVIEW_RUN:
        return starter_preview_page(visit, run, run_crumbs(run))
    if KINDS[run.kind].whole:
        return whole_run_page(visit, run, run_crumbs(run))
    if run.kind == DISCOVER_RUN and (address := form_link(run)):
        return visit.redirect(address)
    narrow_counts(visit.actor, [run])
    if run.kind == RELEASE_RUN:
        return release_run_page(visit, run)
    if run.kind in OperationKind.values:
        return run_page(visit, run, crumbs=run_crumbs(run))
    related = related_runs(actor=visit.actor, run=run)
    narrow_counts(visit.actor, related)
    results = list_results(actor=visit.actor, run=run)
    if group := visit.query("group"):
        results = results.filter(in_group(group))
    show = visit.query("show") if visit.query("show") in RESULT_FILTERS else "all"
    page = visit.paginate(results.filter(RESULT_FILTERS[show]), RESULTS_PER_PAGE)
    invocations = run.parameters.get("FunctionInvocations", [])
    return visit.render(
        "runs/detail.html",
        run=run,
        scope=run.unit or run.space or run.organization,
        invocations=invocations,
        selection=[(label, run.parameters[key]) for key, label in SELECTION_LABELS.items() if run.parameters.get(key)],
        related=related,
        undoes=run.work_kind == REVERT_RUN,
        commit=commit_step(visit, run),
        not_committed=left_out_names(visit, run) if commit_for(run) and not run.pruned_at else [],
        review=review_step(visit, run),
        groups=Paginator(list_groups(actor=visit.actor, run=run), GROUPS_PER_PAGE).get_page(visit.query("groups")),
        group=group,
        remarks=run.discovered.filter(identity={}) if run.kind == IMPORT_RUN else (),
        retry=_is_failed_single_import(run) and form_link(run),
        idle_steps=_idle_steps(visit, run, invocations),
        **_open_conflicts(visit, run),
        show=show,
        counts=_counts(run, results, whole=not group),
        page=page,
        found=[findings(result, invocations) for result in load_changes(page)],
        crumbs=run_crumbs(run),
    )


def _idle_steps(visit: Visit, run: Run, invocations: Sequence[FunctionInvocation]) -> list[int]:
    """The numbers of the steps that found nothing anywhere, while others did."""
    if len(invocations) < 2 or run.kind != FUNCTIONS_RUN or not run.is_finished or run.found_nothing == run.done:
        return []
    return sorted(position + 1 for position in steps_that_found_nothing(list_results(actor=visit.actor, run=run)))


def _open_conflicts(visit: Visit, run: Run) -> dict[str, object]:
    if not run.conflicted or not run.is_finished or run.pruned_at:
        return {}
    conflicts = list_run_conflicts(actor=visit.actor, run=run)
    editable = Space.objects.open_to(visit.actor, Role.EDITOR).values("pk")
    return {"open_conflicts": conflicts.count(), "may_settle": conflicts.filter(unit__space__in=editable).exists()}


def _is_failed_single_import(run: Run) -> bool:
    return run.kind == IMPORT_RUN and run.status == RunStatus.FAILED and len(run.parameters["Identities"]) == 1


def _counts(run: Run, results: QuerySet[RunResult], *, whole: bool) -> dict[str, int]:
    """For the tabs. A run counts as it goes, which spares reading every result."""
    if whole and run.kind != IMPORT_RUN and not run.pruned_at:
        return {f"{tab}_count": getattr(run, count) for tab, count in TABS.items()}
    return results.aggregate(**{f"{name}_count": Count("pk", filter=q) for name, q in RESULT_FILTERS.items()})


def progress(visit: Visit) -> HttpResponse:
    run = visit.run
    narrow_counts(visit.actor, [run])
    return HttpResponseClientRefresh() if run.is_finished else visit.render("runs/progress.html", run=run)


def result_diff(visit: Visit) -> HttpResponse:
    run = visit.run
    result = find(list_results(actor=visit.actor, run=run), "result", unit=visit.kwargs["unit_id"])
    load_changes([result])
    diff = read_diff(result.shown_diff)
    name = f"{result.unit.space.slug}/{result.unit.slug}"
    page = visit.paginate(diff.rows, PAGE_ROWS)
    return visit.render("runs/diff.html", name=name, diff=diff, page=page, crumbs=[*run_crumbs(run), (name, "")])


def cancel(visit: Visit) -> HttpResponse:
    return visit.redirect(link(cancel_run(actor=visit.actor, run=visit.run)))


def run_crumbs(run: Run) -> list[tuple[str, str]]:
    return [("Runs", link(run.organization, "runs")), (str(run.pk)[:8], link(run))]


urlpatterns = [
    route(f"{ORG}/runs", run_list, "organization-runs"),
    route(f"{SPACE}/runs", run_list, "space-runs"),
    route(f"{UNIT}/runs", run_list, "unit-runs"),
    route(RUN, detail, "run"),
    route(f"{RUN}/progress", progress, "run-progress"),
    route(f"{RUN}/diffs/<uuid:unit_id>", result_diff, "run-diff"),
    route(f"{RUN}/cancel", cancel, "run-cancel", WRITE),
]
