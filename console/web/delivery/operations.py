"""A unit's Live tab, and the pages of plans, applies, refreshes and destroys."""

from collections.abc import Callable, Sequence
from functools import partial

from django.http import HttpResponse

from console.common.scope import RUN, SPACE, UNIT
from console.web.core.addresses import link, small_number
from console.web.core.stale import Baseline
from console.web.core.visit import WRITE, Visit, route
from units.common.errors import Conflict, Invalid
from units.delivery.drivers import shares_state
from units.delivery.queries.claims import others_inside
from units.delivery.queries.live import last_failure, rolled_back
from units.delivery.queries.plans import Standing, standing_of
from units.delivery.queries.targets import get_state, list_operations, list_targets, pending_operations, waiting_reason
from units.delivery.services import live
from units.delivery.services.operations import plan_to_follow, qualified, start_operation
from units.delivery.services.targets import set_target
from units.models import Ground, OperationKind, Role, Run, RunStatus, Space, Unit, UnitState
from units.policy.queries.gates import gates_for
from units.providers.driver import destructive, guarded
from units.runs.queries.runs import list_results
from units.search.queries.selection import Selection

OPERATIONS_PER_PAGE = 20


def live_tab(visit: Visit) -> HttpResponse:
    unit, state = visit.unit, get_state(visit.unit)
    pending, waiting = pending_operations(unit).exclude(run__ground=Ground.SCHEDULE).first(), waiting_reason(state)
    return visit.render(
        "delivery/operations/live.html",
        state=state,
        pending=pending,
        waiting=waiting,
        failure=last_failure(unit),
        next="wait" if pending else "resume" if waiting else _next_action(unit, state),
        not_adoptable=live.why_not_adopt(unit) if state.drift else "",
        revision=unit.head,
        targets=list_targets(actor=visit.actor, space=visit.space),
        page=visit.paginate(state.resources),
    )


def _next_action(unit: Unit, state: UnitState) -> str:
    if unit.target is None:
        return "target"
    if unit.target.abandoned and shares_state(unit.target):
        return "abandoned"
    if rolled_back(state):
        return "rolled back"
    if not unit.head_number == unit.live_revision_number == state.attempted_number:
        return "review" if gates_for(unit.head).closed else "plan"
    return "drift" if unit.drifted else "nothing"


def run_page(visit: Visit, run: Run, crumbs: Sequence[tuple[str, str]]) -> HttpResponse:
    page = visit.paginate(list_operations(actor=visit.actor, run=run), OPERATIONS_PER_PAGE)
    results = list_results(actor=visit.actor, run=run)
    shown = {each.unit_id: each for each in results.filter(unit__in=[row.unit_id for row in page]).defer("outputs")}
    planned = _is_plan(run) and run.status != RunStatus.CANCELLED and run.is_finished and not run.pruned_at
    standing = standing_of(actor=visit.actor, plan=run) if planned else Standing()
    steps = [step for each in standing.ready or standing.holding for step in each.plan.get("Steps", [])]
    failed = results.filter(success=False, unit__deleted_at=None, unit__space__deleted_at=None)
    mendable = failed.filter(unit__space__in=Space.objects.open_to(visit.actor, Role(run.needed_role)).values("pk"))
    return visit.render(
        "delivery/operations/run.html",
        run=run,
        scope=run.unit or run.space or run.organization,
        page=page,
        rows=[(each, shown.get(each.unit_id), standing.reasons.get(each.unit_id, "")) for each in page],
        busy=not run.is_finished or any(getattr(each, "pending", False) for each in page),
        standing=standing,
        reason=next(iter(standing.reasons.values()), "") if run.unit else "",
        conflicting=any(
            "ForceConflicts" in failure["Reason"]
            for each in standing.failed
            for failure in each.plan.get("Failures", [])
        ),
        guarded=[
            (each.unit, resource, qualified(each.unit, resource))
            for each in standing.ready
            for resource in guarded(each.plan.get("Steps", []))
        ],
        taking_others=[
            each.unit.full_name
            for each in standing.ready
            if others_inside(actor=visit.actor, unit=each.unit, steps=each.plan.get("Steps", []))
        ],
        step_count=len(steps),
        destructive_count=len(destructive(steps)),
        refused_plan=plan_to_follow(run) if run.is_finished and mendable.exists() else "",
        crumbs=crumbs,
    )


