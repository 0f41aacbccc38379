"""The API server's refusals, as failures at paths of the text."""

import re
from collections.abc import Sequence

from functions.paths import format_path
from functions.values import Place, Value, lookup
from units.providers.kubernetes.client import ApiError
from units.providers.resources import CheckFailure

_SCHEMA_MISMATCH = re.compile(r"failed to create typed patch object \([^)]*\): (?:errors:\s*)?(.*)", re.DOTALL)
_SELECTOR = re.compile(r'(\w+)="?([^",]*)"?')


def is_about_the_text(error: ApiError) -> bool:
    """An unknown field or a wrong type comes as a 500."""
    return error.code in (400, 403, 404, 413, 422) or bool(_SCHEMA_MISMATCH.match(error.message))


def failures(error: ApiError, body: Value) -> list[CheckFailure]:
    if mismatch := _SCHEMA_MISMATCH.match(error.message):
        lines = (line.strip().partition(": ") for line in mismatch[1].splitlines())
        return [CheckFailure(path_of(body, field), reason or field) for field, _, reason in lines]
    causes = [cause for cause in error.causes if cause.get("field") and error.code == 422]
    found = [CheckFailure(path_of(body, cause["field"]), cause.get("message", "is invalid")) for cause in causes]
    return found or [CheckFailure("", str(error))]


def conflicts(error: ApiError, body: Value, allowed: Sequence[str]) -> list[CheckFailure]:
    found = []
    for cause in error.causes:
        named = re.search(r'"(.*?)"', cause.get("message", ""))
        manager = named[1] if named else "unknown"
        if cause.get("reason") == "FieldManagerConflict" and manager not in allowed:
            reason = f'is managed by "{manager}"; leave it out of the text, or take it over with ForceConflicts'
            found.append(CheckFailure(path_of(body, cause.get("field", "")), reason))
    return found


def path_of(body: Value, field: str) -> str:
    """Our path for one of the server's, such as `.spec.containers[name="web"].image`, as far as the body has it."""
    place: Place = ()
    while field := field.removeprefix("."):
        value = lookup(body, place)
        if field.startswith("["):
            inside, _, field = field[1:].partition("]")
            step = _selected(value, inside)
        else:
            # Keys can hold dots, so the longest one that fits is meant.
            keys = value if isinstance(value, dict) else ()
            step = max((k for k in keys if re.match(rf"{re.escape(k)}(?:[.\[]|\Z)", field)), key=len, default=None)
            step = step or re.split(r"[.\[]", field)[0]
            field = field[len(step) :]
        if step is None or step == "":
            break
        place = (*place, step)
    return format_path(place)


def _selected(value: Value, inside: str) -> str | int | None:
    if not isinstance(value, list):
        return inside
    if inside.isdecimal():
        return int(inside)
    pairs = _SELECTOR.findall(inside)
    fits = (
        index
        for index, item in enumerate(value)
        if isinstance(item, dict) and all(str(item.get(key, text)) == text for key, text in pairs)
    )
    return next(fits, None)
