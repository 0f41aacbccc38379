"""format.dns1123Label().validate('web'), and Kubernetes' other named formats."""

import re
from collections.abc import Callable
from datetime import date
from functools import partial

from cel_expr_python import cel

from functions.languages.sandbox.cel_libraries.declaring import (
    OPTIONAL,
    STRING,
    TYPED,
    Overload,
    Typed,
    expect,
    typed,
)
from functions.languages.sandbox.cel_libraries.urls import is_url

Check = Callable[[str], list[str]]

_LABEL = "[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
_NAME = "[A-Za-z0-9](?:[-A-Za-z0-9_.]*[A-Za-z0-9])?"
_ENDS = "with a letter or digit at each end"
_TIME = re.compile(r"([01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](.[0-9]+)?(z|[+-][0-9]{2}:[0-9]{2})")


def _holds(test: Callable[[str], object], expected: str) -> Check:
    return lambda text: [] if test(text) else [f"must be {expected}"]


def _name(pattern: str, longest: int, expected: str) -> Check:
    length = _holds(lambda text: len(text.encode()) <= longest, f"at most {longest} characters long")
    shape = _holds(re.compile(pattern).fullmatch, expected)
    return lambda text: length(text) + shape(text)


def _prefix(check: Check) -> Check:
    """The start of a generated name may end with a dash. Kubernetes then overlooks the character before it too."""
    return lambda text: check(f"{text[:-2]}a" if len(text) > 1 and text.endswith("-") else text)


_DNS = {
    "dns1123Label": _name(_LABEL, 63, f"lower-case letters, digits and dashes, {_ENDS}"),
    "dns1123Subdomain": _name(rf"{_LABEL}(?:\.{_LABEL})*", 253, f"lower-case DNS labels joined by dots, each {_ENDS}"),
    "dns1035Label": _name(f"(?=[a-z]){_LABEL}", 63, "a lower-case DNS label that starts with a letter"),
}
_plain_name = _name(_NAME, 63, f"letters, digits, dashes, underscores and dots, {_ENDS}")


def _qualified_name(text: str) -> list[str]:
    *prefixes, name = text.split("/")
    if len(prefixes) > 1:
        return ["must have at most one slash"]
    return [f"its prefix {fault}" for each in prefixes for fault in _DNS["dns1123Subdomain"](each)] + _plain_name(name)


def _is_date(text: str) -> bool:
    if not re.fullmatch("[0-9]{4}-[0-9]{2}-[0-9]{2}", text):
        return False
    try:
        date(int(text[:4]) or 2000, int(text[5:7]), int(text[8:]))  # Go has a year 0, which is a leap year
    except ValueError:
        return False
    return True


def _is_datetime(text: str) -> bool:
    day, *rest = text.lower().split("t")
    return bool(rest and _is_date(day) and _TIME.fullmatch(rest[0]))


_UUID = re.compile("[0-9a-fA-F]{8}(?:-?[0-9a-fA-F]{4}){3}-?[0-9a-fA-F]{12}")
_BASE64 = re.compile("(?:[A-Za-z0-9+/]{4})*[A-Za-z0-9+/]{2}(?:==|[A-Za-z0-9+/][A-Za-z0-9+/=])")
_FORMATS: dict[str, Check] = {
    **_DNS,
    **{f"{name}Prefix": _prefix(check) for name, check in _DNS.items()},
    "qualifiedName": _qualified_name,
    "labelValue": lambda text: _plain_name(text) if text else [],
    "uri": _holds(is_url, "a URL or an absolute path"),
    "uuid": _holds(_UUID.fullmatch, "a UUID"),
    "byte": _holds(_BASE64.fullmatch, "base64"),
    "date": _holds(_is_date, "a date, such as 2025-01-31"),
    "datetime": _holds(_is_datetime, "a date and time, such as 2025-01-31T12:00:00Z"),
}


def _named(name: str) -> Typed:
    return typed("format", name=name) if name in _FORMATS else {}


def _validate(named: Typed, text: str) -> list[str]:
    return _FORMATS[expect("format", named)["name"]](text)


OVERLOADS = [Overload(f"format.{name}", [], TYPED, partial(_named, name)) for name in _FORMATS]

# A call of one of these is compiled as declared. It then runs as its twin, whose empty answer stands for none.
DECLARED = [
    Overload("format.named", [STRING], OPTIONAL, None),
    Overload(".validate", [TYPED, STRING], OPTIONAL, None),
]
GIVE_OPTIONALS = {each.name.removeprefix(".") for each in DECLARED}
TWINS = [
    Overload("@format.named", [STRING], TYPED, _named),
    Overload("@validate", [TYPED, STRING], cel.Type.List(STRING), _validate),
]
