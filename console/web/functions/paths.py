"""The path registry: where each attribute lives in each type of resource."""

from django.http import HttpResponse
from django.urls import reverse

from console.web.core.visit import Visit, route
from functions.toolchains.table import TOOLCHAINS


def registry(visit: Visit) -> HttpResponse:
    toolchain = TOOLCHAINS.get(visit.query("toolchain")) or TOOLCHAINS["Kubernetes/YAML"]
    rows = [
        (group, resource_type, path, entry.attribute, entry.data_type)
        for group, by_type in sorted(toolchain.registry.groups.items())
        for resource_type, entries in by_type.items()
        for path, entry in entries.items()
    ]
    words = visit.query("q").lower().split()
    return visit.render(
        "functions/paths.html",
        page=visit.paginate([row for row in rows if all(word in " ".join(row).lower() for word in words)]),
        query=visit.query("q"),
        toolchain=toolchain.name,
        toolchains=TOOLCHAINS,
        trail=[("Functions", reverse("web:functions")), ("Paths", "")],
    )


urlpatterns = [route("paths", registry, "paths")]
