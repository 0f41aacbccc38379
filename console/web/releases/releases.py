"""A space's Releases tab, and the pages of one release."""

from collections.abc import Sequence

from django import forms
from django.http import HttpResponse

from console.common.scope import RELEASE, SPACE
from console.web.core.addresses import link, small_number
from console.web.core.diff_rows import PAGE_ROWS, read_diff
from console.web.core.fields import MomentField
from console.web.core.visit import WRITE, Visit, route
from console.web.releases.plans import operations_of, release_crumbs
from units.common.errors import Conflict, Invalid, NotFound
from units.common.lookup import find
from units.delivery.services.live import abandon
from units.models import Release, ReleaseStatus, Role, Run
from units.releases.queries import diffs, releases
from units.releases.queries.gates import APPLICABLE, GUARDED, PLAN, gates_of, revision_gates
from units.releases.queries.plans import guarded_in
from units.releases.services.applying import apply_release
from units.releases.services.planning import change_set_in, plan_again, plan_release
from units.releases.services.stopping import cancel_release, lift_hold

MOST_NAMED = 20
DIFFS_PER_PAGE = 20


class ApplyForm(forms.Form):
    at = MomentField(label="Time (UTC)", required=False, help_text="Gates, roles and the plan are checked again then.")


def release_list(visit: Visit) -> HttpResponse:
    space, live = visit.space, releases.live_release(visit.space)
    return visit.render(
        "releases/list.html",
        page=visit.paginate(releases.list_releases(actor=visit.actor, space=space)),
        live=live,
        strays=releases.strays(live)[: MOST_NAMED + 1] if live else [],
        deleted=releases.list_live_units(actor=visit.actor, space=space).exclude(deleted_at=None)[: MOST_NAMED + 1],
        most_named=MOST_NAMED,
        abandoned=space.targets.filter(abandoned=True).order_by("slug"),
        has_targeted=space.units.exclude(target=None).exists(),
    )


def _page(visit: Visit, template: str, **context: object) -> HttpResponse:
    release = visit.release
    return visit.render(
        template, release=release, counts=releases.count_pins(release), crumbs=release_crumbs(release), **context
    )


def overview(visit: Visit, form: ApplyForm | None = None, refusal: str = "") -> HttpResponse:
    release = visit.release
    applied = release.apply_run and release.apply_run.operations.exists()
    replanned = release.plan_run and release.apply_run and release.plan_run.created_at > release.apply_run.created_at
    run = release.apply_run if (applied and not replanned) or not release.plan_run else release.plan_run
    # A freeze and a guarded resource are settled in the form itself.
    gates = {name: why for name, why in gates_of(release).items() if name != GUARDED and not name.startswith("freeze/")}
    open_to_apply, role = release.status in APPLICABLE, releases.role_to_apply(release)
    telling = release.status in (ReleaseStatus.LIVE, ReleaseStatus.FAILED)
    return _page(
        visit,
        "releases/overview.html",
        **(operations_of(visit, run) if run else {}),
        form=form or ApplyForm(),
        refusal=refusal,
        gates=gates,
        open_to_apply=open_to_apply,
        needs_role=None if visit.role.covers(role) else role,
        may_plan=visit.role.covers(Role.APPROVER if release.rolls_back_to_id else Role.EDITOR),
        plan_is_in_the_way=PLAN in gates and release.plan_run and release.plan_run.is_finished,
        guarded=guarded_in(release.plan_run) if open_to_apply and release.plan_run else [],
        named=visit.request.POST.getlist("replace") or _named_already(release),
        reshipped=releases.reshipped(release)[: MOST_NAMED + 1] if open_to_apply else [],
        strays=releases.strays(release)[: MOST_NAMED + 1] if telling else [],
        most_named=MOST_NAMED,
        live=releases.live_release(visit.space),
        before=releases.release_before(release),
        busy=_run_at_work(release),
    )


def _run_at_work(release: Release) -> Run | None:
    if release.status == ReleaseStatus.APPLYING:  # A cancelled run goes on until its call to the target has ended.
        return release.apply_run
    runs = filter(None, [release.apply_run, release.plan_run])
    return next((run for run in runs if not (run.is_finished or run.is_waiting)), None)


