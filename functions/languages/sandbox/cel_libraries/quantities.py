"""quantity('500m'), with its arithmetic."""

import math
import re
from fractions import Fraction

from functions.errors import EngineError
from functions.languages.sandbox.cel_libraries.declaring import (
    BOOL,
    DOUBLE,
    INT,
    STRING,
    TYPED,
    Overload,
    Typed,
    accepts,
    expect,
    typed,
)
from functions.toolchains.kubernetes.quantity import parse_quantity

_PARTS = re.compile(r"([-+]?)([0-9]*)(?:\.([0-9]*))?([A-Za-z].*)?")
_NANO, _LARGEST = Fraction(1, 10**9), 2**63 - 1


def amount(quantity: Typed) -> Fraction:
    return Fraction(expect("quantity", quantity)["amount"])


def _make(value: Fraction, held_as_integer: bool) -> Typed:
    """To Kubernetes, 1000m equals 1 but is no integer. The type of `zero` records that, as 0 == 0.0 in CEL."""
    return typed("quantity", amount=str(value), zero=0 if held_as_integer else 0.0)


def _held_as_integer(quantity: Typed) -> bool:
    return isinstance(quantity["zero"], int)


def _parse(text: str) -> Typed:
    found = _PARTS.fullmatch(text)
    if not text or not found:
        raise EngineError("not a quantity; expected a number with an optional suffix, such as 500m or 256Mi")
    sign, digits, decimals, suffix = found.groups("")
    whole = digits.lstrip("0") or "0"
    factor, binary = parse_quantity(f"1{suffix}"), suffix.endswith("i")
    size = math.ceil(parse_quantity(f"{whole}.{decimals}") * factor / _NANO) * _NANO
    # Kubernetes holds a quantity in 64 bits only if a count of its digits promises that it fits.
    if binary:
        size = min(size, Fraction(_LARGEST))
        fits = not decimals and len(whole) + len(str(factor)) <= 15
    else:
        fits = len(whole + decimals) <= 18 and factor / 10 ** len(decimals) >= _NANO
    if not (fits or digits or decimals):
        raise EngineError("not a quantity; its number is missing")
    return _make(-size if sign == "-" else size, fits and factor >= 10 ** len(decimals))


def _is_integer(quantity: Typed) -> bool:
    return -_LARGEST - 1 <= amount(quantity) <= _LARGEST and _held_as_integer(quantity)


def _as_integer(quantity: Typed) -> int:
    if not _is_integer(quantity):
        raise EngineError("cannot convert value to integer; test it with isInteger(), or use asApproximateFloat()")
    return int(amount(quantity))


def _as_float(quantity: Typed) -> float:
    try:
        return float(amount(quantity))
    except OverflowError:
        return math.inf * _sign(quantity)


def _sign(quantity: Typed) -> int:
    return (amount(quantity) > 0) - (amount(quantity) < 0)


def _add(left: Typed, right: Typed | int, sign: int = 1) -> Typed:
    other = _make(Fraction(right), True) if isinstance(right, int) else right
    total = amount(left) + sign * amount(other)
    terms = [each for each in (left, other) if amount(each)] or [left]
    return _make(total, all(map(_held_as_integer, terms)))


OVERLOADS = [
    Overload("quantity", [STRING], TYPED, _parse),
    Overload("isQuantity", [STRING], BOOL, accepts(_parse)),
    # Kubernetes documents `sign` as a method, and implements it as a function.
    Overload("sign", [TYPED], INT, _sign),
    Overload(".sign", [TYPED], INT, _sign),
    Overload(".isInteger", [TYPED], BOOL, _is_integer),
    Overload(".asInteger", [TYPED], INT, _as_integer),
    Overload(".asApproximateFloat", [TYPED], DOUBLE, _as_float),
    *(Overload(".add", [TYPED, other], TYPED, _add) for other in (TYPED, INT)),
    *(Overload(".sub", [TYPED, other], TYPED, lambda left, right: _add(left, right, -1)) for other in (TYPED, INT)),
]
