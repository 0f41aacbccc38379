"""Every refusal as an RFC 9457 problem document."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any

from django.http import JsonResponse
from rest_framework import exceptions, serializers

from console.api.core.fields import Integer, Shape, Text
from functions.errors import EngineError
from units.changesets.queries.gates import Unmergeable
from units.common import errors
from units.delivery.queries.freezes import Frozen
from units.delivery.queries.operations import ClosedGates
from units.models.errors import Damaged
from units.releases.queries.gates import ReleaseRefused
from units.store.queries.damage import damage_told_to

MEDIA_TYPE = "application/problem+json"
MOST_FAULTS = 20

_STATUSES = {errors.Forbidden: 403, errors.NotFound: 404, errors.Conflict: 409}


class Fault(Shape):
    Field = Text(help_text="Such as `Slug`, `FunctionInvocations[1]` or, in a list of units, `[3].Data`.")
    Message = Text()


class RefusedUnit(Shape):
    Space = Text(source="space")
    Unit = Text(source="unit")
    Reason = Text(source="reason")


class ProblemDocument(Shape):
    type = Text()
    title = Text()
    status = Integer()
    detail = Text()
    Errors = serializers.ListField(child=Fault(), required=False)
    Line = Integer(required=False, help_text="Where text stopped parsing, from 1.")
    Column = Integer(required=False)
    Refused = serializers.ListField(child=RefusedUnit(), required=False, help_text="The units that stand in the way.")
    ApplyGates = serializers.DictField(child=Text(), required=False, help_text="The gates that refused an apply.")
    Gates = serializers.DictField(child=Text(), required=False, help_text="The closed gates: name to reason.")
    Problems = serializers.ListField(child=serializers.DictField(), required=False, help_text="What refused a push.")
    ChangeSet = Integer(required=False, help_text="The one that an earlier push with the same `Key` has opened.")
    HeadRevisionNum = Integer(required=False, help_text="With 412: the head that the change has to be based on.")


class Problem(Exception):
    """A refusal. `extensions` are further members of the document; those that are None are left out."""

    def __init__(
        self, status: int, detail: str, *, headers: Mapping[str, str] | None = None, **extensions: Any
    ) -> None:
        super().__init__(detail)
        self.status = status
        self.headers = headers
        self.extensions = {name: value for name, value in extensions.items() if value is not None}

    @classmethod
    def at(cls, field: str, message: str, **extensions: Any) -> "Problem":
        return cls.of_faults([(field, message)], **extensions)

    @classmethod
    def of_faults(cls, faults: list[tuple[str, str]], **extensions: Any) -> "Problem":
        faults = faults[:MOST_FAULTS]
        detail = " ".join(text if not field or text.startswith(field) else f"{field}: {text}" for field, text in faults)
        named = [{"Field": field, "Message": text} for field, text in faults if field]
        return cls(400, detail, Errors=named or None, **extensions)

    def response(self) -> JsonResponse:
        title = HTTPStatus(self.status).phrase
        document = {"type": "about:blank", "title": title, "status": self.status, "detail": str(self)}
        return JsonResponse(
            document | self.extensions, status=self.status, content_type=MEDIA_TYPE, headers=self.headers
        )


@contextmanager
def blaming(field: str) -> Iterator[None]:
    """Turn the engine's refusal into a 400 that names the field at fault."""
    try:
        yield
    except EngineError as error:
        line, column = getattr(error, "line", None), getattr(error, "column", None)
        raise Problem.at(field, str(error), Line=line, Column=column) from error


def handle_exception(error: Exception, context: Mapping[str, Any]) -> JsonResponse | None:
    """DRF's exception handler. What it leaves unhandled is a bug, and becomes a logged 500."""
    if isinstance(error, Damaged):
        error = Problem(409, damage_told_to(context["view"].actor, error))
    problem = _as_problem(error)
    return problem.response() if problem else None


def _as_problem(error: Exception) -> Problem | None:
    match error:
        case Problem():
            return error
        case errors.Invalid():
            return Problem.at(_field_of(error), str(error), Line=error.line, Column=error.column)
        case errors.StaleHead():
            return Problem(412, str(error), HeadRevisionNum=error.head.number)
        case errors.StalePreview():
            return Problem(409, str(error), Refused=RefusedUnit(error.units, many=True).data)
        case Unmergeable():
            return Problem(409, str(error), Gates=error.gates)
        case ClosedGates():
            return Problem(409, str(error), ApplyGates=error.gates)
        case Frozen() | ReleaseRefused():
            return Problem(409, str(error), ApplyGates=error.gates, Gates=error.gates)
        case errors.TooManyAttempts():
            return Problem(429, str(error), headers={"Retry-After": str(error.seconds)})
        case errors.DomainError():
            status = next(status for kind, status in _STATUSES.items() if isinstance(error, kind))
            return Problem(status, str(error))
        case exceptions.ValidationError():
            return Problem.of_faults(list(_faults(error.detail)))
        case exceptions.NotAuthenticated() | exceptions.AuthenticationFailed():
            detail = f"{error.detail} Send a valid token as `Authorization: Bearer TOKEN`."
            return Problem(401, detail, headers={"WWW-Authenticate": "Bearer"})
        case exceptions.APIException():
            return Problem(error.status_code, str(error.detail))
    return None


def _field_of(error: errors.Invalid) -> str:
    if error.index is None:
        return error.field or ""
    # The index is into the named field, or into the body where that is a list.
    if error.field in ("FunctionInvocations", "Results"):
        return f"{error.field}[{error.index}]"
    return f"[{error.index}].{error.field}"


def _faults(detail: Any, place: str = "") -> Iterator[tuple[str, str]]:
    """Flatten DRF's tree of messages to pairs of a place and a message."""
    if isinstance(detail, str):
        yield place.removeprefix("."), str(detail)
        return
    for key, inner in detail.items() if isinstance(detail, dict) else enumerate(detail):
        if key == "non_field_errors" or isinstance(inner, str):
            yield from _faults(inner, place)
        else:
            yield from _faults(inner, f"{place}[{key}]" if isinstance(key, int) else f"{place}.{key}")
