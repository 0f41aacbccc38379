"""The console's own error pages."""

from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string


def error_page(request: HttpRequest | None, status: int, title: str, advice: str, back: str = "/") -> HttpResponse:
    context = {"status": status, "title": title, "advice": advice, "back": back}
    return HttpResponse(render_to_string("error.html", context, request), status=status)


def damaged(request: HttpRequest, message: str, history: str) -> HttpResponse:
    """The unit's own page may be what failed, so this one leads to its history, where a revision can be restored."""
    context = {"status": 409, "title": "This cannot be read", "advice": message, "back": "/", "history": history}
    return HttpResponse(render_to_string("error.html", context, request), status=409)


def bad_request(request: HttpRequest, exception: Exception | None = None) -> HttpResponse:
    # Rendered without the request: it may have been refused before its session was read.
    return error_page(None, 400, "That request could not be read", "It was malformed or too large. Go back and retry.")


def forbidden(request: HttpRequest, exception: Exception | None = None) -> HttpResponse:
    return error_page(request, 403, "Your role does not allow this", "An admin of the organization can change it.")


def not_found(request: HttpRequest, exception: Exception | None = None) -> HttpResponse:
    return error_page(request, 404, "Nothing here", "It does not exist, it was deleted, or you may not see it.")


def server_error(request: HttpRequest) -> HttpResponse:
    # Rendered without the request: reading its user needs the database, which may be what failed.
    return error_page(None, 500, "Something went wrong", "The cause is in the server's log. Go back and retry.")


def unavailable(advice: str) -> HttpResponse:
    return error_page(None, 503, "Hedgerow cannot do this right now", advice)


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    advice = "Nothing was changed. Go back, reload the page and send it again. Cookies must be on."
    return error_page(request, 403, "This form has expired", advice)
