"""Starting an organization, and its general settings."""

from django import forms
from django.http import HttpResponse

from console.web.fields import refusals_in
from console.web.links import link
from console.web.visit import FORM, ORG, Visit, route
from units.queries.spaces import list_spaces
from units.services.organizations import create_organization, update_organization


class OrganizationForm(forms.Form):
    slug = forms.CharField(help_text="The name in addresses and the API: letters, digits, '-', '_' and '.'.")
    display_name = forms.CharField(label="Display name (optional)", required=False)


def create(visit: Visit) -> HttpResponse:
    form = OrganizationForm(visit.posted)
    if form.is_valid():
        with refusals_in(form):
            made = create_organization(actor=visit.actor, **form.cleaned_data)
            return visit.redirect(link(made), f"Created {made.slug}. You are its admin.")
    return visit.render("account/new_organization.html", form=form)


def settings(visit: Visit) -> HttpResponse:
    organization = visit.organization
    form = OrganizationForm(
        visit.posted, initial={"slug": organization.slug, "display_name": organization.display_name}
    )
    if form.is_valid():
        with refusals_in(form):
            update_organization(actor=visit.actor, organization=organization, **form.cleaned_data)
            return visit.redirect(link(organization, "settings"), "Saved the organization's settings.")
    spaces = list_spaces(actor=visit.actor, organization=organization)
    page = visit.paginate(spaces.values("slug", "required_approvals", "allow_self_approval", "actor_role"))
    return visit.render("settings/general.html", form=form, page=page, crumbs=[("Settings", "")])


urlpatterns = [
    route("new-organization", create, "new-organization", FORM),
    route(f"{ORG}/settings", settings, "organization-settings", FORM),
]
