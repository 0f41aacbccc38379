"""The audit log."""

from django.urls import path
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from console.api.core.endpoint import operation, page_of
from console.api.core.fields import AnyJson, Shape, Text
from console.api.core.paging import PageQuery, page
from console.api.core.scope import ORG, Scoped
from units.queries.audit import get_event, list_events


class AuditEvent(Shape):
    ID = serializers.IntegerField(source="id")
    Action = Text(source="action", help_text="Such as `revision.create`.")
    Actor = Text(source="actor.username", allow_null=True, help_text="Null for a command run on the server.")
    Space = Text(source="space.slug", allow_null=True)
    Unit = Text(source="unit.slug", allow_null=True)
    Details = AnyJson(source="details")
    CreatedAt = serializers.DateTimeField(source="created_at")


class AuditEvents(Scoped):
    @operation("listAuditEvents", query=PageQuery, reply=page_of(AuditEvent))
    def get(self, request: Request) -> Response:
        """Newest first. Admins see every event; other members see those of their spaces, and their own."""
        rows = list_events(actor=self.actor, organization=self.organization)
        return page(request, self.query, rows, AuditEvent, "-id")


class OneAuditEvent(Scoped):
    @operation("getAuditEvent", reply=AuditEvent)
    def get(self, request: Request) -> Response:
        event = get_event(actor=self.actor, organization=self.organization, event_id=self.kwargs["event"])
        return Response(AuditEvent(event).data)


urlpatterns = [
    path(f"{ORG}/audit", AuditEvents.as_view()),
    path(f"{ORG}/audit/<int:event>", OneAuditEvent.as_view()),
]
