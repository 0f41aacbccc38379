"""Triggers of a space or an organization, and checks by them."""

from functools import cached_property
from typing import Any

from django.urls import URLPattern, path
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from console.api.core.endpoint import Scoped, operation, page_of
from console.api.core.fields import AnyJson, Boolean, Integer, Shape, Text, TextMap, Uuid
from console.api.core.paging import PageQuery, page
from console.api.core.runs import Run
from console.api.functions.functions import FunctionArgument
from console.common.scope import ORG, REVISION, SPACE
from units import models
from units.policy.queries.triggers import get_trigger, list_triggers
from units.policy.services import triggers


class Trigger(Shape):
    ID = Uuid(source="id")
    Slug = Text(source="slug")
    Space = Text(source="space.slug", allow_null=True, help_text="Null for one of the organization.")
    SpaceLabels = TextMap(source="space_labels")
    Gate = Text(source="gate_name", help_text="Its name in `ApplyGates` and `ApplyWarnings`.")
    Description = Text(source="description")
    Event = Text(source="event")
    ToolchainType = Text(source="toolchain")
    FunctionName = Text(source="function_name")
    FunctionVersion = Integer(source="function_version.number", allow_null=True, help_text="Of a saved function.")
    Arguments = serializers.ListField(source="arguments", child=AnyJson())
    WhereResource = Text(source="where_resource")
    Mutating = Boolean(source="mutating")
    Warn = Boolean(source="warn")
    Disabled = Boolean(source="disabled")
    Version = Integer(source="version", help_text="Goes up whenever earlier results stop counting.")
    CreatedAt = serializers.DateTimeField(source="created_at")
    UpdatedAt = serializers.DateTimeField(source="updated_at")


class TriggerChanges(Shape):
    Slug = Text(source="slug", required=False)
    Description = Text(source="description", required=False)
    Event = Text(source="event", required=False, help_text="`Mutation` (the default), `PreClone` or `PostClone`.")
    ToolchainType = Text(source="toolchain", required=False)
    FunctionName = Text(source="function_name", required=False)
    FunctionVersion = Integer(
        source="function_version", required=False, help_text="Of a saved function. Default: as it is, or the latest."
    )
    Arguments = serializers.ListField(source="arguments", child=FunctionArgument(), required=False)
    WhereResource = Text(source="where_resource", required=False, help_text="The function sees only what matches.")
    SpaceLabels = TextMap(
        source="space_labels", required=False, help_text="An organization's runs only in spaces that have all of these."
    )
    Warn = Boolean(source="warn", required=False, help_text="Not passing is a warning instead of a gate.")
    Disabled = Boolean(source="disabled", required=False)


class NewTrigger(TriggerChanges):
    Slug = Text(source="slug")
    ToolchainType = Text(source="toolchain")
    FunctionName = Text(source="function_name", help_text="A function that validates or mutates.")


class TriggerScoped(Scoped):
    @cached_property
    def owner(self) -> dict[str, Any]:
        space = self.space if "space" in self.kwargs else None
        return {"actor": self.actor, "organization": self.organization, "space": space}

    @cached_property
    def trigger(self) -> models.Trigger:
        return get_trigger(**self.owner, slug=self.kwargs["trigger"])


def _routes(prefix: str, noun: str) -> list[URLPattern]:
    """Spaces and organizations have the same operations, but each operation needs a name of its own."""

    class Triggers(TriggerScoped):
        @operation(f"list{noun}s", query=PageQuery, reply=page_of(Trigger))
        def get(self, request: Request) -> Response:
            return page(request, self.query, list_triggers(**self.owner), Trigger, "slug")

        @operation(f"create{noun}", body=NewTrigger, reply=Trigger, status=201)
        def post(self, request: Request) -> Response:
            """The units that it covers are gated until workers have checked them."""
            return Response(Trigger(triggers.create_trigger(**self.owner, **self.body)).data, 201)

    class OneTrigger(TriggerScoped):
        @operation(f"get{noun}", reply=Trigger)
        def get(self, request: Request) -> Response:
            return Response(Trigger(self.trigger).data)

        @operation(f"update{noun}", body=TriggerChanges, reply=Trigger)
        def patch(self, request: Request) -> Response:
            """Changing what it does, or enabling it, has its units checked again."""
            return Response(Trigger(triggers.update_trigger(actor=self.actor, trigger=self.trigger, **self.body)).data)

        @operation(f"delete{noun}", status=204)
        def delete(self, request: Request) -> Response:
            triggers.delete_trigger(actor=self.actor, trigger=self.trigger)
            return Response(status=204)

    class CheckTrigger(TriggerScoped):
        @operation(f"check{noun}", body=Shape, request=None, reply=Run, status=202)
        def post(self, request: Request) -> Response:
            """Run it again on every head where it has not passed."""
            return Response(Run(triggers.check_trigger(actor=self.actor, trigger=self.trigger)).data, 202)

    return [
        path(f"{prefix}/triggers", Triggers.as_view()),
        path(f"{prefix}/triggers/<str:trigger>", OneTrigger.as_view()),
        path(f"{prefix}/triggers/<str:trigger>/check", CheckTrigger.as_view()),
    ]


class CheckRevision(Scoped):
    @operation("checkRevision", body=Shape, request=None, reply=Run, status=202)
    def post(self, request: Request) -> Response:
        """Run each trigger that has not passed on this revision, which need not be the head."""
        return Response(Run(triggers.check_revision(actor=self.actor, revision=self.revision)).data, 202)


urlpatterns = [
    *_routes(ORG, "OrganizationTrigger"),
    *_routes(SPACE, "Trigger"),
    path(f"{REVISION}/check", CheckRevision.as_view()),
]
