"""The members whose role is overridden in a space."""

from django import forms
from django.http import HttpResponse

from console.common.scope import SPACE
from console.web.access.members import visited_member
from console.web.core.addresses import link
from console.web.core.fields import RecordForm, refusals_in, set_choices
from console.web.core.stale import Baseline
from console.web.core.visit import FORM, WRITE, Visit, route
from units.access.queries.organizations import get_member, list_members
from units.access.queries.roles import role_in_space
from units.access.services import members
from units.models import Actor, Organization, Role
from units.store.queries.spaces import list_space_roles


class OverrideForm(RecordForm):
    username = forms.ChoiceField(label="Member")
    role = forms.ChoiceField(
        label="Role in this space",
        choices=[(role.value, "None: hide this space" if role == Role.NONE else role.label) for role in Role],
        initial=Role.VIEWER,
    )

    def __init__(self, visit: Visit) -> None:
        super().__init__(visit.posted)
        everyone = list_members(actor=visit.actor, organization=visit.organization).exclude(role=Role.ADMIN)
        choices = [(name, f"{name} ({role})") for name, role in everyone.values_list("user__username", "role")]
        set_choices(self, "username", [("", "Choose…"), *choices])


def overrides(visit: Visit) -> HttpResponse:
    if visit.posted is not None:
        visit.require(Role.ADMIN)
    form = OverrideForm(visit)
    form.baseline = _baseline(visit)
    if form.is_valid():
        name, role = form.cleaned_data["username"], form.cleaned_data["role"]
        with refusals_in(form), form.baseline.unchanged({f"Role of {name}": role}):
            member = get_member(actor=visit.actor, organization=visit.organization, username=name)
            members.set_space_role(actor=visit.actor, space=visit.space, membership=member, role=role)
            return _back(visit, f"The role of {name} in {visit.space.slug} is now {role}.")
    page = visit.paginate(list_space_roles(actor=visit.actor, space=visit.space))
    return visit.render("access/roles.html", page=page, form=form)


def clear(visit: Visit) -> HttpResponse:
    visit.require(Role.ADMIN)
    member = visited_member(visit)
    override = list_space_roles(actor=visit.actor, space=visit.space).filter(membership=member)
    role = override.values_list("role", flat=True)
    baseline = Baseline(visit.organization, lambda _: {"role": role.first()}, visit.posted)
    with baseline.unchanged({"role": None}, f"the role of {member.user.username} in {visit.space.slug}"):
        members.clear_space_role(actor=visit.actor, space=visit.space, membership=member)
    role_now = role_in_space(actor=Actor(member.user), space=visit.space)
    return _back(visit, f"{member.user.username} is {role_now} in {visit.space.slug} again.")


def _baseline(visit: Visit) -> Baseline[Organization]:
    """Changes of roles take turns on the organization's row."""
    rows = list_space_roles(actor=visit.actor, space=visit.space).values_list("membership__user__username", "role")
    return Baseline(visit.organization, lambda _: {f"Role of {name}": role for name, role in rows.all()}, visit.posted)


def _back(visit: Visit, message: str) -> HttpResponse:
    hidden = role_in_space(actor=visit.actor, space=visit.space) == Role.NONE  # a space's admin can shut themselves out
    return visit.redirect(link(visit.organization) if hidden else link(visit.space, "roles"), message)


urlpatterns = [
    route(f"{SPACE}/roles", overrides, "space-roles", FORM),
    route(f"{SPACE}/roles/<str:username>/clear", clear, "space-clear-role", WRITE),
]
