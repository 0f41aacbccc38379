"""Removing a secret from all of an organization's history."""

from django.urls import path
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from console.api.core.endpoint import Scoped, operation
from console.api.core.fields import Boolean, Integer, Shape, Text
from console.api.core.runs import OutcomeQuery, Run, if_unfinished
from console.common.scope import ORG
from units.store.services.redactions import start_redaction


class NewRedaction(Shape):
    Value = Text(
        source="value",
        help_text="The secret alone, plain or in base64. It is kept only encrypted, to recognize it on targets.",
    )
    DryRun = Boolean(source="dry_run", default=False, help_text="Only say where it occurs.")


class RedactedUnit(Shape):
    Space = Text()
    Unit = Text()
    RevisionNums = serializers.ListField(child=Integer())
    Head = Boolean(help_text="The head is among them, so the unit needs an edit before its next apply.")


class Redaction(Shape):
    DryRun = Boolean()
    Records = serializers.DictField(child=Integer(), help_text="How many of each kind hold the value.")
    Units = RedactedUnit(many=True, help_text="Those whose text holds it.")
    Damaged = serializers.ListField(
        child=Text(), required=False, help_text="Only if some records could not be searched: they may still hold it."
    )


class Redactions(Scoped):
    @operation("redact", body=NewRedaction, query=OutcomeQuery, responses={202: Run, 200: Redaction})
    def post(self, request: Request) -> Response:
        """Replace a value with a marker wherever it is stored. For admins; it cannot be undone."""
        run = start_redaction(actor=self.actor, organization=self.organization, **self.body)
        return if_unfinished(self, run) or Response(Redaction(run.outcome).data)


urlpatterns = [path(f"{ORG}/redactions", Redactions.as_view())]
