"""Giving each request an ID, a log line and a place in the metrics."""

import logging
import re
import time
import uuid
from collections.abc import Callable
from http import HTTPMethod

from django.http import HttpRequest, HttpResponseBase

from console.runtime.metrics import count_request
from units.common.log_context import logging_ids

logger = logging.getLogger(__name__)

ID_HEADER = "X-Request-ID"
PROBES = {"healthz", "readyz", "metrics"}


class RequestRecordMiddleware:
    """Records a request's route and never its address, whose path and query hold what users typed."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        given = request.headers.get(ID_HEADER, "")
        request_id = given if re.fullmatch(r"[0-9a-fA-F-]{16,64}", given) else uuid.uuid4().hex
        started = time.monotonic()
        with logging_ids(request_id=request_id):
            response = self.get_response(request)
            route, status, seconds = _route(request), response.status_code, time.monotonic() - started
            method = request.method if request.method in HTTPMethod.__members__ else "OTHER"
            count_request(route, str(method), status, seconds)
            if route not in PROBES:
                facts = {"method": method, "route": route, "status": status, "seconds": round(seconds, 4)}
                logger.info("%s %s %d", method, route, status, extra={"facts": facts})
        response[ID_HEADER] = request_id
        return response


def _route(request: HttpRequest) -> str:
    """The route's name, or its pattern where it has none."""
    match = request.resolver_match
    if match is None:
        return "unmatched"
    return match.view_name if match.url_name else match.route
