"""semver('1.2.3'), by Semantic Versioning 2.0.0."""

import re
from functools import partial
from typing import Any

from functions.errors import EngineError
from functions.languages.sandbox.cel_libraries.declaring import (
    BOOL,
    INT,
    STRING,
    TYPED,
    Overload,
    Typed,
    accepts,
    expect,
    typed,
)

_NAMES = r"[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*"
_VERSION = re.compile(rf"([0-9]+)\.([0-9]+)\.([0-9]+)(?:-({_NAMES}))?(?:\+{_NAMES})?")
_NOT_A_VERSION = "not a semantic version; expected three numbers without leading zeros, such as 1.2.3 or 1.2.3-rc.1"


def precedence(version: Typed) -> tuple[Any, ...]:
    """A pre-release comes before its release, and in it numbers come before words."""
    names = expect("semver", version)["prerelease"]
    return version["numbers"], not names, [(isinstance(name, str), name) for name in names]


def _parse(text: str, normalize: bool = False) -> Typed:
    found = _VERSION.fullmatch(_normalized(text) if normalize else text)
    if not found:
        raise EngineError(_NOT_A_VERSION)
    *numbers, prerelease = found.groups("")
    names = [_number(name) if name.isdigit() else name for name in prerelease.split(".") if name]
    return typed("semver", numbers=[*map(_number, numbers)], prerelease=names)


def _number(digits: str) -> int:
    if len(digits) > 20 or digits != str(number := int(digits)) or number >= 2**64:
        raise EngineError(_NOT_A_VERSION)
    return number


def _normalized(text: str) -> str:
    """Drop a leading v and leading zeros, and fill in a missing minor or patch number."""
    parts = [_without_zeros(part) if len(part) > 1 else part for part in text.removeprefix("v").split(".", 2)]
    if len(parts) < 3 and not parts[-1].isdigit():
        raise EngineError(_NOT_A_VERSION)
    return ".".join([*parts, "0", "0"][:3])


def _without_zeros(part: str) -> str:
    rest = part.lstrip("0")
    return rest if rest[:1].isdigit() else f"0{rest}"


def _part(index: int, version: Typed) -> int:
    return int(expect("semver", version)["numbers"][index])


OVERLOADS = [
    *(Overload("semver", parameters, TYPED, _parse) for parameters in ([STRING], [STRING, BOOL])),
    *(Overload("isSemver", parameters, BOOL, accepts(_parse)) for parameters in ([STRING], [STRING, BOOL])),
    *(Overload(name, [TYPED], INT, partial(_part, index)) for index, name in enumerate((".major", ".minor", ".patch"))),
]
