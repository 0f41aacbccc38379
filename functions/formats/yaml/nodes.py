"""Where the parts of a YAML document are in its text."""

from dataclasses import dataclass
from typing import TypeAlias

from functions.formats.splices import Span
from functions.values import Value

MERGE_KEY = "<<"


class Branch:
    """A map or a list in the text. A map's `items` alternate between keys and values."""

    __slots__ = ("end", "flow", "items", "keys", "merges", "positions", "start", "value")

    def __init__(self, start: int, flow: bool, keys: list[str] | None) -> None:
        self.start = self.end = start  # `end` is exact only for flow style
        self.flow = flow
        self.items: list[Node] = []
        self.keys = keys
        self.value: Value = None
        self.merges: dict[int, Value] | None = None  # what each `<<` entry brings, by its position
        self.positions: dict[str, int] | None = None

    def position(self, key: str) -> int | None:
        """Which entry of a map holds the key. Of repeated keys the last one counts."""
        if self.positions is None:
            merges = self.merges or ()
            self.positions = {name: index for index, name in enumerate(self.keys or ()) if index not in merges}
        return self.positions.get(key)


@dataclass(slots=True)
class Alias:
    start: int
    end: int
    target: "Node"


Node: TypeAlias = Branch | Alias | Span  # a scalar is only its span, with its anchor and tag


@dataclass(slots=True)
class ParsedDocument:
    """One YAML document."""

    start: int
    node: Node
    value: Value
    has_aliases: bool
    events: int


def span_of(node: Node) -> Span:
    return node if isinstance(node, tuple) else (node.start, node.end)
