"""The tree of a compiled CEL expression, whose parts can be run alone.

The binding shows the tree only as a serialized cel.expr.CheckedExpr. The numbers here are those of its fields.
"""

from collections import defaultdict
from typing import Literal, NamedTuple

Fields = defaultdict[int, list[bytes]]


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

    def serialize(self) -> bytes:
        """In the form that `Env.deserialize` takes."""
        return _bytes_field(1, b"type.googleapis.com/cel.expr.ParsedExpr") + _bytes_field(2, _bytes_field(2, self.wire))


def read_tree(serialized: bytes) -> Node:
    return _node(_fields(_fields(serialized)[2][0])[4][0])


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
    """The strings and messages in a message. Outside constants, the tree's only other fields are varints."""
    found: Fields = defaultdict(list)
    position = 0
    while position < len(wire):
        tag, position = _read_varint(wire, position)
        length, position = _read_varint(wire, position)
        if tag & 7 == 2:
            found[tag >> 3].append(wire[position : position + length])
            position += length
    return found


def _read_varint(wire: bytes, start: int) -> tuple[int, int]:
    end = next(index for index in range(start, len(wire)) if wire[index] < 128) + 1
    return sum((byte & 127) << 7 * index for index, byte in enumerate(wire[start:end])), end


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _varint(value >> 7)


def _bytes_field(number: int, body: bytes) -> bytes:
    return _varint(number << 3 | 2) + _varint(len(body)) + body
