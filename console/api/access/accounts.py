"""The caller's password."""

from django.contrib.auth import update_session_auth_hash
from django.urls import path
from rest_framework.request import Request
from rest_framework.response import Response

from console.api.core.endpoint import Endpoint, operation
from console.api.core.fields import Shape, Text
from units.access.services.accounts import change_password


class PasswordChange(Shape):
    CurrentPassword = Text(source="current_password")
    NewPassword = Text(source="new_password")


class Password(Endpoint):
    @operation("changePassword", body=PasswordChange, status=204)
    def post(self, request: Request) -> Response:
        """Change the caller's password, and end their other browser sessions. Tokens keep working."""
        change_password(actor=self.actor, **self.body)
        if request.auth is None:  # called with a session, not a token
            update_session_auth_hash(request._request, self.actor.person)
        return Response(status=204)


urlpatterns = [path("me/password", Password.as_view())]
