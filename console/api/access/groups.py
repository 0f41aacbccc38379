"""An organization's groups, their members, and their roles in spaces."""

from functools import cached_property

from django.urls import path
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from console.api.access.members import ROLES
from console.api.core.endpoint import Scoped, operation, page_of
from console.api.core.fields import Boolean, Integer, Shape, Text, Uuid
from console.api.core.paging import PageQuery, page
from console.common.scope import GROUP, ORG, SPACE
from units import models
from units.access.queries.groups import get_group, get_group_member, list_group_members, list_group_roles, list_groups
from units.access.queries.organizations import get_member
from units.access.queries.roles import require_in_organization
from units.access.services import groups
from units.common.errors import Invalid, NotFound
from units.common.lookup import find


class Group(Shape):
    ID = Uuid(source="id")
    Slug = Text(source="slug")
    DisplayName = Text(source="display_name")
    Role = Text(source="role", help_text="Its members hold at least this. `none` gives nothing.")
    SingleSignOnGroup = Text(source="sign_on_group")
    MemberCount = Integer(source="member_count", default=0)
    CreatedAt = serializers.DateTimeField(source="created_at")


class GroupChanges(Shape):
    Slug = Text(source="slug", required=False)
    DisplayName = Text(source="display_name", required=False)
    Role = Text(source="role", required=False, help_text=f"{ROLES} The default, `none`, gives nothing.")
    SingleSignOnGroup = Text(
        source="sign_on_group", required=False, help_text="Whoever signs on with this in their groups claim joins it."
    )


class NewGroup(GroupChanges):
    Slug = Text(source="slug")


class GroupMember(Shape):
    Username = Text(source="membership.user.username")
    BySingleSignOn = Boolean(source="by_sign_on", help_text="Sign-on put them there, and may take them out.")
    CreatedAt = serializers.DateTimeField(source="created_at")


class NewGroupMember(Shape):
    Username = Text(source="username", help_text="A member of the organization.")


class GroupRole(Shape):
    Group = Text(source="group.slug")
    Role = Text(source="role")


class GroupRoleChoice(Shape):
    Role = Text(source="role", help_text=f"{ROLES} With `none`, the group gives nothing here.")


class Groups(Scoped):
    @operation("listGroups", query=PageQuery, reply=page_of(Group))
    def get(self, request: Request) -> Response:
        return page(request, self.query, list_groups(actor=self.actor, organization=self.organization), Group, "slug")

    @operation("createGroup", body=NewGroup, reply=Group, status=201)
    def post(self, request: Request) -> Response:
        made = groups.create_group(actor=self.actor, organization=self.organization, **self.body)
        return Response(Group(made).data, 201)


class GroupScoped(Scoped):
    @cached_property
    def group(self) -> models.Group:
        return get_group(actor=self.actor, organization=self.organization, slug=self.kwargs["group"])


class OneGroup(GroupScoped):
    @operation("getGroup", reply=Group)
    def get(self, request: Request) -> Response:
        return Response(Group(self.group).data)

    @operation("updateGroup", body=GroupChanges, reply=Group)
    def patch(self, request: Request) -> Response:
        """A new `SingleSignOnGroup` takes out those whom the old one put there."""
        group = groups.update_group(actor=self.actor, group=self.group, **self.body)
        return Response(Group(group).data | {"MemberCount": group.members.count()})

    @operation("deleteGroup", status=204)
    def delete(self, request: Request) -> Response:
        """An approval rule that names it stays closed until it is given another."""
        groups.delete_group(actor=self.actor, group=self.group)
        return Response(status=204)


class GroupMembers(GroupScoped):
    @operation("listGroupMembers", query=PageQuery, reply=page_of(GroupMember))
    def get(self, request: Request) -> Response:
        rows = list_group_members(actor=self.actor, group=self.group)
        return page(request, self.query, rows, GroupMember, "membership__user__username")

    @operation("addGroupMember", body=NewGroupMember, reply=GroupMember, status=201)
    def post(self, request: Request) -> Response:
        group = self.group
        require_in_organization(self.actor, self.organization, models.Role.ADMIN)
        try:
            member = get_member(actor=self.actor, organization=self.organization, **self.body)
        except NotFound:
            raise Invalid("The organization has no such member. Add them to it first.", field="Username") from None
        return Response(
            GroupMember(groups.add_group_member(actor=self.actor, group=group, membership=member)).data, 201
        )


class OneGroupMember(GroupScoped):
    @cached_property
    def place(self) -> models.GroupMember:
        return get_group_member(actor=self.actor, group=self.group, username=self.kwargs["username"])

    @operation("getGroupMember", reply=GroupMember)
    def get(self, request: Request) -> Response:
        return Response(GroupMember(self.place).data)

    @operation("removeGroupMember", status=204)
    def delete(self, request: Request) -> Response:
        groups.remove_group_member(actor=self.actor, place=self.place)
        return Response(status=204)


class GroupRoles(Scoped):
    @operation("listGroupRoles", query=PageQuery, reply=page_of(GroupRole))
    def get(self, request: Request) -> Response:
        """The groups that give another role in this space than in the organization."""
        return page(request, self.query, list_group_roles(actor=self.actor, space=self.space), GroupRole, "group__slug")


class OneGroupRole(GroupScoped):
    @operation("getGroupRole", reply=GroupRole)
    def get(self, request: Request) -> Response:
        rows = list_group_roles(actor=self.actor, space=self.space)
        return Response(GroupRole(find(rows, "group role", group=self.group.pk)).data)

    @operation("setGroupRole", body=GroupRoleChoice, reply=GroupRole)
    def put(self, request: Request) -> Response:
        """A member's own override in the space wins over it."""
        given = groups.set_group_role(actor=self.actor, space=self.space, group=self.group, **self.body)
        return Response(GroupRole(given).data)

    @operation("clearGroupRole", status=204)
    def delete(self, request: Request) -> Response:
        groups.clear_group_role(actor=self.actor, space=self.space, group=self.group)
        return Response(status=204)


urlpatterns = [
    path(f"{ORG}/groups", Groups.as_view()),
    path(GROUP, OneGroup.as_view()),
    path(f"{GROUP}/members", GroupMembers.as_view()),
    path(f"{GROUP}/members/<str:username>", OneGroupMember.as_view()),
    path(f"{SPACE}/group-roles", GroupRoles.as_view()),
    path(f"{SPACE}/group-roles/<str:group>", OneGroupRole.as_view()),
]
