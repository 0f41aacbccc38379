"""A space's freezes."""

from datetime import datetime
from typing import Any

from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from console.api.core.endpoint import Scoped, operation, page_of
from console.api.core.fields import Boolean, Shape, Text, Uuid
from console.api.core.paging import PageQuery, page
from console.common.scope import SPACE
from units import models
from units.delivery.queries.freezes import list_freezes, window_of
from units.delivery.services import freezes


@extend_schema_field(OpenApiTypes.STR)
class ZonedTime(serializers.Field[datetime, Any, str, Any]):
    """A time that keeps its offset, or its lack of one."""

    def to_internal_value(self, data: Any) -> datetime:
        try:
            return datetime.fromisoformat(Text().to_internal_value(data))
        except ValueError:
            raise serializers.ValidationError("Must be a time such as 2027-12-24T16:00.") from None

    def to_representation(self, value: datetime) -> str:
        return value.isoformat()


class FreezeWindow(Shape):
    Start = ZonedTime(source="start")
    End = ZonedTime(source="end")


class Freeze(Shape):
    ID = Uuid(source="id")
    Slug = Text(source="slug")
    Gate = Text(source="gate_name")
    Description = Text(source="description")
    Start = ZonedTime(source="local_start")
    End = ZonedTime(source="local_end")
    TimeZone = Text(source="time_zone")
    Repeat = Text(source="repeat")
    Active = Boolean(default=False, help_text="It is in force now.")
    Window = FreezeWindow(default=None, allow_null=True, help_text="The one in force, or the next; null once over.")
    CreatedAt = serializers.DateTimeField(source="created_at")
    UpdatedAt = serializers.DateTimeField(source="updated_at")

    def to_representation(self, instance: models.Freeze) -> dict[str, Any]:
        window = window_of(instance)
        now = {"Active": window.in_force, "Window": FreezeWindow(window).data} if window else {}
        return {**super().to_representation(instance), **now}


class FreezeChanges(Shape):
    Slug = Text(source="slug", required=False)
    Description = Text(source="description", required=False, help_text="Shown to whoever the freeze stops.")
    Start = ZonedTime(source="start", required=False)
    End = ZonedTime(source="end", required=False)
    TimeZone = Text(source="time_zone", required=False, help_text="An IANA name. Default: `UTC`.")
    Repeat = Text(
        source="repeat", required=False, help_text="`Never` (the default), `Daily`, `Weekly`, `Monthly` or `Yearly`."
    )


class NewFreeze(FreezeChanges):
    Slug = Text(source="slug")
    Start = ZonedTime(source="start", help_text="Of the first window. Without an offset, a time in `TimeZone`.")
    End = ZonedTime(source="end", help_text="Of the first window.")


class Freezes(Scoped):
    @operation("listFreezes", query=PageQuery, reply=page_of(Freeze))
    def get(self, request: Request) -> Response:
        return page(request, self.query, list_freezes(actor=self.actor, space=self.space), Freeze, "slug")

    @operation("createFreeze", body=NewFreeze, reply=Freeze, status=201)
    def post(self, request: Request) -> Response:
        """While it is in force, nothing is applied or destroyed in the space without an admin's `FreezeOverride`."""
        return Response(Freeze(freezes.create_freeze(actor=self.actor, space=self.space, **self.body)).data, 201)


class OneFreeze(Scoped):
    @operation("getFreeze", reply=Freeze)
    def get(self, request: Request) -> Response:
        return Response(Freeze(self.freeze).data)

    @operation("updateFreeze", body=FreezeChanges, reply=Freeze)
    def patch(self, request: Request) -> Response:
        """With another `TimeZone`, it keeps its times on the clock."""
        return Response(Freeze(freezes.update_freeze(actor=self.actor, freeze=self.freeze, **self.body)).data)

    @operation("deleteFreeze", status=204)
    def delete(self, request: Request) -> Response:
        freezes.delete_freeze(actor=self.actor, freeze=self.freeze)
        return Response(status=204)


urlpatterns = [
    path(f"{SPACE}/freezes", Freezes.as_view()),
    path(f"{SPACE}/freezes/<str:freeze>", OneFreeze.as_view()),
]
