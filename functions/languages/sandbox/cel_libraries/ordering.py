"""The comparisons that quantities and semantic versions share."""

from typing import Any

from functions.languages.sandbox.cel_libraries.declaring import BOOL, INT, TYPED, Overload, Typed, is_a
from functions.languages.sandbox.cel_libraries.quantities import amount
from functions.languages.sandbox.cel_libraries.versions import precedence


def _compare(left: Typed, right: Typed) -> int:
    key: Any = precedence if is_a("semver", left) else amount
    first, second = key(left), key(right)
    return int(first > second) - int(first < second)


OVERLOADS = [
    Overload(".compareTo", [TYPED, TYPED], INT, _compare),
    Overload(".isLessThan", [TYPED, TYPED], BOOL, lambda left, right: _compare(left, right) < 0),
    Overload(".isGreaterThan", [TYPED, TYPED], BOOL, lambda left, right: _compare(left, right) > 0),
]
