"""Reading request bodies, within the size limit."""

import json
from typing import Any, NoReturn

from django.conf import settings
from django.http import HttpRequest, RawPostDataException

from console.api.core.problems import Problem


def too_large() -> Problem:
    limit = settings.HEDGEROW_MAX_REQUEST_BYTES
    return Problem(413, f"The request is larger than {limit} bytes (HEDGEROW_MAX_REQUEST_BYTES).")


def read_body(request: HttpRequest) -> bytes:
    limit = settings.HEDGEROW_MAX_REQUEST_BYTES
    declared = int(request.META.get("CONTENT_LENGTH") or 0)
    if declared > limit:
        raise too_large()
    try:
        # Django takes a body without a Content-Length for an empty one, which would blank the unit in a PUT.
        chunked = "chunked" in request.headers.get("Transfer-Encoding", "").lower()
        body: bytes = request.META["wsgi.input"].read(limit + 1) if chunked else request.body
    except RawPostDataException:  # The CSRF check of a session has read it as a form.
        raise Problem(415, "Send JSON, not a multipart form.") from None
    except OSError:
        raise Problem(400, "The request's body was cut short.") from None
    if len(body) > limit:
        raise too_large()
    if len(body) < declared:
        raise Problem(400, "The request's body was cut short.")
    return body


def read_json(request: HttpRequest) -> Any:
    """Parse the body as JSON, whatever its content type claims. No body at all is an empty object."""
    try:
        return json.loads(read_body(request) or b"{}", parse_constant=_refuse_constant)
    except json.JSONDecodeError as error:
        detail = f"The body is not valid JSON: {error.msg}, at line {error.lineno}, column {error.colno}."
        raise Problem(400, detail, Line=error.lineno, Column=error.colno) from None
    except UnicodeDecodeError as error:
        raise Problem(400, f"The body is not valid JSON: byte {error.start + 1} is not UTF-8.") from None
    except RecursionError:
        raise Problem(400, "The body's JSON is nested too deeply.") from None
    except ValueError:
        raise Problem(400, "The body's JSON holds a number that is too long.") from None


def _refuse_constant(name: str) -> NoReturn:
    raise Problem(400, f"The body is not valid JSON: {name} is not a JSON value.")
