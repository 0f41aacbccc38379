"""The Pipeline page, and promotion by hand."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from django import forms
from django.http import HttpResponse
from more_itertools import map_reduce

from console.common.scope import ORG, SPACE
from console.common.whole_runs import PAGE_WAIT_SECONDS, succeeds_within
from console.web.core.addresses import link
from console.web.core.fields import refusals_in, set_choices
from console.web.core.visit import FORM, Visit, route
from units.models import Health, Release, Role, Run, Space
from units.promotion.queries.stages import Stage, stages
from units.promotion.services.promotions import start_promotion
from units.releases.queries.releases import list_releases, strays
from units.store.queries.spaces import list_spaces

STAGES_PER_PAGE = 24
RELEASES_OFFERED = 50
UNSETTLED = (Health.PROGRESSING, Health.DEGRADED)


class Node(NamedTuple):
    """A stage, in nested lists that a template writes without recursion."""

    stage: Stage
    opens: bool  # a list of the stages after it
    closes: range  # as many lists as end with it


class PromoteForm(forms.Form):
    release = forms.TypedChoiceField(
        coerce=int, help_text="Its revisions become a change set here, whatever the heads upstream are by now."
    )

    def offer(self, releases: Sequence[Release]) -> None:
        set_choices(
            self, "release", [(each.number, f"{each} ({each.status}) {each.description[:60]}") for each in releases]
        )
        if not releases:
            self.fields["release"].help_text = "No release has been live upstream yet."


def pipeline(visit: Visit) -> HttpResponse:
    actor, organization = visit.actor, visit.organization
    spaces = list(list_spaces(actor=actor, organization=organization))
    page = visit.paginate([space for space, _ in _walk(spaces)], STAGES_PER_PAGE)
    found = {each.space: each for each in stages(actor=actor, organization=organization, among=[s.pk for s in page])}
    walked = list(_walk(list(found)))
    return visit.render(
        "promotion/pipeline.html",
        page=page,
        nodes=[
            Node(found[space], opens=following > depth, closes=range(depth - following))
            for (space, depth), (_, following) in zip(walked, [*walked[1:], (None, 0)], strict=False)
        ],
        strayed={space.pk for space, stage in found.items() if stage.live and strays(stage.live).exists()},
        linked=any(space.visible_upstream for space in spaces),
        moving=any(map(_moves_by_itself, found.values())),
    )


def _walk(spaces: Sequence[Space]) -> Iterator[tuple[Space, int]]:
    """Each space with its depth among these, followed by its branches. Those that stand alone come last."""
    known = {space.pk for space in spaces}
    after = map_reduce(spaces, lambda space: space.upstream_id if space.upstream_id in known else None)
    first = sorted(after.get(None, []), key=lambda space: space.pk not in after)
    stack = [(space, 0) for space in reversed(first)]
    while stack:
        space, depth = stack.pop()
        yield space, depth
        stack += [(branch, depth + 1) for branch in reversed(after.get(space.pk, []))]


def _moves_by_itself(stage: Stage) -> bool:
    """Whether workers, a rollout or the policy may change it with nobody's doing, so that the page should follow."""
    space, health = stage.space, stage.live and stage.live.health
    by_policy = space.roll_back_when_degraded or (stage.step and (space.automatic or space.auto_release))
    return bool(by_policy or stage.release or (stage.waiting and not stage.step) or health in UNSETTLED)


def promote(visit: Visit) -> HttpResponse:
    visit.require(Role.EDITOR)
    space, form = visit.space, PromoteForm(visit.posted)
    upstream = space.visible_upstream
    if upstream:
        form.offer(list(list_releases(actor=visit.actor, space=upstream).exclude(live_at=None)[:RELEASES_OFFERED]))
    else:
        form.fields["release"].help_text = "This space has no upstream that you can see. See its Settings tab."
    if form.is_valid():
        with refusals_in(form):
            run = start_promotion(actor=visit.actor, space=space, release_number=form.cleaned_data["release"])
            done = succeeds_within(run, PAGE_WAIT_SECONDS)
            return visit.redirect(link(run.change_set if done and run.change_set else run))
    heading = f"Promote from {upstream.slug} to {space.slug}" if upstream else f"Promote to {space.slug}"
    return visit.render("form_page.html", form=form, heading=heading, label="Promote", crumbs=[("Promote", "")])


def promotion_run_page(visit: Visit, run: Run, crumbs: Sequence[tuple[str, str]]) -> HttpResponse:
    if visit.in_background and run.is_finished and run.change_set:
        return visit.redirect(link(run.change_set))
    return visit.render("promotion/run.html", run=run, crumbs=crumbs)


urlpatterns = [
    route(f"{ORG}/pipeline", pipeline, "organization-pipeline"),
    route(f"{SPACE}/promote", promote, "space-promote", FORM),
]