def _named_already(release: Release) -> Sequence[str]:
    named: Sequence[str] = release.apply_run.parameters.get("Replace", []) if release.apply_run else []
    return named


def units_tab(visit: Visit) -> HttpResponse:
    page = visit.paginate(releases.list_pins(visit.release))
    closed = revision_gates(visit.release, page) if visit.release.status in APPLICABLE else []
    gates = {pin.pk: each.closed for pin, each in closed}
    return _page(visit, "releases/units.html", page=page, rows=[(pin, gates.get(pin.pk)) for pin in page])


def diff_tab(visit: Visit) -> HttpResponse:
    release, only = visit.release, visit.query("unit")
    old = diffs.baseline(actor=visit.actor, release=release, number=_number(visit.query("from"), "release"))
    units = diffs.differing_units(old, release)
    page = None if only else visit.paginate(units, DIFFS_PER_PAGE)
    shown = diffs.differences(old, release, [find(units, "unit", pk=only)] if page is None else list(page))
    rows = [(each, read_diff(each.diff)) for each in shown]
    page = visit.paginate(rows[0][1].rows, PAGE_ROWS) if page is None else page
    return _page(visit, "releases/diff.html", old=old, rows=rows, page=page, only=only)


def _number(text: str, noun: str) -> int | None:
    number = small_number(text)
    if text and number is None:
        raise NotFound(f"No such {noun}.")
    return number


def create(visit: Visit) -> HttpResponse:
    posted, space = visit.request.POST, visit.space
    number = _number(posted.get("change_set", ""), "change set")
    change_set = None if number is None else change_set_in(actor=visit.actor, space=space, number=number)
    run = plan_release(actor=visit.actor, space=space, description=posted.get("description", ""), change_set=change_set)
    return visit.redirect(link(space.releases.get(number=run.parameters["Release"])))


def apply(visit: Visit) -> HttpResponse:
    posted, form = visit.request.POST, ApplyForm(visit.request.POST)
    visit.require(Role.EDITOR)
    form.fields["at"].required = scheduling = "schedule" in posted
    if scheduling and not form.is_valid():
        return overview(visit, form)
    try:
        apply_release(
            actor=visit.actor,
            release=visit.release,
            at=form.cleaned_data["at"] if scheduling else None,
            named=posted.getlist("replace"),
            override_reason=posted.get("freeze_override", ""),
            plan_id=posted.get("plan"),
        )
    except (Conflict, Invalid) as refusal:
        visit.release.refresh_from_db()
        response = overview(visit, form if scheduling else None, str(refusal))
        response.status_code = 409
        return response
    return visit.redirect(link(visit.release))


def replan(visit: Visit) -> HttpResponse:
    plan_again(actor=visit.actor, release=visit.release, force_conflicts="force" in visit.request.POST)
    return visit.redirect(link(visit.release))


def cancel(visit: Visit) -> HttpResponse:
    cancel_release(actor=visit.actor, release=visit.release)
    return visit.redirect(link(visit.release))


def lift(visit: Visit) -> HttpResponse:
    lift_hold(actor=visit.actor, space=visit.space)
    return visit.redirect(link(visit.space, "releases"), "Lifted the hold.")


def abandon_live(visit: Visit) -> HttpResponse:
    units = releases.list_live_units(actor=visit.actor, space=visit.space)
    abandon(actor=visit.actor, unit=find(units, "live unit", pk=visit.kwargs["unit_id"]))
    return visit.redirect(link(visit.space, "releases"), "Its resources stay, unmanaged.")


urlpatterns = [
    route(f"{SPACE}/releases", release_list, "space-releases"),
    route(f"{SPACE}/new-release", create, "space-new-release", WRITE),
    route(f"{SPACE}/lift-hold", lift, "space-lift-hold", WRITE),
    route(f"{SPACE}/live/<str:unit_id>/abandon", abandon_live, "space-abandon", WRITE),
    route(RELEASE, overview, "release"),
    route(f"{RELEASE}/units", units_tab, "release-units"),
    route(f"{RELEASE}/diff", diff_tab, "release-diff"),
    route(f"{RELEASE}/apply", apply, "release-apply", WRITE),
    route(f"{RELEASE}/plan", replan, "release-plan", WRITE),
    route(f"{RELEASE}/cancel", cancel, "release-cancel", WRITE),
]
