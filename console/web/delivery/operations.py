"""A unit's Live tab, and the pages of plans, applies, refreshes and destroys."""

from collections.abc import Callable, Sequence
from functools import partial

from django.db.models import F
from django.http import HttpResponse

from console.common.scope import RUN, SPACE, UNIT
from console.web.core.addresses import link
from console.web.core.visit import WRITE, Visit, route
from units.common.errors import Invalid
from units.delivery.queries.targets import get_state, list_operations, list_targets, pending_operations, waiting_reason
from units.delivery.services import live
from units.delivery.services.operations import start_operation
from units.delivery.services.targets import set_target
from units.models import Ground, OperationKind, Run, RunStatus, Unit, UnitState
from units.policy.queries.gates import gates_for
from units.providers.driver import destructive
from units.runs.queries.runs import list_results
from units.runs.services.runs import may_cancel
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
        next="wait" if pending else "resume" if waiting else _next_action(unit, state),
        revision=unit.head,
        targets=list_targets(actor=visit.actor, space=visit.space),
        page=visit.paginate(state.resources),
    )


def _next_action(unit: Unit, state: UnitState) -> str:
    if unit.target is None:
        return "target"
    if not unit.head_number == unit.live_revision_number == state.attempted_number:
        return "review" if gates_for(unit.head).closed else "plan"
    return "drift" if unit.drifted else "refresh"


def run_page(visit: Visit, run: Run, crumbs: Sequence[tuple[str, str]]) -> HttpResponse:
    operations = list_operations(actor=visit.actor, run=run)
    page = visit.paginate(operations, OPERATIONS_PER_PAGE)
    shown = list_results(actor=visit.actor, run=run).filter(unit__in=[each.unit_id for each in page])
    results = {result.unit_id: result for result in shown.defer("outputs")}
    planned = run.kind == OperationKind.PLAN and run.status != RunStatus.CANCELLED and run.is_finished
    plans = operations.prefetch_related(None).values_list("plan", flat=True) if planned else []
    steps = [step for plan in plans for step in plan.get("Steps", [])]
    return visit.render(
        "delivery/operations/run.html",
        run=run,
        scope=run.unit or run.space or run.organization,
        may_cancel=not run.is_finished and may_cancel(actor=visit.actor, run=run),
        page=page,
        rows=[(each, results.get(each.unit_id)) for each in page],
        busy=not run.is_finished or any(getattr(each, "pending", False) for each in page),
        applicable=planned and run.done > run.errors,
        outdated=planned and not operations.filter(state_serial=F("unit__state_serial")).exists(),
        conflicting=any("ForceConflicts" in each["Reason"] for plan in plans for each in plan.get("Failures", [])),
        step_count=len(steps),
        destructive_count=len(destructive(steps)),
        crumbs=crumbs,
    )


def start(kind: OperationKind, visit: Visit) -> HttpResponse:
    posted = visit.request.POST
    number = posted.get("revision", "")
    if number and not (number.isdecimal() and len(number) < 10):
        raise Invalid("No such revision.")
    run = start_operation(
        actor=visit.actor,
        organization=visit.organization,
        kind=kind,
        space=visit.space,
        unit=visit.unit_if_named,
        number=int(number) if number else None,
        allow_destructive=kind == OperationKind.DESTROY,
        force_conflicts="force" in posted,
    )
    return visit.redirect(link(run))


def apply_plan(visit: Visit) -> HttpResponse:
    plan = visit.run
    run = start_operation(
        actor=visit.actor,
        organization=visit.organization,
        kind=OperationKind.APPLY,
        space=plan.space,
        unit=plan.unit,
        selection=Selection.from_json(plan.parameters),
        number=plan.parameters.get("RevisionNum"),
        plan_id=str(plan.pk),
        description=plan.description,
    )
    return visit.redirect(link(run))


def choose_target(visit: Visit) -> HttpResponse:
    set_target(actor=visit.actor, unit=visit.unit, slug=visit.request.POST.get("target", ""))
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
]
