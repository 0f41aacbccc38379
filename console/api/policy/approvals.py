"""Approvals of a revision."""

from django.urls import path
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from console.api.core.endpoint import Scoped, operation, page_of
from console.api.core.fields import Shape, Text
from console.api.core.paging import PageQuery, page
from console.common.scope import REVISION
from units.policy.services.approvals import approve, withdraw_approval


class Approval(Shape):
    Username = Text(source="user.username")
    Comment = Text(source="comment")
    CreatedAt = serializers.DateTimeField(source="created_at")


class NewApproval(Shape):
    Comment = Text(source="comment", required=False)


class Approvals(Scoped):
    @operation("listApprovals", query=PageQuery, reply=page_of(Approval))
    def get(self, request: Request) -> Response:
        return page(request, self.query, self.revision.approvals.all(), Approval, "id")

    @operation("approve", body=NewApproval, reply=Approval, status=201)
    def post(self, request: Request) -> Response:
        """Approve this revision. Unless the space allows it, not if you wrote it or an unapproved one before it."""
        return Response(Approval(approve(actor=self.actor, revision=self.revision, **self.body)).data, 201)

    @operation("withdrawApproval", status=204)
    def delete(self, request: Request) -> Response:
        """Withdraw the caller's own approval."""
        withdraw_approval(actor=self.actor, revision=self.revision)
        return Response(status=204)


urlpatterns = [path(f"{REVISION}/approvals", Approvals.as_view())]
