"""The root of all routes, and the errors that no view got to answer."""

import sys

from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponse
from django.urls import include, path

from console.api.core.problems import Problem
from console.runtime.health import healthz, readyz
from console.runtime.metrics import metrics
from console.runtime.outages import RETRY_AFTER, describe_outage
from console.web.core import errors

urlpatterns = [
    path("healthz", healthz),
    path("readyz", readyz),
    path("metrics", metrics),
    path("api/", include("console.api.urls")),
    path("", include("console.web.urls")),
]

handler403 = errors.forbidden
handler404 = errors.not_found


def handler400(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, DisallowedHost):
        return Problem(
            400, "This server does not answer to that host name. Add it to HEDGEROW_ALLOWED_HOSTS."
        ).response()
    if request.path_info.startswith("/api/"):
        return Problem(400, "The request is malformed.").response()
    return errors.bad_request(request, exception)


def handler500(request: HttpRequest) -> HttpResponse:
    outage = describe_outage(sys.exception())
    if not request.path_info.startswith("/api/"):
        return errors.unavailable(outage) if outage else errors.server_error(request)
    if outage:
        return Problem(503, outage, headers=RETRY_AFTER).response()
    return Problem(500, "Something went wrong. The cause is in the server's log.").response()
