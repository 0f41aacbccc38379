"""Compile and evaluate CEL. This runs only inside the sandbox."""

import json
import re
from functools import lru_cache
from typing import Any

from cel_expr_python import cel
from cel_expr_python.ext import ext_bindings, ext_encoders, ext_lists, ext_math, ext_optional, ext_strings

from functions.errors import EngineError

_COMPILE_FAULT = re.compile(r"<input>:(-?\d+):(-?\d+): (.*)")
_STATUS = re.compile(r"^[A-Z_]+: | \[[A-Z_]+\]$")


@lru_cache(maxsize=16)
def _environment(variables: tuple[str, ...]) -> cel.Env:
    extensions = [
        ext_bindings.ExtBindings(),
        ext_encoders.ExtEncoders(),
        ext_lists.ExtLists(),
        ext_math.ExtMath(),
        ext_optional.ExtOptional(),
        ext_strings.ExtStrings(),
    ]
    return cel.NewEnv(variables=dict.fromkeys(variables, cel.Type.DYN), extensions=extensions)


@lru_cache(maxsize=128)
def _compile(expression: str, variables: tuple[str, ...]) -> cel.Expression:
    try:
        return _environment(variables).compile(expression)
    except (RuntimeError, TypeError) as error:
        found = _COMPILE_FAULT.search(str(error))
        place = f" at line {found[1]}, column {found[2]}" if found and int(found[1]) > 0 else ""
        raise EngineError(
            f"the expression does not compile{place}: {(found[3] if found else str(error))[:300]}"
        ) from None


def run(expression: str, variables: list[str], rows: list[list[Any]]) -> list[tuple[Any, str]]:
    program = _compile(expression, tuple(variables))
    return [_evaluate(program, dict(zip(variables, row, strict=True))) for row in rows]


def _evaluate(program: cel.Expression, data: dict[str, Any]) -> tuple[Any, str]:
    if "\\u0000" in json.dumps(data).replace("\\\\", ""):
        return None, "a string holds a NUL character, where CEL would silently cut it short"
    try:
        result = program.eval(data=data)
        if result.type() == cel.Type.ERROR:
            return None, _STATUS.sub("", str(result.value()))[:300]
        return json.loads(json.dumps(result.plain_value(), allow_nan=False), object_pairs_hook=_in_fixed_order), ""
    except (TypeError, ValueError):
        return None, "the result cannot be written as JSON"
    except RuntimeError as error:  # the interpreter hit one of its limits, which is no fault of the resource
        raise EngineError(f"the evaluation was stopped: {_STATUS.sub('', str(error))[:300]}") from None


def _in_fixed_order(entries: list[tuple[str, Any]]) -> dict[str, Any]:
    """CEL's maps have no order, and the same run must always write the same text."""
    return dict(sorted(entries, key=lambda entry: (entry[0] != "name", entry[0])))
