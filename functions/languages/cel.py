"""Common Expression Language, compiled and run in the sandbox."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from functions.errors import EngineError
from functions.languages.sandbox.client import call
from functions.limits import check_expression
from functions.values import Place, Value


class Result(NamedTuple):
    value: Value
    fault: str  # why this evaluation gave no value, such as a missing key


@lru_cache(maxsize=256)
def check(expression: str, variables: tuple[str, ...]) -> str:
    """Return the expression if it compiles."""
    evaluate(expression, variables, [])
    return expression


def evaluate(expression: str, variables: tuple[str, ...], rows: Sequence[Sequence[Value]]) -> list[Result]:
    """Evaluate once for each row of values for the variables."""
    check_expression(expression)
    return [Result(*result) for result in call("cel", expression=expression, variables=variables, rows=rows)]


def explain(expression: str, variables: tuple[str, ...], rows: Sequence[Sequence[Value]]) -> list[list[Place]]:
    """For each row that failed a check, the places in its `r` that made it fail, as far as they can be found.

    This is a call of its own, so that running out of time or memory here leaves the verdict standing.
    """
    try:
        found = call("cel", expression=expression, variables=variables, rows=rows, explain=True) if rows else []
    except EngineError:
        return [[] for _ in rows]
    return [[tuple(place) for place in places] for places in found]
