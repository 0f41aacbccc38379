"""A unit's clones and links: making them, upgrading, settling conflicts, and seeing what is still needed."""

from typing import Any

from django import forms
from django.http import HttpResponse

from console.common.scope import SPACE, UNIT
from console.common.whole_runs import PAGE_WAIT_SECONDS, succeeds_within
from console.web.core.addresses import link
from console.web.core.fields import NamingForm, refusals_in, set_choices
from console.web.core.visit import FORM, WRITE, Visit, route
from console.web.lineage.picture import picture
from functions.linking.value_links import Location
from units.access.queries.roles import role_in_organization
from units.common.errors import Conflict, Invalid, NotFound
from units.lineage.queries.clones import list_clones
from units.lineage.queries.conflicts import list_conflicts, with_local_values
from units.lineage.queries.links import get_link, list_incoming_links, list_links, list_needs
from units.lineage.queries.value_links import with_carried_values
from units.lineage.services import clones, links, upstreams
from units.lineage.services.adoptions import set_unit_upstream
from units.lineage.services.space_clones import start_space_clone, start_units_clone
from units.lineage.services.upgrades import start_upgrade
from units.models import Batch, Role, Run, Space, Unit
from units.store.queries.spaces import get_space
from units.store.queries.units import get_unit, list_units

MOST_SHOWN = 200


