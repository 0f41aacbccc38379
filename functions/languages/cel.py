"""Common Expression Language, compiled and run in the sandbox."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from functions.languages.sandbox.client import call
from functions.limits import check_expression
from functions.values import Value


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
