"""The plain trees that every format is read into: maps with string keys, lists and JSON's scalars."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, TypeAlias

import msgspec

Value: TypeAlias = Any
Place: TypeAlias = tuple[str | int, ...]  # map keys and list indexes, from the root down
Fault: TypeAlias = tuple[Place, str]  # where something is wrong, and why
Scalar: TypeAlias = str | int | bool

PLACEHOLDER = "confighubplaceholder"
INT_PLACEHOLDER = 999_999_999
SENSITIVE = "(sensitive)"  # stands in plans and LiveState for each value that may not be shown
METADATA = "configHub"  # the key under which an application's file names itself

_TYPE_NAMES = {str: "string", bool: "bool", int: "int", float: "float", type(None): "null"}
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
_encode_quickly = msgspec.json.Encoder().encode
_EXPONENT = re.compile(r"e-?[0-9]++(?![^,\]}])")


class SourcedMap(dict[str, Value]):
    """A map that remembers the YAML it was read from, so that it arrives with its comments and spelling."""

    def __init__(self, data: dict[str, Value], source: str) -> None:
        super().__init__(data)
        self.source = source


def same(a: Value, b: Value) -> bool:
    """Equality that tells true from 1 and 1 from 1.0."""
    if a is b:
        return True
    if a != b:
        return False
    if isinstance(a, dict):
        return written_alike(a, b) or all(same(item, b[key]) for key, item in a.items())
    if isinstance(a, list):
        return written_alike(a, b) or all(map(same, a, b))
    return type(a) is type(b)


def written_alike(a: Value, b: Value) -> bool:
    """For values that are equal: whether their types and the order of their keys are too. In doubt, False."""
    with suppress(TypeError, ValueError):  # such as half of a surrogate pair
        return msgspec.json.encode(a) == msgspec.json.encode(b)
    return False


def from_json(text: str | bytes) -> Value:
    try:
        return msgspec.json.decode(text)
    except msgspec.DecodeError:
        return json.loads(text)  # It is slower, but takes NaN, infinities and halves of surrogate pairs.


def compact_json(value: Value) -> str:
    """ASCII, spelled exactly as the standard library does, which searches rely on. Mostly msgspec writes it."""
    try:
        quick = _encode_quickly(value).decode()
    except (TypeError, ValueError):  # such as half of a surrogate pair
        return _encode(value)
    # The two differ in escapes, very large or small floats, and NaN.
    if not quick.isascii() or "\x7f" in quick or "0.0000" in quick or _EXPONENT.search(quick):
        return _encode(value)
    return _encode(value) if "null" in quick and msgspec.json.decode(quick) != value else quick


def canonical(value: Value) -> str:
    """Compact JSON with sorted keys: equal exactly when the values are the same."""
    return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False)


def type_name(value: Value) -> str:
    return _TYPE_NAMES.get(type(value)) or ("list" if isinstance(value, list) else "map")


def as_text(value: Value) -> str:
    return value if isinstance(value, str) else canonical(value)


def lookup(value: Value, place: Place) -> Value:
    """The value at a place, or None where there is none."""
    for key in place:
        if isinstance(value, dict):
            value = value.get(key)
        elif isinstance(value, list) and isinstance(key, int) and key < len(value):
            value = value[key]
        else:
            return None
    return value


def with_value(tree: Value, place: Place, value: Value) -> Value:
    """A tree that has another value at a place that exists, and shares all else."""
    if not place:
        return value
    root = parent = tree.copy()
    for key in place[:-1]:
        parent[key] = parent[key].copy()
        parent = parent[key]
    parent[place[-1]] = value
    return root


def leaves(value: Value, place: Place = ()) -> Iterator[tuple[Place, Value]]:
    """Every scalar with its place, in document order."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from leaves(item, (*place, key))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from leaves(item, (*place, index))
    else:
        yield place, value


def is_placeholder(value: Value) -> bool:
    return PLACEHOLDER in value if isinstance(value, str) else type(value) is int and value == INT_PLACEHOLDER
