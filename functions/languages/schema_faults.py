"""A JSON Schema validator's errors as faults with a place, both inside the sandbox and outside it."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from functions.values import Fault, Place, Value, lookup

if TYPE_CHECKING:
    from jsonschema_rs import Validator


# Stands for the value in messages: it may be huge or secret, and the path says where it is.
MASK = "the value"

# A `pattern` in Go's syntax, as Kubernetes reads it, and not in JavaScript's.
RE2_PATTERN = "x-re2-pattern"


def schema_faults(validator: "Validator", value: Value) -> Iterator[Fault]:
    """A missing or unknown field is blamed itself, rather than the map around it."""
    for error in validator.iter_errors(value):
        place, facts = _place(value, error.instance_path), error.kind.as_dict()
        if error.kind.name == "required":
            yield (*place, facts["property"]), "this field is required"
        elif error.kind.name in ("additionalProperties", "unevaluatedProperties"):
            yield from (((*place, key), "unknown field") for key in facts["unexpected"])
        else:
            yield place, error.message[:500]


def _place(value: Value, steps: Sequence[str | int]) -> Place:
    place: list[str | int] = []
    for step in steps:
        place.append(_key(value, str(step)) if isinstance(value, dict) else int(step))
        value = lookup(value, (place[-1],))
    return tuple(place)


def _key(mapping: dict[str, Value], step: str) -> str:
    """The validator reports a key that looks like a number as an index: 7 for "007"."""
    if step in mapping:
        return step
    return next((key for key in mapping if key.lstrip("+0") == step.lstrip("0")), step)
