"""Kubernetes quantities, such as 500m and 256Mi, as exact amounts."""

import math
import re
from fractions import Fraction

from functions.errors import EngineError

_DECIMAL = {suffix: Fraction(1000) ** power for power, suffix in enumerate(["n", "u", "m", "", *"kMGTPE"], -3)}
_BINARY = {f"{letter}i": Fraction(1024) ** power for power, letter in enumerate("KMGTPE", 1)}
_FACTORS = _DECIMAL | _BINARY
_SMALLEST = _DECIMAL["n"]
# Digits and exponents are bounded, because 1e999999999 would take all memory.
_QUANTITY = re.compile(
    r"(?P<number>[-+]?(?:[0-9]{1,100}(?:\.[0-9]{0,100})?|\.[0-9]{1,100}))"
    r"(?:[eE](?P<exponent>[-+]?[0-9]{1,3})|(?P<suffix>[KMGTPE]i|[numkMGTPE]))?"
)


def parse_quantity(value: str | int | float) -> Fraction:
    found = _parts(value)
    factor = Fraction(10) ** int(found["exponent"]) if found["exponent"] else _FACTORS[found["suffix"] or ""]
    return Fraction(found["number"]) * factor


def is_quantity(text: str) -> bool:
    return _QUANTITY.fullmatch(text) is not None


def multiplied(quantity: str, factor: int) -> str:
    """The product in canonical form: a whole number with the largest suffix of the quantity's own family."""
    found = _parts(quantity)
    amount = math.ceil(parse_quantity(quantity) * factor / _SMALLEST) * _SMALLEST
    if not amount:
        return "0"
    units = _DECIMAL
    if found["exponent"]:
        units = {f"e{power}" if power else "": Fraction(10) ** power for power in range(-9, 19, 3)}
    elif found["suffix"] in _BINARY and abs(amount) >= 1024 and amount.denominator == 1:
        units = {"": Fraction(1), **_BINARY}
    return next(f"{amount / unit}{suffix}" for suffix, unit in reversed(units.items()) if not amount % unit)


def _parts(value: str | int | float) -> re.Match[str]:
    found = _QUANTITY.fullmatch(str(value)) if type(value) in (str, int, float) else None
    if not found:
        raise EngineError("not a quantity; expected a number with an optional suffix, such as 500m or 256Mi")
    return found
