"""Removing a secret from all of an organization's history."""

from django.urls import path
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from console.api.core.endpoint import Scoped, operation
from console.api.core.fields import Boolean, Integer, Shape, Text
from console.common.scope import ORG
from units.store.services.redactions import redact


class NewRedaction(Shape):
    Value = Text(source="value", help_text="The secret alone, plain or in base64. It is not stored.")
    DryRun = Boolean(source="dry_run", default=False, help_text="Only say where it occurs.")


class RedactedUnit(Shape):
    Space = Text(source="unit.space.slug")
    Unit = Text(source="unit.slug")
    RevisionNums = serializers.ListField(source="revisions", child=Integer())
    Head = Boolean(source="head", help_text="The head is among them, so the unit needs an edit before its next apply.")


class Redaction(Shape):
    DryRun = Boolean(source="dry_run")
    Records = serializers.DictField(source="counts", child=Integer(), help_text="How many of each kind hold the value.")
    Units = RedactedUnit(source="units", many=True, help_text="Those whose text holds it.")


class Redactions(Scoped):
    @operation("redact", body=NewRedaction, reply=Redaction)
    def post(self, request: Request) -> Response:
        """Replace a value with a marker wherever it is stored. For admins; it cannot be undone."""
        return Response(Redaction(redact(actor=self.actor, organization=self.organization, **self.body)).data)


urlpatterns = [path(f"{ORG}/redactions", Redactions.as_view())]
