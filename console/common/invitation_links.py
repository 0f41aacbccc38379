"""The address of an invitation, which both a page and REST hand out."""

from django.http import HttpRequest
from django.urls import reverse


def invitation_link(request: HttpRequest, secret: str) -> str:
    """Browsers never send a fragment, so the secret reaches no access log and no Referer header."""
    return f"{request.build_absolute_uri(reverse('web:join'))}#{secret}"
