"""Saved filters and invocation lists."""

from typing import Any

from django.urls import URLPattern, path
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from console.api.core.endpoint import Scoped, operation, page_of
from console.api.core.fields import AnyJson, Boolean, Integer, Shape, Text, Uuid
from console.api.core.paging import PageQuery, page
from console.api.core.selection import SelectionFields
from console.api.functions.saved_functions import OrganizationInvocation
from console.common.scope import ORG
from units import models
from units.models.saved import SavedRecord
from units.search.queries.saved import get_saved, list_saved
from units.search.services.saved import create_saved, delete_saved, update_saved


class Naming(Shape):
    Slug = Text(source="slug", required=False)
    DisplayName = Text(source="display_name", required=False)


class Saved(Shape):
    ID = Uuid(source="id")
    Slug = Text(source="slug")
    DisplayName = Text(source="display_name")
    Author = Text(source="author.username", help_text="Who saved it last.")
    CreatedAt = serializers.DateTimeField(source="created_at")
    UpdatedAt = serializers.DateTimeField(source="updated_at")


class Filter(Saved, SelectionFields):
    pass


class FilterChanges(Naming, SelectionFields):
    pass


class NewFilter(FilterChanges):
    Slug = Text(source="slug")


class InvocationList(Saved):
    FunctionInvocations = AnyJson(source="invocations")
    NumFilters = Integer(source="num_filters")
    StopOnError = Boolean(source="stop_on_error")


class InvocationListChanges(Naming):
    FunctionInvocations = serializers.ListField(source="invocations", child=OrganizationInvocation(), required=False)
    NumFilters = Integer(source="num_filters", required=False)
    StopOnError = Boolean(source="stop_on_error", required=False)


class NewInvocationList(InvocationListChanges):
    Slug = Text(source="slug")
    FunctionInvocations = serializers.ListField(source="invocations", child=OrganizationInvocation())


def _routes(
    route: str, kind: type[SavedRecord], shape: type[Shape], new: type[Shape], changes: type[Shape]
) -> list[URLPattern]:
    name = shape.__name__

    class All(Scoped):
        @operation(f"list{name}s", query=PageQuery, reply=page_of(shape))
        def get(self, request: Request) -> Response:
            rows = list_saved(kind, actor=self.actor, organization=self.organization)
            return page(request, self.query, rows, shape, "slug")

        @operation(f"create{name}", body=new, reply=shape, status=201)
        def post(self, request: Request) -> Response:
            record = create_saved(kind, actor=self.actor, organization=self.organization, **self.body)
            return Response(shape(record).data, 201)

    class One(Scoped):
        @property
        def record(self) -> Any:
            return get_saved(kind, actor=self.actor, organization=self.organization, slug=self.kwargs["saved"])

        @operation(f"get{name}", reply=shape)
        def get(self, request: Request) -> Response:
            return Response(shape(self.record).data)

        @operation(f"update{name}", body=changes, reply=shape)
        def patch(self, request: Request) -> Response:
            return Response(shape(update_saved(actor=self.actor, record=self.record, **self.body)).data)

        @operation(f"delete{name}", status=204)
        def delete(self, request: Request) -> Response:
            delete_saved(actor=self.actor, record=self.record)
            return Response(status=204)

    return [path(f"{ORG}/{route}", All.as_view()), path(f"{ORG}/{route}/<str:saved>", One.as_view())]


urlpatterns = [
    *_routes("filters", models.Filter, Filter, NewFilter, FilterChanges),
    *_routes("invocation-lists", models.InvocationList, InvocationList, NewInvocationList, InvocationListChanges),
]
