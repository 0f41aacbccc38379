"""Everything under /api/."""

from django.http import HttpRequest, HttpResponse
from django.urls import include, path, re_path
from django.views.decorators.csrf import csrf_exempt

from console.api.core.problems import Problem

COLLECTIONS = (
    "functions",
    "organizations",
    "members",
    "invitations",
    "accounts",
    "tokens",
    "spaces",
    "units",
    "bulk",
    "summary",
    "files",
    "revisions",
    "blame",
    "checks",
    "approvals",
    "comments",
    "reviews",
    "triggers",
    "runs",
    "saved",
    "fleet",
    "changes",
    "clones",
    "links",
    "discovery",
    "redactions",
    "targets",
    "operations",
    "audit",
    "workers",
)


@csrf_exempt
def no_such_route(request: HttpRequest) -> HttpResponse:
    hint = "Routes have no trailing slash." if request.path.endswith("/") else "They are listed at /api/docs."
    return Problem(404, f"No such route. {hint}").response()


app_name = "api"
urlpatterns = [
    *(path("v1/", include(f"console.api.{name}")) for name in COLLECTIONS),
    path("", include("console.api.docs")),
    re_path("", no_such_route),
]
