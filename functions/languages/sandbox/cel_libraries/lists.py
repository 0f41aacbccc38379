"""Kubernetes' functions on lists, and the step with which transformMap ends."""

import operator
from datetime import datetime, timedelta
from functools import reduce
from itertools import pairwise
from types import SimpleNamespace
from typing import Any

from cel_expr_python import cel

from functions.errors import EngineError
from functions.languages.sandbox.cel_libraries.declaring import BOOL, DYN, INT, LIST, MAP, OPTIONAL, Overload

JOIN_MAPS, REFUSE_OPTIONAL = "@joinMaps", "@refuseOptional"
_ORDERED = ({int, float}, {bool}, {str}, {bytes, bytearray}, {timedelta}, {datetime})
_SUMMED = ({int}, {float}, {timedelta})


def _ordered(items: list[Any]) -> list[Any]:
    if not any({*map(type, items)} <= types for types in _ORDERED):
        raise EngineError("no matching overload: the list's items cannot be compared with each other")
    return items


def _extreme(choose: Any, items: list[Any]) -> Any:
    if not items:
        raise EngineError(f"{choose.__name__} called on empty list")
    return _for_cel(choose(_ordered(items)))


def _sum(items: list[Any]) -> Any:
    if not any({*map(type, items)} <= types for types in _SUMMED):
        raise EngineError("no matching overload: sum needs only integers, only doubles or only durations")
    total = reduce(operator.add, items) if items else 0
    if isinstance(total, int) and not -(2**63) <= total < 2**63:
        raise EngineError("integer overflow")
    return _for_cel(total)


def _positions(items: list[Any], wanted: Any) -> list[int]:
    return [index for index, item in enumerate(items) if _equal(item, wanted)] or [-1]


def _equal(left: Any, right: Any) -> bool:
    """As Python's ==, except that true is not 1."""
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(_equal, left, right))
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(_equal(item, right[key]) for key, item in left.items())
    return bool(left == right) and isinstance(left, bool) == isinstance(right, bool)


def _join(maps: list[Any]) -> Any:
    if not all(isinstance(each, dict) for each in maps):
        raise EngineError("no matching overload: transformMapEntry needs a map for each item")
    joined = {key: value for each in maps for key, value in each.items()}
    if len(joined) < sum(map(len, maps)):
        raise EngineError("insert failed: a key already exists")
    return _for_cel(joined)


def _refuse_optional() -> bool:
    raise EngineError(
        "transformMap, transformMapEntry, isSorted, sum, min, max, indexOf and lastIndexOf cannot take an optional; "
        "give it a default with orValue(), or leave out the empty ones with unwrapOpt() or {?key: value}"
    )


def _for_cel(value: Any) -> Any:
    """Where no type is declared, the binding knows a time only by the name of its protobuf message."""
    if isinstance(value, dict):
        return {key: _for_cel(item) for key, item in value.items()}
    if isinstance(value, list):
        return [*map(_for_cel, value)]
    if isinstance(value, datetime):
        return _Timestamp.combine(value.date(), value.timetz())
    return _Duration(value.days, value.seconds, value.microseconds) if isinstance(value, timedelta) else value


class _Timestamp(datetime):
    DESCRIPTOR = SimpleNamespace(full_name="google.protobuf.Timestamp")


class _Duration(timedelta):
    DESCRIPTOR = SimpleNamespace(full_name="google.protobuf.Duration")


OVERLOADS = [
    Overload(".isSorted", [LIST], BOOL, lambda items: not any(a > b for a, b in pairwise(_ordered(items)))),
    Overload(".sum", [LIST], DYN, _sum),
    Overload(".min", [LIST], DYN, lambda items: _extreme(min, items)),
    Overload(".max", [LIST], DYN, lambda items: _extreme(max, items)),
    Overload(".indexOf", [LIST, DYN], INT, lambda items, wanted: _positions(items, wanted)[0]),
    Overload(".lastIndexOf", [LIST, DYN], INT, lambda items, wanted: _positions(items, wanted)[-1]),
]

# The interpreter has these, but the compiler has to be told so.
DECLARED = [Overload(name, [cel.Type.List(OPTIONAL)], LIST, None) for name in ("optional.unwrap", ".unwrapOpt")]

# Only a rewritten expression calls these.
STEPS = [Overload(JOIN_MAPS, [LIST], MAP, _join), Overload(REFUSE_OPTIONAL, [], BOOL, _refuse_optional)]
