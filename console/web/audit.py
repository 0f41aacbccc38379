"""The audit log."""

from django.http import HttpResponse

from console.web.visit import ORG, Visit, route
from units.queries.audit import list_events


def audit_log(visit: Visit) -> HttpResponse:
    page = visit.paginate(list_events(actor=visit.actor, organization=visit.organization))
    return visit.render("audit.html", page=page, crumbs=[("Audit log", "")])


urlpatterns = [route(f"{ORG}/audit", audit_log, "organization-audit")]
