"""Compile and run a user's JSON Schema. This runs only inside the sandbox."""

import json
from functools import lru_cache

import jsonschema_rs

from functions.errors import EngineError
from functions.languages.regexps import compile_regexp
from functions.languages.schema_faults import MASK, RE2_PATTERN, schema_faults
from functions.values import Fault, Value

_LONGEST_KEPT = 100_000  # What is kept counts against the memory of later evaluations.


class _Re2Pattern:
    def __init__(self, parent_schema: dict[str, Value], value: Value, schema_path: list[str | int]) -> None:
        self._pattern = compile_regexp(str(value))

    def validate(self, instance: Value) -> None:
        if isinstance(instance, str) and not self._pattern.search(instance):
            raise ValueError(f"{MASK} does not match {self._pattern.pattern}")


def _compile(text: str) -> jsonschema_rs.Validator:
    # Unless it is offline, a $ref makes the library read files and fetch URLs.
    return jsonschema_rs.validator_for(json.loads(text), offline=True, mask=MASK, keywords={RE2_PATTERN: _Re2Pattern})


_compile_once = lru_cache(maxsize=16)(_compile)


def run(schema: Value, values: list[Value]) -> tuple[str, list[list[Fault]]]:
    try:
        text = json.dumps(schema)
        validator = (_compile_once if len(text) <= _LONGEST_KEPT else _compile)(text)
        return "", [[*schema_faults(validator, value)] for value in values]
    except (ValueError, jsonschema_rs.ReferencingError, EngineError) as error:
        return str(error).partition("\n")[0][:300], []
