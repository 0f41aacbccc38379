"""The health and readiness checks."""

from django.db import Error, connection
from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from console.runtime.broker import broker_fault
from console.runtime.database import missing_migrations


@require_safe
@never_cache
def healthz(request: HttpRequest) -> HttpResponse:
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1 FROM django_migrations LIMIT 1")
    except Error:
        return HttpResponse("The database is not ready.\n", content_type="text/plain", status=503)
    return HttpResponse("ok\n", content_type="text/plain")


@require_safe
@never_cache
def readyz(request: HttpRequest) -> HttpResponse:
    """Anyone may ask, so the reply quotes no error, which could name a host or an account."""
    try:
        found = {"database": "ok", "migrations": "missing" if missing_migrations() else "ok"}
    except Error:
        found = {"database": "unreachable", "migrations": "unknown"}
    found["broker"] = "unreachable" if broker_fault(retries=0) else "ok"
    lines = "".join(f"{part}: {state}\n" for part, state in found.items())
    return HttpResponse(lines, content_type="text/plain", status=200 if set(found.values()) == {"ok"} else 503)
