"""An organization's spaces: listing, creating, changing, deleting and bringing back."""

from django import forms
from django.http import HttpResponse

from console.web.fields import NamingForm, refusals_in
from console.web.links import link
from console.web.visit import FORM, ORG, SPACE, WRITE, Visit, route
from units.models import Role
from units.queries.spaces import get_deleted_space, list_spaces
from units.queries.units import list_units_awaiting_approval
from units.services import spaces

WAITING_SHOWN = 8


class SpaceForm(NamingForm):
    required_approvals = forms.IntegerField(
        initial=0, min_value=0, help_text="A unit's head is shown as waiting until this many people have approved it."
    )
    allow_self_approval = forms.BooleanField(label="Let authors approve their own revisions", required=False)


def space_list(visit: Visit) -> HttpResponse:
    deleted = visit.query("show") == "deleted"
    waiting = list_units_awaiting_approval(actor=visit.actor, organization=visit.organization)
    return visit.render(
        "spaces/list.html",
        page=visit.paginate(list_spaces(actor=visit.actor, organization=visit.organization, deleted=deleted)),
        deleted=deleted,
        waiting=waiting.order_by("-updated_at", "pk")[:WAITING_SHOWN],
        waiting_count=waiting.count(),
    )


def create(visit: Visit) -> HttpResponse:
    visit.require(Role.ADMIN)
    form = SpaceForm(visit.posted)
    if form.is_valid():
        with refusals_in(form):
            space = spaces.create_space(actor=visit.actor, organization=visit.organization, **form.cleaned_data)
            return visit.redirect(link(space), f"Created space {space.slug}.")
    return visit.render("spaces/new.html", form=form, crumbs=[("New space", "")])


def settings(visit: Visit) -> HttpResponse:
    visit.require(Role.ADMIN)
    form = SpaceForm.of(visit.space, visit.posted)
    if form.is_valid():
        with refusals_in(form):
            space = spaces.update_space(actor=visit.actor, space=visit.space, **form.cleaned_data)
            return visit.redirect(link(space), "Saved the space's settings.")
    return visit.render("spaces/settings.html", form=form)


def delete(visit: Visit) -> HttpResponse:
    spaces.delete_space(actor=visit.actor, space=visit.space)
    undo = link(visit.organization, "undelete-space", visit.space.pk)
    return visit.redirect(link(visit.organization), f"Deleted space {visit.space.slug}.", undo=undo)


def undelete(visit: Visit) -> HttpResponse:
    space = get_deleted_space(actor=visit.actor, organization=visit.organization, space_id=visit.keys["id"])
    spaces.undelete_space(actor=visit.actor, space=space)
    return visit.redirect(link(space), f"Brought back space {space.slug}.")


urlpatterns = [
    route(ORG, space_list, "organization"),
    route(f"{ORG}/new-space", create, "organization-new-space", FORM),
    route(f"{ORG}/deleted-spaces/<uuid:id>/undelete", undelete, "organization-undelete-space", WRITE),
    route(f"{SPACE}/settings", settings, "space-settings", FORM),
    route(f"{SPACE}/delete", delete, "space-delete", WRITE),
]
