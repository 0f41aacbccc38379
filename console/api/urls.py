"""Everything under /api/."""

from django.http import HttpRequest, HttpResponse
from django.urls import include, path, re_path
from django.views.decorators.csrf import csrf_exempt

from console.api.core.problems import Problem

COLLECTIONS = (
    "functions.functions",
    "functions.saved_functions",
    "access.organizations",
    "access.members",
    "access.groups",
    "access.invitations",
    "access.accounts",
    "access.tokens",
    "access.service_accounts",
    "store.spaces",
    "store.units",
    "search.bulk",
    "home.summary",
    "store.files",
    "store.revisions",
    "store.blame",
    "policy.checks",
    "policy.approvals",
    "policy.comments",
    "policy.reviews",
    "policy.rules",
    "policy.triggers",
    "policy.standing",
    "policy.starter",
    "runs.runs",
    "search.saved",
    "search.fleet",
    "search.folders",
    "runs.changes",
    "changesets.sets",
    "changesets.items",
    "changesets.comments",
    "changesets.plans",
    "lineage.clones",
    "lineage.links",
    "delivery.discovery",
    "store.redactions",
    "delivery.targets",
    "delivery.states",
    "delivery.operations",
    "delivery.freezes",
    "releases.releases",
    "releases.health",
    "promotion.promotions",
    "onboarding.setups",
    "sources.sources",
    "sources.previews",
    "sources.working_copies",
    "events.audit",
    "events.feed",
    "messages.webhooks",
    "queue.workers",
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