class DestinationForm(forms.Form):
    space = forms.ChoiceField(label="Into space")

    def __init__(self, visit: Visit, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        editable = visit.spaces_in_order(Role.EDITOR)
        self.spaces: dict[str, Space] = {s.slug: s for s in sorted(editable, key=lambda s: s == visit.space)}
        set_choices(self, "space", [(slug, slug) for slug in self.spaces])


class CloneForm(DestinationForm):
    slug = forms.CharField(help_text="The clone's name in that space.")


class UpstreamForm(forms.Form):
    upstream = forms.CharField(help_text="As space/unit. This unit keeps its text, and what differs stays its own.")


class UpgradeForm(forms.Form):
    revision_num = forms.IntegerField(label="Upstream's revision", min_value=1, max_value=2**31 - 1)


def _place_field(label: str, example: str) -> forms.CharField:
    return forms.CharField(label=label, required=False, widget=forms.TextInput({"placeholder": example}))


class LinkForm(forms.Form):
    to_unit = forms.CharField(
        label="Link to",
        help_text="A unit of this space, or space/unit.",
        widget=forms.TextInput({"list": "neighbours", "autocomplete": "off"}),
    )
    source_type = _place_field("Its resource type", "v1/Service")
    source_name = _place_field("Its resource name", "Only if there are several")
    source = _place_field("Its path", "spec.clusterIP")
    destination_type = _place_field("Resource type here", "v1/ConfigMap")
    destination_name = _place_field("Resource name here", "Only if there are several")
    destination = _place_field("Path here", "data.DB_HOST")

    def location(self, end: str) -> Location | None:
        kind, name, path = (str(self[end + suffix].value() or "").strip() for suffix in ("_type", "_name", ""))
        return Location(ResourceType=kind, ResourceName=name, Path=path) if kind or name or path else None

    @property
    def carries_value(self) -> bool:
        return bool(self.location("source") or self.location("destination"))


def overview(visit: Visit) -> HttpResponse:
    actor, unit = visit.actor, visit.unit
    form = LinkForm(visit.posted)
    if visit.posted is not None:
        visit.require(Role.EDITOR)
    if form.is_valid():
        with refusals_in(form):
            made = links.create_link(
                actor=actor,
                unit=unit,
                to_unit=_named_unit(visit, form.cleaned_data["to_unit"]),
                source=form.location("source"),
                destination=form.location("destination"),
            )
            return _back(visit, f"Linked to {made.to_unit.full_name}.")
    try:
        needs, fault = list_needs(actor=actor, unit=unit), ""
    except Conflict as refusal:
        needs, fault = [], str(refusal)
    neighbours = list_units(actor=actor, organization=visit.organization, space=visit.space).exclude(pk=unit.pk)
    return visit.render(
        "lineage/overview.html",
        form=form,
        picture=picture(actor, unit),
        conflicts=with_local_values(unit, list(list_conflicts(actor=actor, unit=unit)[:MOST_SHOWN])),
        page=visit.paginate(list_clones(actor=actor, unit=unit)),
        links=with_carried_values(unit, list(list_links(actor=actor, unit=unit))),
        incoming=list_incoming_links(actor=actor, unit=unit)[:MOST_SHOWN],
        most_shown=MOST_SHOWN,
        needs=needs,
        needs_fault=fault,
        filling=_may_change(unit),
        neighbours=neighbours.prefetch_related(None).values_list("slug", flat=True)[:MOST_SHOWN],
    )


def clone_unit(visit: Visit) -> HttpResponse:
    form = CloneForm(visit, visit.posted, initial={"slug": visit.unit.slug})
    if form.is_valid():
        with refusals_in(form):
            space, slug = form.spaces[form.cleaned_data["space"]], form.cleaned_data["slug"]
            made = clones.clone_unit(actor=visit.actor, unit=visit.unit, space=space, slug=slug)
            return visit.redirect(link(made), f"Cloned {visit.unit.full_name}.")
    return visit.render("lineage/clone_unit.html", form=form, crumbs=[("Clone", "")])


def clone_space(visit: Visit) -> HttpResponse:
    source, existing = visit.space, "space" in (visit.posted or ())
    into = DestinationForm(visit, visit.posted if existing else None)
    new = NamingForm(None if existing else visit.posted, initial={"labels": source.labels})
    if into.is_valid():
        with refusals_in(into):
            space = into.spaces[into.cleaned_data["space"]]
            run = start_units_clone(actor=visit.actor, source=source, space=space)
            return _follow_clone(visit, run, f"Cloned the units of {source.slug}.")
    if new.is_valid():
        with refusals_in(new):
            run = start_space_clone(actor=visit.actor, source=source, **new.cleaned_data)
            return _follow_clone(visit, run, f"Cloned space {source.slug}.")
    is_admin = role_in_organization(actor=visit.actor, organization=visit.organization) == Role.ADMIN
    return visit.render("lineage/clone_space.html", into=into, new=new, is_admin=is_admin, crumbs=[("Clone", "")])


def _follow_clone(visit: Visit, run: Run, done: str) -> HttpResponse:
    if not succeeds_within(run, PAGE_WAIT_SECONDS):
        return visit.redirect(link(run))
    return visit.redirect(link(visit.organization.spaces.get(pk=run.outcome["SpaceID"])), done)


def preview_upgrade(visit: Visit) -> HttpResponse:
    run = start_upgrade(
        actor=visit.actor, organization=visit.organization, space=visit.space, unit=visit.unit_if_named, dry_run=True
    )
    return visit.redirect(link(run))


def upgrade_to(visit: Visit) -> HttpResponse:
    visit.require(Role.EDITOR)
    form = UpgradeForm(visit.posted)
    if form.is_valid():
        with refusals_in(form):
            number = form.cleaned_data["revision_num"]
            run = start_upgrade(
                actor=visit.actor,
                organization=visit.organization,
                unit=visit.unit,
                revision_number=number,
                dry_run=True,
            )
            return visit.redirect(link(run))
    return _ask(visit, form, "Take a revision", "Preview upgrade")


def choose_upstream(visit: Visit) -> HttpResponse:
    visit.require(Role.EDITOR)
    form = UpstreamForm(visit.posted)
    if form.is_valid():
        with refusals_in(form):
            set_unit_upstream(actor=visit.actor, unit=visit.unit, name=form.cleaned_data["upstream"])
            return _back(visit, f"{visit.unit.slug} is now a clone of {form.cleaned_data['upstream']}.")
    return _ask(visit, form, "Choose an upstream", "Make it a clone")


def _ask(visit: Visit, form: forms.Form, heading: str, label: str) -> HttpResponse:
    return visit.render("lineage/ask.html", form=form, heading=heading, label=label, crumbs=[(heading, "")])


def detach(visit: Visit) -> HttpResponse:
    upstreams.detach(actor=visit.actor, unit=visit.unit)
    return _back(visit, f"{visit.unit.slug} is no longer a clone.")


def unlink(visit: Visit) -> HttpResponse:
    links.delete_link(actor=visit.actor, link=get_link(actor=visit.actor, unit=visit.unit, link_id=visit.kwargs["id"]))
    return _back(visit, "Removed the link. The values that it wrote stay.")


def refill(visit: Visit) -> HttpResponse:
    runs = links.refill(actor=visit.actor, unit=visit.unit)
    return visit.redirect(link(runs[0])) if runs else _back(visit, "This unit has no working link.")


def _may_change(unit: Unit) -> bool:
    """Whether a link's run still has the unit to fill, or has filled it since the page read it. Ask last."""
    queued = Batch.objects.filter(run__kind=links.LINKS_RUN, unit_ids__contains=str(unit.pk))
    return queued.exists() or Unit.objects.filter(pk=unit.pk, head_number__gt=unit.head_number).exists()


def _named_unit(visit: Visit, name: str) -> Unit:
    space_slug, _, slug = name.rpartition("/")
    try:
        space = get_space(actor=visit.actor, organization=visit.organization, slug=space_slug or visit.space.slug)
        return get_unit(actor=visit.actor, space=space, slug=slug)
    except NotFound:
        raise Invalid("You can see no unit of that name.", field="ToUnit") from None


def _back(visit: Visit, message: str) -> HttpResponse:
    return visit.redirect(link(visit.unit, "lineage"), message)


urlpatterns = [
    route(f"{SPACE}/clone", clone_space, "space-clone", FORM),
    route(f"{SPACE}/upgrade", preview_upgrade, "space-upgrade", WRITE),
    route(f"{UNIT}/lineage", overview, "unit-lineage", FORM),
    route(f"{UNIT}/clone", clone_unit, "unit-clone", FORM),
    route(f"{UNIT}/upgrade", preview_upgrade, "unit-upgrade", WRITE),
    route(f"{UNIT}/upgrade-to", upgrade_to, "unit-upgrade-to", FORM),
    route(f"{UNIT}/upstream", choose_upstream, "unit-upstream", FORM),
    route(f"{UNIT}/detach", detach, "unit-detach", WRITE),
    route(f"{UNIT}/links/<uuid:id>/delete", unlink, "unit-unlink", WRITE),
    route(f"{UNIT}/needs/fill", refill, "unit-refill", WRITE),
]
