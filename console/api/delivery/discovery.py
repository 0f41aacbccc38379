"""Listing what a target has, and importing it."""

from functools import partial
from typing import Any

from django.urls import path
from drf_spectacular.utils import inline_serializer
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from console.api.core.endpoint import Scoped, operation
from console.api.core.fields import AnyJson, Boolean, Integer, JsonMap, RawText, Shape, Text
from console.api.core.paging import PageQuery, page
from console.api.core.runs import Run, WaitQuery, accepted
from console.common.scope import RUN, TARGET
from units import models
from units.delivery.queries.discovery import list_discovered, mark_managed, was_cut_short
from units.delivery.services.discovery import DEFAULT_LIMIT, start_discovery, start_import
from units.providers.filters import OPERATORS


class ImportFilter(Shape):
    Type = Text(required=False, help_text="A path, such as `metadata.namespace` or `resource_type`.")
    Operator = serializers.ChoiceField(OPERATORS, required=False)
    Values = serializers.ListField(child=Text(), required=False)


class NewDiscovery(Shape):
    ResourceTypes = serializers.ListField(source="resource_types", child=Text(), required=False, max_length=200)
    Where = RawText(source="where", required=False, help_text="With =, !=, IN, NOT IN and AND.")
    Filters = serializers.ListField(source="filters", child=ImportFilter(), required=False, max_length=200)
    Options = JsonMap(source="options", required=False)
    Config = JsonMap(source="config", required=False)
    IncludeResource = Boolean(source="include_resource", required=False)
    Limit = Integer(source="limit", default=DEFAULT_LIMIT)


class ImportIdentity(Shape):
    ResourceType = Text()
    Version = Integer(required=False, help_text="Of the identity schema. The default is the present one.")
    Values = JsonMap()


class NewTargetImport(Shape):
    Results = serializers.ListField(source="results", child=Integer(), required=False, help_text="Their IDs.")
    Identities = serializers.ListField(source="identities", child=ImportIdentity(), required=False)
    Slug = Text(source="slug", required=False, help_text="Of one unit for all. Without it, each gets its own.")
    IncludeSecrets = Boolean(source="include_secrets", required=False, help_text="Needs the admin role.")


class Discovered(Shape):
    ID = Integer(source="id")
    Identity = serializers.SerializerMethodField("identity", help_text="Null if it holds only diagnostics.")
    DisplayName = Text(source="display_name")
    Resource = serializers.SerializerMethodField("resource")
    Diagnostics = serializers.ListField(source="diagnostics", child=AnyJson())
    Managed = Boolean(source="managed")
    ManagedBy = Text(source="managed_by", allow_null=True, help_text="As space/unit; null if none or hidden.")

    def identity(self, row: models.Discovered) -> dict[str, Any] | None:
        return row.identity or None

    def resource(self, row: models.Discovered) -> dict[str, Any] | None:
        return row.resource or None


DISCOVERED_PAGE = inline_serializer(
    "DiscoveredPage",
    {
        "Results": Discovered(many=True),
        "Next": serializers.URLField(allow_null=True),
        "CutShort": Boolean(help_text="A cancel or the limit ended the list."),
    },
)


class Discover(Scoped):
    @operation("discover", body=NewDiscovery, query=WaitQuery, reply=Run, status=202)
    def post(self, request: Request) -> Response:
        """List the target's resources. The results appear under the run's `discovered` as they arrive."""
        run = start_discovery(actor=self.actor, target=self.target, **self.body)
        return accepted(self, run)


class ImportResources(Scoped):
    @operation("importResources", body=NewTargetImport, query=WaitQuery, reply=Run, status=202)
    def post(self, request: Request) -> Response:
        """Make live units of existing resources, all or none. One that a unit manages already is 409."""
        run = start_import(actor=self.actor, target=self.target, **self.body)
        return accepted(self, run)


class DiscoveredResults(Scoped):
    @operation("listDiscovered", query=PageQuery, reply=DISCOVERED_PAGE)
    def get(self, request: Request) -> Response:
        """What a discovery has found so far, or an import's errors and warnings."""
        prepare = partial(mark_managed, self.actor, self.run)
        reply = page(request, self.query, list_discovered(self.run), Discovered, "id", prepare=prepare)
        reply.data["CutShort"] = was_cut_short(self.run)
        return reply


urlpatterns = [
    path(f"{TARGET}/discover", Discover.as_view()),
    path(f"{TARGET}/import", ImportResources.as_view()),
    path(f"{RUN}/discovered", DiscoveredResults.as_view()),
]
