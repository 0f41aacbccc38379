"""Values of formats that have no types of their own: Properties, INI and Env."""

import re

from functions.values import Value, as_text

# Where a key such as `log` keeps its own value when `log.level` has made it a map.
OWN_VALUE = ""

_INTEGER = re.compile(r"[-+]?[0-9]{1,100}")
_DECIMAL = re.compile(r"-?[0-9]{1,20}\.[0-9]{1,20}")
_BOOLEANS = {"true": True, "false": False}


def typed(text: str, *, decimals: bool = True) -> Value:
    """The text as a number or boolean, but only if that prints as the same text: `007` and `1.10` stay strings."""
    value: Value = _BOOLEANS.get(text, text)
    if _INTEGER.fullmatch(text):
        value = int(text)
    elif decimals and _DECIMAL.fullmatch(text):
        value = float(text)
    return value if as_text(value) == text else text


def read_as(value: Value, data_type: str) -> Value:
    """The value in the wanted type if its text reads as one, and otherwise as it is."""
    if isinstance(value, dict | list | None):
        return value
    text = as_text(value)
    if data_type == "int" and _INTEGER.fullmatch(text):
        return int(text)
    if data_type == "bool":
        return _BOOLEANS.get(text.lower(), value)
    return text if data_type == "string" else value