def _is_plan(run: Run) -> bool:
    return run.kind == OperationKind.PLAN or (run.kind == OperationKind.DESTROY and run.dry_run)


def start(kind: OperationKind, visit: Visit) -> HttpResponse:
    posted = visit.request.POST
    number = small_number(posted.get("revision", ""))
    if posted.get("revision") and number is None:
        raise Invalid("No such revision.")
    run = start_operation(
        actor=visit.actor,
        organization=visit.organization,
        kind=kind,
        space=visit.space,
        unit=visit.unit_if_named,
        number=number,
        dry_run=kind == OperationKind.DESTROY,
        force_conflicts="force" in posted,
    )
    return visit.redirect(link(run))


def apply_plan(visit: Visit) -> HttpResponse:
    """The plan chooses the units. Its selection may match others by now."""
    plan = visit.run
    run = start_operation(
        actor=visit.actor,
        organization=visit.organization,
        kind=OperationKind.DESTROY if plan.kind == OperationKind.DESTROY else OperationKind.APPLY,
        space=plan.space,
        unit=plan.unit,
        number=plan.parameters.get("RevisionNum"),
        plan_id=str(plan.pk),
        replace=visit.request.POST.getlist("replace"),
        override_reason=visit.request.POST.get("freeze_override", ""),
        description=plan.description,
    )
    return visit.redirect(link(run))


def plan_again(visit: Visit) -> HttpResponse:
    plan = visit.run
    if not _is_plan(plan):
        raise Conflict("This run is not a plan.")
    run = start_operation(
        actor=visit.actor,
        organization=visit.organization,
        kind=OperationKind(plan.kind),
        space=plan.space,
        unit=plan.unit,
        selection=Selection.from_json(plan.parameters),
        number=plan.parameters.get("RevisionNum"),
        plan_id=plan.parameters.get("Plan"),
        dry_run=plan.dry_run,
        force_conflicts="force" in visit.request.POST or plan.parameters.get("ForceConflicts", False),
        description=plan.description,
    )
    return visit.redirect(link(run))


def choose_target(visit: Visit) -> HttpResponse:
    slug = visit.request.POST.get("target", "")
    baseline = Baseline(visit.unit, lambda unit: {"target": unit.target.slug if unit.target else ""}, visit.posted)
    with baseline.unchanged({"target": slug}):
        set_target(actor=visit.actor, unit=visit.unit, slug=slug)
    return visit.redirect(link(visit.unit, "live"), "Saved the unit's target.")


def adopt(visit: Visit) -> HttpResponse:
    revision, created = live.adopt_drift(actor=visit.actor, unit=visit.unit)
    return visit.redirect(link(revision), "Adopted the live values." if created else "There was nothing to adopt.")


def decide(act: Callable[..., None], message: str, visit: Visit) -> HttpResponse:
    act(actor=visit.actor, unit=visit.unit)
    return visit.redirect(link(visit.unit, "live"), message)


urlpatterns = [
    route(f"{UNIT}/live", live_tab, "unit-live"),
    route(f"{UNIT}/target", choose_target, "unit-target", WRITE),
    route(f"{UNIT}/adopt", adopt, "unit-adopt", WRITE),
    route(f"{UNIT}/abandon", partial(decide, live.abandon, "Its resources stay, unmanaged."), "unit-abandon", WRITE),
    route(f"{UNIT}/resume", partial(decide, live.resume, "Applies can go on."), "unit-resume", WRITE),
    route(f"{UNIT}/plan", partial(start, OperationKind.PLAN), "unit-plan", WRITE),
    route(f"{UNIT}/refresh", partial(start, OperationKind.REFRESH), "unit-refresh", WRITE),
    route(f"{UNIT}/destroy", partial(start, OperationKind.DESTROY), "unit-destroy", WRITE),
    route(f"{SPACE}/plan", partial(start, OperationKind.PLAN), "space-plan", WRITE),
    route(f"{SPACE}/refresh", partial(start, OperationKind.REFRESH), "space-refresh", WRITE),
    route(f"{RUN}/apply", apply_plan, "run-apply", WRITE),
    route(f"{RUN}/plan", plan_again, "run-plan", WRITE),
]
