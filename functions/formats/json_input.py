"""Read the JSON that travels inside a string argument."""

import json
from typing import Any, TypeVar

from functions.errors import EngineError
from functions.values import Value, type_name

T = TypeVar("T")


def _refuse_constant(name: str) -> None:
    raise EngineError(f"is not valid JSON: {name} is not a number")


def load_json(text: str) -> Value:
    """A blank text is null."""
    try:
        value = json.loads(text, parse_constant=_refuse_constant) if text.strip() else None
        json.dumps(value, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        raise EngineError(f"is not valid JSON: line {error.lineno}, column {error.colno}: {error.msg}") from None
    except (RecursionError, ValueError):
        raise EngineError("is JSON that nests too deep, or has a number or an escape that is out of range") from None
    return value


def expect(value: Value, kind: type[T], what: str) -> T:
    """Null is the zero value of any type."""
    if value is None:
        return kind()
    if type(value) is not kind:
        raise EngineError(f"{what} must be of type {type_name(kind())}, not {type_name(value)}")
    return value


def field(record: dict[str, Any], name: str, kind: type[T]) -> T:
    return expect(record.get(name), kind, name)


def load_records(text: str) -> list[dict[str, Any]]:
    """A JSON list of objects."""
    return [expect(item, dict, "each item") for item in expect(load_json(text), list, "the JSON")]
