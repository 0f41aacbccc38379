"""The base of every API view, and the decorator that both checks and documents what an operation takes."""

import functools
from collections.abc import Callable
from typing import Any, cast

from django.http import HttpResponseBase
from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.views import APIView

from console.api.core.bodies import read_json
from console.api.core.fields import Shape
from console.api.core.problems import MEDIA_TYPE, Problem, ProblemDocument
from console.common.scope import Scope
from units.access.services.tokens import note_use_in
from units.models import Actor, Organization, Space, Token, User

Handler = Callable[..., HttpResponseBase]


class Endpoint(APIView):
    # Handlers are decorated with `operation`, and find their input in `self.body`, `self.query` and `self.kwargs`.
    # (A docstring here or on a subclass would become the description of every operation that has none.)

    actor: Actor
    body: Any
    query: dict[str, Any]

    @property
    def default_response_headers(self) -> dict[str, str]:
        return {**super().default_response_headers, "Cache-Control": "no-store"}

    def perform_authentication(self, request: Request) -> None:
        user = request.user if isinstance(request.user, User) else None
        self.actor = Actor(user, cast("Token | None", request.auth))


class Scoped(Endpoint, Scope):
    @functools.cached_property
    def organization(self) -> Organization:
        organization = super().organization
        if self.actor.token:
            note_use_in(token=self.actor.token, organization=organization)
        return organization

    def take_space(self) -> Space | None:
        """Remove `Space` from the body. An empty slug is not found, so that an unset variable widens nothing."""
        slug = self.body.pop("Space", None)
        return None if slug is None else self.space_named(slug)


def checked(shape: type[Shape], data: Any, *, many: bool = False) -> Any:
    if data is None:
        raise Problem(400, "The body must be a JSON object, not null.")
    serializer = shape(data=data, many=many)
    serializer.is_valid(raise_exception=True)
    return serializer.validated_data


@functools.cache
def page_of(shape: type[Shape]) -> serializers.Serializer[Any]:
    """Describe a list reply for the OpenAPI document."""
    fields = {"Results": shape(many=True), "Next": serializers.URLField(allow_null=True)}
    return inline_serializer(f"{shape.__name__}Page", fields | getattr(shape, "page_fields", {}))


def operation(
    name: str,
    *,
    body: type[Shape] | None = None,
    query: type[Shape] | None = None,
    reply: Any = None,
    status: int = 200,
    **schema: Any,
) -> Callable[[Handler], Handler]:
    """Declare a handler's input and reply. Its docstring is the description; `schema` goes to `extend_schema`."""

    def decorate(handler: Handler) -> Handler:
        @functools.wraps(handler)
        def handle(view: Endpoint, request: Request, **_path: Any) -> HttpResponseBase:
            view.query = checked(query or Shape, request.query_params.dict())
            if body:
                view.body = checked(body, read_json(request._request))
            return handler(view, request)

        described = {
            "operation_id": name,
            "request": body,
            "tags": [handler.__module__.rpartition(".")[2]],
            **schema,
            "parameters": [*([query] if query else []), *schema.get("parameters", [])],
            "responses": {**schema.get("responses", {status: reply}), ("default", MEDIA_TYPE): ProblemDocument},
        }
        return extend_schema(**described)(handle)

    return decorate
