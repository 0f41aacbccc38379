"""Bringing back a deleted space or unit, under another slug if its own has been taken."""

from collections.abc import Callable
from functools import partial

from django import forms
from django.http import HttpResponse

from console.common.scope import ORG, SPACE
from console.web.core.addresses import link
from console.web.core.fields import refusals_in
from console.web.core.visit import FORM, Visit, route
from units.access.queries.roles import require_in_space
from units.models import Role, Space, Unit
from units.store.queries.spaces import get_deleted_space
from units.store.queries.units import get_deleted_unit
from units.store.services.spaces import undelete_space
from units.store.services.units import undelete_unit


class UndeletionForm(forms.Form):
    slug = forms.CharField(help_text="Its old one, or another if that has been taken.")


def space(visit: Visit) -> HttpResponse:
    deleted = get_deleted_space(actor=visit.actor, organization=visit.organization, space_id=visit.kwargs["id"])
    require_in_space(visit.actor, deleted, Role.ADMIN, deleted_too=True)
    return _bring_back(visit, deleted, partial(undelete_space, actor=visit.actor, space=deleted))


def unit(visit: Visit) -> HttpResponse:
    visit.require(Role.EDITOR)
    deleted = get_deleted_unit(actor=visit.actor, space=visit.space, unit_id=visit.kwargs["id"])
    return _bring_back(visit, deleted, partial(undelete_unit, actor=visit.actor, unit=deleted))


def _bring_back(visit: Visit, record: Space | Unit, undelete: Callable[..., object]) -> HttpResponse:
    """A button posts no slug, which means the old one. The form appears only if that fails."""
    noun = type(record).__name__.lower()
    posted = None if visit.posted is None else {"slug": visit.posted.get("slug", record.slug)}
    form = UndeletionForm(posted, initial={"slug": record.slug})
    if form.is_valid():
        with refusals_in(form):
            undelete(slug=form.cleaned_data["slug"])
            return visit.redirect(link(record), f"Brought back {noun} {record.slug}.")
    heading = f"Bring back {noun} {record.slug}"
    return visit.render("form_page.html", form=form, heading=heading, label="Bring back")


urlpatterns = [
    route(f"{ORG}/deleted-spaces/<uuid:id>/undelete", space, "organization-undelete-space", FORM),
    route(f"{SPACE}/deleted-units/<uuid:id>/undelete", unit, "space-undelete-unit", FORM),
]
