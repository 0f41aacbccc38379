"""An organization's groups, their members, and their roles in a space."""

from collections.abc import Iterable
from typing import Any

from django import forms
from django.http import HttpResponse, QueryDict

from console.common.scope import GROUP, ORG, SPACE
from console.web.core.addresses import link
from console.web.core.fields import NamesForm, RecordForm, refusals_in, set_choices
from console.web.core.stale import Baseline
from console.web.core.visit import FORM, WRITE, Visit, route
from units.access.queries.groups import (
    get_group,
    get_group_member,
    list_group_members,
    list_group_roles,
    list_groups,
    roles_of_group,
)
from units.access.queries.organizations import get_member, list_members
from units.access.services import groups
from units.models import Group, Role

ROLES = [(role.value, "None: it gives no role" if role == Role.NONE else role.label) for role in Role]


class GroupForm(NamesForm):
    role = forms.ChoiceField(choices=ROLES, help_text="Its members hold at least this in the organization.")
    sign_on_group = forms.CharField(
        label="Single sign-on group (optional)",
        required=False,
        help_text="Its name at the provider. Those in it join this group when they sign in.",
    )


class GroupMemberForm(forms.Form):
    username = forms.ChoiceField(label="Member")

    def __init__(self, visit: Visit, group: Group) -> None:
        super().__init__(visit.posted)
        lasting = group.members.filter(by_sign_on=False).values("membership")
        others = list_members(actor=visit.actor, organization=visit.organization).exclude(pk__in=lasting)
        _offer(self, "username", others.values_list("user__username", flat=True))


class GroupRoleForm(RecordForm):
    group = forms.ChoiceField()
    role = forms.ChoiceField(label="Role in this space", choices=ROLES, initial=Role.APPROVER)


def group_list(visit: Visit) -> HttpResponse:
    form = GroupForm(_posted_by_admin(visit))
    if form.is_valid():
        with refusals_in(form):
            group = groups.create_group(actor=visit.actor, organization=visit.organization, **form.cleaned_data)
            return _to_group(visit, group, f"Created the group {group.slug}.")
    page = visit.paginate(list_groups(actor=visit.actor, organization=visit.organization))
    return _render(visit, "access/groups/list.html", page=page, form=form)


def members(visit: Visit) -> HttpResponse:
    group = _group(visit)
    _posted_by_admin(visit)
    form = GroupMemberForm(visit, group)
    if form.is_valid():
        with refusals_in(form):
            member = get_member(actor=visit.actor, organization=visit.organization, **form.cleaned_data)
            groups.add_group_member(actor=visit.actor, group=group, membership=member)
            return _to_group(visit, group, f"Added {member.user.username} to {group.slug}.")
    page = visit.paginate(list_group_members(actor=visit.actor, group=group))
    roles = roles_of_group(actor=visit.actor, group=group)
    return _render(visit, "access/groups/group.html", group=group, page=page, form=form, space_roles=roles)


def edit(visit: Visit) -> HttpResponse:
    visit.require(Role.ADMIN)
    group = _group(visit)
    form = GroupForm(visit.posted, initial=_values(group))
    # Changes of roles take turns on the organization's row.
    form.baseline = Baseline(visit.organization, lambda _: _values(_group(visit)), visit.posted)
    if form.is_valid():
        with refusals_in(form), form.baseline.unchanged(form.cleaned_data):
            saved = groups.update_group(actor=visit.actor, group=_group(visit), **form.cleaned_data)
            return _to_group(visit, saved, f"Saved the group {saved.slug}.")
    return _render(visit, "access/groups/edit.html", group=group, form=form)


def delete(visit: Visit) -> HttpResponse:
    group = _group(visit)
    groups.delete_group(actor=visit.actor, group=group)
    return visit.redirect(link(visit.organization, "groups"), f"Deleted the group {group.slug}.")


def remove(visit: Visit) -> HttpResponse:
    group, name = _group(visit), visit.kwargs["username"]
    groups.remove_group_member(actor=visit.actor, place=get_group_member(actor=visit.actor, group=group, username=name))
    return _to_group(visit, group, f"Took {name} out of {group.slug}.")


def space_roles(visit: Visit) -> HttpResponse:
    form, given = GroupRoleForm(_posted_by_admin(visit)), list_group_roles(actor=visit.actor, space=visit.space)
    everyone = list_groups(actor=visit.actor, organization=visit.organization)
    _offer(form, "group", everyone.values_list("slug", flat=True))
    rows = given.values_list("group__slug", "role")
    form.baseline = Baseline(visit.organization, lambda _: {f"Role of {k}": v for k, v in rows.all()}, visit.posted)
    if form.is_valid():
        slug, role = form.cleaned_data["group"], form.cleaned_data["role"]
        with refusals_in(form), form.baseline.unchanged({f"Role of {slug}": role}):
            group = get_group(actor=visit.actor, organization=visit.organization, slug=slug)
            groups.set_group_role(actor=visit.actor, space=visit.space, group=group, role=role)
            return visit.redirect(
                link(visit.space, "group-roles"), f"The role of {slug} in {visit.space.slug} is now {role}."
            )
    return visit.render("access/groups/roles.html", page=visit.paginate(given), form=form, tab="space-roles")


def clear_role(visit: Visit) -> HttpResponse:
    visit.require(Role.ADMIN)
    group = _group(visit)
    role = list_group_roles(actor=visit.actor, space=visit.space).filter(group=group).values_list("role", flat=True)
    baseline = Baseline(visit.organization, lambda _: {"role": role.first()}, visit.posted)
    with baseline.unchanged({"role": None}, f"the role of {group.slug} in {visit.space.slug}"):
        groups.clear_group_role(actor=visit.actor, space=visit.space, group=group)
    return visit.redirect(
        link(visit.space, "group-roles"), f"{group.slug} gives its usual role in {visit.space.slug} again."
    )


def _values(group: Group) -> dict[str, Any]:
    return {name: getattr(group, name) for name in GroupForm.base_fields}


def _posted_by_admin(visit: Visit) -> QueryDict | None:
    if visit.posted is not None:
        visit.require(Role.ADMIN)
    return visit.posted


def _offer(form: forms.Form, field: str, names: Iterable[str]) -> None:
    set_choices(form, field, [("", "Choose…"), *((name, name) for name in names)])


def _group(visit: Visit) -> Group:
    return get_group(actor=visit.actor, organization=visit.organization, slug=visit.kwargs["group"])


def _render(visit: Visit, template: str, **context: Any) -> HttpResponse:
    crumbs = [("Groups", link(visit.organization, "groups"))]
    return visit.render(template, tab="organization-groups", crumbs=crumbs, **context)


def _to_group(visit: Visit, group: Group, message: str) -> HttpResponse:
    return visit.redirect(link(visit.organization, "group", group.slug), message)


urlpatterns = [
    route(f"{ORG}/groups", group_list, "organization-groups", FORM),
    route(GROUP, members, "organization-group", FORM),
    route(f"{GROUP}/settings", edit, "organization-group-settings", FORM),
    route(f"{GROUP}/delete", delete, "organization-group-delete", WRITE),
    route(f"{GROUP}/members/<str:username>/remove", remove, "organization-group-remove", WRITE),
    route(f"{SPACE}/group-roles", space_roles, "space-group-roles", FORM),
    route(f"{SPACE}/group-roles/<str:group>/clear", clear_role, "space-clear-group-role", WRITE),
]
