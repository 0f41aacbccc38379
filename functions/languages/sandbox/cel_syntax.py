"""The tree of a compiled CEL expression, whose parts can be run alone or replaced.

The binding shows the tree only as a serialized cel.expr.CheckedExpr. The numbers here are those of its fields.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

CHOICE = "_?_:_"  # the function behind `a ? b : c`
_BINDING_VARIABLES = ("#unused",)  # `cel.bind` is a loop over nothing

Fields = defaultdict[int, list[bytes]]
# The fields that lead from an expression to those directly within it, which None stands for.
_Way = dict[int, "_Way | None"]
_INNER: _Way = {
    5: {1: None},
    6: {1: None, 3: None},
    7: {1: None},
    8: {2: {3: None, 4: None}},
    9: dict.fromkeys((2, 4, 5, 6, 7)),
}


class Node(NamedTuple):
    """A call's receiver is its first part. A map's parts are key, value, key, value.

    A loop is what macros such as `all` and `cel.bind` expand to. Its parts are the range, the accumulator's first
    value, the step and the result, and its name is the accumulator's.
    """

    kind: Literal["constant", "variable", "field", "call", "list", "map", "loop"]
    wire: bytes
    name: str = ""
    parts: tuple["Node", ...] = ()
    variables: tuple[str, ...] = ()  # a loop's

    @property
    def is_binding(self) -> bool:
        return self.variables == _BINDING_VARIABLES

    def serialize(self) -> bytes:
        """In the form that `Env.deserialize` takes."""
        return _bytes_field(1, b"type.googleapis.com/cel.expr.ParsedExpr") + _bytes_field(2, _bytes_field(2, self.wire))


def read_tree(serialized: bytes) -> Node:
    return _node(_fields(_fields(serialized)[2][0])[4][0])


def rewrite(serialized: bytes, replace: Callable[[Node], Node]) -> bytes:
    """Put each part of the tree through `replace`, the inner ones first."""

    def follow(wire: bytes, way: _Way | None) -> bytes:
        if way is None:
            return replace(_node(follow(wire, _INNER))).wire
        return b"".join(
            _bytes_field(number, follow(body, way[number])) if number in way and body is not None else whole
            for number, body, whole in _each_field(wire)
        )

    return follow(serialized, {2: {4: None}})


def variable(name: str) -> Node:
    return _made(4, (1, name))


def text(value: str) -> Node:
    return _made(3, (6, value))


def call(function: str, *arguments: Node) -> Node:
    return _made(6, (2, function), *((3, each) for each in arguments))


def method(function: str, receiver: Node, *arguments: Node) -> Node:
    return _made(6, (1, receiver), (2, function), *((3, each) for each in arguments))


def list_of(*items: Node) -> Node:
    return _made(7, *((1, each) for each in items))


def map_of(key: Node, value: Node) -> Node:
    return _node(_bytes_field(8, _bytes_field(2, _bytes_field(3, key.wire) + _bytes_field(4, value.wire))))


def loop(name: str, variables: tuple[str, ...], *parts: Node, goes_on: bool = True) -> Node:
    condition = _node(_bytes_field(3, bytes([2 << 3, goes_on])))
    named = zip((1, 8), variables, strict=False)
    return _made(9, (3, name), (5, condition), *named, *zip((2, 4, 6, 7), parts, strict=True))


def binding(name: str, value: Node, result: Node) -> Node:
    return loop(name, _BINDING_VARIABLES, list_of(), value, variable(name), result, goes_on=False)


def _made(kind: int, *fields: tuple[int, Node | str]) -> Node:
    body = b"".join(_bytes_field(n, each.encode() if isinstance(each, str) else each.wire) for n, each in fields)
    return _node(_bytes_field(kind, body))


@lru_cache(maxsize=1024)  # `rewrite` asks for a part again with each one that holds it
def _node(wire: bytes) -> Node:
    [(number, [body])] = [each for each in _fields(wire).items() if each[1]]
    own = _fields(body) if number != 3 else _fields(b"")
    match number:
        case 4:
            return Node("variable", wire, own[1][0].decode())
        case 5:
            return Node("field", wire, own[2][0].decode(), _nodes(own[1]))
        case 6:
            return Node("call", wire, own[2][0].decode(), _nodes(own[1] + own[3]))
        case 7:
            return Node("list", wire, parts=_nodes(own[1]))
        case 8:
            return Node("map", wire, parts=_nodes([part for e in map(_fields, own[2]) for part in e[3] + e[4]]))
        case 9:
            variables = tuple(name.decode() for name in own[1] + own[8])
            return Node("loop", wire, own[3][0].decode(), _nodes(own[2] + own[4] + own[6] + own[7]), variables)
    return Node("constant", wire)


def _nodes(wires: list[bytes]) -> tuple[Node, ...]:
    return tuple(map(_node, wires))


def _fields(wire: bytes) -> Fields:
    """The strings and messages in a message."""
    found: Fields = defaultdict(list)
    for number, body, _ in _each_field(wire):
        if body is not None:
            found[number].append(body)
    return found


def _each_field(wire: bytes) -> Iterator[tuple[int, bytes | None, bytes]]:
    """Each field's number, body and whole text. Outside constants, those with no body are varints."""
    start = 0
    while start < len(wire):
        tag, position = _read_varint(wire, start)
        length, position = _read_varint(wire, position)
        end = position + length if tag & 7 == 2 else position
        yield tag >> 3, wire[position:end] if tag & 7 == 2 else None, wire[start:end]
        start = end


def _read_varint(wire: bytes, start: int) -> tuple[int, int]:
    end = next(index for index in range(start, len(wire)) if wire[index] < 128) + 1
    return sum((byte & 127) << 7 * index for index, byte in enumerate(wire[start:end])), end


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _varint(value >> 7)


def _bytes_field(number: int, body: bytes) -> bytes:
    return _varint(number << 3 | 2) + _varint(len(body)) + body
