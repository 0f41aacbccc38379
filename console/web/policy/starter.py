"""The starter set: choosing from it, its preview, and turning it on."""

from collections.abc import Sequence
from typing import Any

from django import forms
from django.http import HttpResponse

from console.common.scope import ORG, SPACE
from console.web.core.addresses import link
from console.web.core.fields import LabelsField, refusals_in
from console.web.core.paging import paginate
from console.web.core.visit import FORM, Visit, route
from console.web.policy.standing import SPACES_PER_PAGE, matrix
from units.models import Role, Run, Space
from units.policy.queries.starter import POD_SECURITY_LEVELS, POLICIES, StarterChoice, offers
from units.runs.queries.counts import narrow_counts
from units.runs.queries.starter import previewed_spaces, previewed_standings, would_fail
from units.runs.services.starter import preview_starter_set, turn_on_starter_set

FAILURES_PER_PAGE = 20


class StarterForm(forms.Form):
    policies = forms.MultipleChoiceField(
        choices=[(each.name, each.name) for each in POLICIES], error_messages={"required": "Choose at least one."}
    )
    pod_security = forms.ChoiceField(
        label="Pod Security Standard",
        choices=[(level, level) for level in POD_SECURITY_LEVELS],
        help_text="Baseline bars known ways out of a container. Restricted also asks for hardening.",
    )
    space_labels = LabelsField(label="Only in spaces with these labels (optional)")
    warn = forms.BooleanField(label="Only warn", required=False, help_text="Not passing does not block an apply.")

    def choice(self) -> StarterChoice:
        data = self.cleaned_data
        return StarterChoice(
            Policies=data["policies"],
            PodSecurity=data["pod_security"],
            SpaceLabels=data["space_labels"],
            Warn=data["warn"],
        )


def starter_set(visit: Visit) -> HttpResponse:
    visit.require(Role.ADMIN)
    owner: dict[str, Any] = {"actor": visit.actor, "organization": visit.organization, "space": visit.space_if_named}
    offered = offers(**owner)
    unset = [each.policy.name for each in offered if not each.trigger or each.trigger.disabled or each.trigger.warn]
    form = StarterForm(visit.posted, initial={"policies": unset})
    if form.is_valid():
        with refusals_in(form):
            if "turn_on" not in form.data:
                return visit.redirect(link(preview_starter_set(**owner, choice=form.choice())))
            changed = turn_on_starter_set(**owner, choice=form.choice()).changed
            message = f"Turned on {', '.join(changed)}." if changed else "Those were on already. Nothing was changed."
            return visit.redirect(link(visit.organization, "policy"), message)
    crumbs = [("Policy", link(visit.organization, "policy")), ("Starter set", "")]
    return visit.render("policy/starter/form.html", form=form, offers=offered, crumbs=crumbs)


def starter_preview_page(visit: Visit, run: Run, crumbs: Sequence[tuple[str, str]]) -> HttpResponse:
    narrow_counts(visit.actor, [run])
    spaces = previewed_spaces(actor=visit.actor, run=run)
    columns = paginate(spaces.none() if run.pruned_at else spaces, visit.query("columns"), SPACES_PER_PAGE)
    failing = would_fail(actor=visit.actor, run=run, slug=visit.query("trigger"), space=visit.query("space"))
    administered = Space.objects.undeleted().open_to(visit.actor, Role.ADMIN)
    return visit.render(
        "policy/starter/preview.html",
        run=run,
        scope=run.space or run.organization,
        columns=columns,
        rows=matrix(list(columns), previewed_standings(run, list(columns)), base=link(run)),
        page=visit.paginate(failing, FAILURES_PER_PAGE),
        labels=LabelsField().prepare_value(run.parameters["SpaceLabels"]),
        may_turn_on=administered.filter(pk=run.space.pk).exists() if run.space else visit.role.covers(Role.ADMIN),
        crumbs=crumbs,
    )


urlpatterns = [
    route(f"{ORG}/starter-set", starter_set, "organization-starter-set", FORM),
    route(f"{SPACE}/starter-set", starter_set, "space-starter-set", FORM),
]
