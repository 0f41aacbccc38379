"""Discovering a target's resources, and choosing some to import."""

from typing import Any

from django import forms
from django.http import HttpResponse
from django.urls import reverse

from console.web.fields import refusals_in
from console.web.links import link
from console.web.visit import FORM, SPACE, Visit, route
from units.errors import NotFound
from units.models import Role, Run, RunKind, Target
from units.queries.discovery import list_discovered, mark_managed, was_cut_short
from units.queries.runs import get_run
from units.queries.targets import get_target
from units.services.discovery import DEFAULT_LIMIT, MOST_IMPORTED, start_discovery, start_import

OPTIONS = ("include_system", "include_custom", "include_cluster")


class DiscoveryForm(forms.Form):
    where = forms.CharField(
        label="Where (optional)",
        required=False,
        widget=forms.TextInput({"class": "mono", "placeholder": "metadata.namespace = 'shop'"}),
        help_text="With =, !=, IN, NOT IN and AND.",
    )
    resource_types = forms.CharField(
        label="Resource types (optional)", required=False, widget=forms.TextInput({"placeholder": "v1/Service"})
    )
    include_system = forms.BooleanField(label="System namespaces too", required=False)
    include_custom = forms.BooleanField(label="Custom resources too", required=False)
    include_cluster = forms.BooleanField(label="Cluster-scoped resources too", required=False)
    limit = forms.IntegerField(initial=DEFAULT_LIMIT)

    def drop_kubernetes_hints(self) -> None:
        for name in OPTIONS:
            del self.fields[name]
        for field in self.fields.values():
            field.widget.attrs.pop("placeholder", None)


class ChosenField(forms.TypedMultipleChoiceField):
    def valid_value(self, value: str) -> bool:
        return value.isascii() and value.isdigit() and len(value) < 18  # the service knows which ones exist


class ImportForm(forms.Form):
    results = ChosenField(coerce=int, required=False)
    slug = forms.CharField(
        label="Into one unit named (optional)", required=False, help_text="Without a name, each gets its own unit."
    )
    include_secrets = forms.BooleanField(label="Import Secrets with their data", required=False)


def discover(visit: Visit) -> HttpResponse:
    target = get_target(actor=visit.actor, space=visit.space, slug=visit.keys["target"])
    run = _discovery(visit, target)
    if run is None:
        visit.require(Role.EDITOR)
    importing = "import" in visit.request.POST
    form = DiscoveryForm(None if importing else visit.posted, initial=_asked(run) if run else None)
    if target.provider != "Kubernetes":
        form.drop_kubernetes_hints()
    choice = ImportForm(visit.posted if importing else None)
    if form.is_valid():
        with refusals_in(form):
            return visit.redirect(discovery_link(_start(visit, target, form.cleaned_data)))
    if choice.is_valid():
        with refusals_in(choice):
            return visit.redirect(link(start_import(actor=visit.actor, target=target, **choice.cleaned_data)))
    shown: dict[str, object] = {}
    if run:
        rows = list_discovered(run).defer("resource")
        page = visit.paginate(rows.exclude(identity={}), MOST_IMPORTED)
        mark_managed(visit.actor, run, page)
        shown = {"page": page, "remarks": rows.filter(identity={})[:MOST_IMPORTED], "cut_short": was_cut_short(run)}
    crumbs = [("Targets", link(visit.space, "targets")), (f"Discover on {target.slug}", "")]
    return visit.render("discovery/page.html", target=target, run=run, form=form, choice=choice, crumbs=crumbs, **shown)


def discovery_link(run: Run) -> str:
    """The page of a discovery's results; empty once its target is gone."""
    targets = Target.objects.filter(pk=run.parameters["TargetID"], space__deleted_at=None)
    keys = targets.values_list("space__organization__slug", "space__slug", "slug").first()
    return f"{reverse('web:target-discover', args=keys)}?run={run.pk}" if keys else ""


def _discovery(visit: Visit, target: Target) -> Run | None:
    if not visit.query("run"):
        return None
    run = get_run(actor=visit.actor, organization=visit.organization, run_id=visit.query("run"))
    if run.kind != RunKind.DISCOVER or run.parameters["TargetID"] != str(target.pk):
        raise NotFound("No such discovery.")
    return run


def _asked(run: Run) -> dict[str, Any]:
    query = run.parameters["Query"]
    types = " ".join(query["ResourceTypes"])
    return {**query["Options"], "where": run.parameters["Expression"], "resource_types": types, "limit": query["Limit"]}


def _start(visit: Visit, target: Target, asked: dict[str, Any]) -> Run:
    return start_discovery(
        actor=visit.actor,
        target=target,
        where=asked["where"],
        resource_types=asked["resource_types"].replace(",", " ").split(),
        options={name: True for name in OPTIONS if asked.get(name)},
        limit=asked["limit"],
    )


urlpatterns = [route(f"{SPACE}/targets/<str:target>/discover", discover, "target-discover", FORM)]
