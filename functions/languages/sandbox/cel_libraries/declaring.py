"""Declare Python functions to CEL, and carry values of the types that CEL itself lacks."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

from cel_expr_python import cel

from functions.errors import EngineError

BOOL, DOUBLE, DYN, INT, STRING = cel.Type.BOOL, cel.Type.DOUBLE, cel.Type.DYN, cel.Type.INT, cel.Type.STRING
LIST, MAP = cel.Type.List(DYN), cel.Type.Map(DYN, DYN)
OPTIONAL = cel.Type.AbstractType("optional_type", [DYN])

# The binding cannot define types, so a quantity, say, is a map that names its type. The name is in bytes, which no
# resource holds and no result can carry out.
Typed = dict[str, Any]
TYPED = MAP


class Overload(NamedTuple):
    name: str  # a method's starts with a dot, and its first parameter is the receiver
    parameters: list[cel.Type]
    gives: cel.Type
    run: Callable[..., Any] | None


def extension(name: str, overloads: list[Overload]) -> cel.CelExtension:
    by_name = defaultdict(list)
    for number, each in enumerate(overloads):
        body: dict[str, Any] = {"impl": each.run} if each.run else {}
        declared = cel.Overload(f"{name}_{number}", each.gives, each.parameters, each.name.startswith("."), **body)
        by_name[each.name.removeprefix(".")].append(declared)
    return cel.CelExtension(name, [cel.FunctionDecl(function, own) for function, own in by_name.items()])


def typed(type_name: str, **fields: Any) -> Typed:
    """CEL compares the fields to decide `==`, so they must be in a canonical form."""
    return {"@type": bytearray(type_name, "ascii"), **fields}


def is_a(type_name: str, value: Typed) -> bool:
    return bool(value.get("@type") == type_name.encode())


def expect(type_name: str, value: Typed) -> Typed:
    if not is_a(type_name, value):
        raise EngineError(f"no matching overload: expected a value made by {type_name}()")
    return value


def accepts(parse: Callable[..., object]) -> Callable[..., bool]:
    """The function that tells whether `parse` would succeed."""

    def test(*arguments: object) -> bool:
        try:
            parse(*arguments)
        except EngineError:
            return False
        return True

    return test
