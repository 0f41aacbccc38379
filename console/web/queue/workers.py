"""The page of workers, sweepers and queues."""

from django.http import HttpResponse

from console.common.scope import ORG
from console.web.core.visit import Visit, route
from units.queue.queries import organization_workload


def workers(visit: Visit) -> HttpResponse:
    load = organization_workload(actor=visit.actor, organization=visit.organization)
    return visit.render("queue/workers.html", load=load, crumbs=[("Workers", "")])


urlpatterns = [route(f"{ORG}/workers", workers, "organization-workers")]
