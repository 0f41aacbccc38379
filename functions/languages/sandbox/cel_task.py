"""Compile and evaluate CEL. This runs only inside the sandbox."""

import json
import re
from functools import lru_cache
from typing import Any

from cel_expr_python import cel

from functions.errors import EngineError
from functions.languages.sandbox.cel_causes import causes_of_failure
from functions.languages.sandbox.cel_libraries.environment import compiler, interpreter
from functions.languages.sandbox.cel_rewriting import runnable
from functions.languages.sandbox.cel_syntax import read_tree

_COMPILE_FAULT = re.compile(r"<input>:(-?\d+):(-?\d+): (.*)")
_STATUS = re.compile(r"^[A-Z_]+: | \[[A-Z_]+\]$")
# A string or a comment, to be left alone; or exists_one with two variables, which the compiler knows as existsOne.
_EXISTS_ONE = re.compile(
    r"""[rR]('{3}|"{3}|['"]).*?\1|('{3}|"{3}|['"])(?:\\.|[^\\])*?\2|//[^\n]*"""
    r"|(?P<macro>\bexists_one)(?=\s*\(\s*\w+\s*,\s*\w+\s*,)",
    re.DOTALL,
)
_UNDECLARED = re.compile(r"undeclared reference to '(\w+)")
# What to write for the names that a rule copied from Kubernetes may use.
_POLICY_NAMES = {
    "object": "Here the resource is r; vet-cel also calls it object",
    "self": "Here the resource is r, so name the field from there, as in r.spec",
    "params": "This function takes no parameters; vet-cel does",
    "variables": "Define a policy's variables in the rule: cel.bind(variables, {'NAME': EXPRESSION}, RULE)",
    **dict.fromkeys(
        ("oldObject", "oldSelf"),
        "A rule here sees one text, with no earlier one; vet-immutable compares fields with the live revision",
    ),
    **dict.fromkeys(
        ("request", "authorizer"),
        "A rule here checks a stored text, with no request or user; read r.kind and r.metadata instead",
    ),
    "namespaceObject": "A rule here sees one resource; its namespace's name is r.metadata.namespace",
}


@lru_cache(maxsize=128)
def _compile(expression: str, variables: tuple[str, ...]) -> cel.Expression:
    source = _EXISTS_ONE.sub(lambda found: "existsOne " if found["macro"] else found[0], expression)
    try:
        return interpreter().deserialize(runnable(compiler(variables).compile(source).serialize()))
    except (RuntimeError, TypeError) as error:
        found = _COMPILE_FAULT.search(str(error))
        place = f" at line {found[1]}, column {found[2]}" if found and int(found[1]) > 0 else ""
        cause = (found[3] if found else str(error))[:300]
        raise EngineError(f"the expression does not compile{place}: {cause}{_hint(cause, variables)}") from None


def _hint(cause: str, variables: tuple[str, ...]) -> str:
    found = _UNDECLARED.match(cause)
    hint = _POLICY_NAMES.get(found[1]) if found and "r" in variables else None
    return f". {hint}" if hint else ""


def run(expression: str, variables: list[str], rows: list[list[Any]], explain: bool = False) -> list[Any]:
    """For each row, its value and its fault; or, to `explain`, the places in `r` that decided the value."""
    program = _compile(expression, tuple(variables))
    inputs = [dict(zip(variables, row, strict=True)) for row in rows]
    if explain:
        tree = read_tree(program.serialize())
        return [causes_of_failure(tree, data) for data in inputs]
    return [_evaluate(program, data) for data in inputs]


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
