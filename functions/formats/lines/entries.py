"""Key-value lines as a tree, and a tree as key-value lines."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from functions.errors import EngineError
from functions.paths import format_path
from functions.untyped import OWN_VALUE, typed
from functions.values import Value, as_text

Keys: TypeAlias = tuple[str, ...]


@dataclass(slots=True)
class Entry:
    """One key with its value, or a section's header. Only a comment can stand between `value_end` and `end`."""

    keys: Keys
    text: str
    start: int  # of the first line
    key_start: int
    key_end: int
    value_start: int  # quotes are part of the value
    value_end: int
    end: int  # of the last line, before its break


class Pair(NamedTuple):
    keys: Keys
    text: str | None  # None for a section


@dataclass(slots=True)
class FlatTree:
    """A tree as the texts of its scalars and the places of its maps, with whether each is empty."""

    texts: dict[Keys, str] = field(default_factory=dict)
    maps: dict[Keys, bool] = field(default_factory=dict)


def split_key(key: str) -> Keys:
    """A key such as `.level` or `a..b` stays whole, because an empty segment stands for a map's own value."""
    keys = key.split(".")
    return tuple(keys) if all(keys) else (key,)


class TreeBuilder:
    def __init__(self, pairs: Iterable[Pair] = (), *, decimals: bool) -> None:
        self.root: dict[str, Value] = {}
        self.nodes, self._decimals = 1, decimals
        for pair in pairs:
            self.add(*pair)

    def add(self, keys: Keys, text: str | None) -> None:
        """Without a text, make the map at these keys."""
        parent = self.root
        for key in keys if text is None else keys[:-1]:
            child = parent.get(key)
            if not isinstance(child, dict):
                child = parent[key] = {} if child is None else {OWN_VALUE: child}
                self.nodes += 1
            parent = child
        if text is not None:
            key = keys[-1]
            if isinstance(parent.get(key), dict):
                parent, key = parent[key], OWN_VALUE
            parent[key] = typed(text, decimals=self._decimals)
            self.nodes += 1


def flatten(root: Value, format_name: str) -> FlatTree:
    if not isinstance(root, dict):
        raise EngineError(f"{format_name} holds keys with values, so the whole file must be a map")
    flat = FlatTree()

    def visit(keys: Keys, value: Value) -> None:
        if isinstance(value, list):
            raise EngineError(f"{format_path(keys)}: {format_name} has no lists; write the items as one string")
        if isinstance(value, dict):
            flat.maps[keys] = not value
            for key, item in value.items():
                visit(keys if keys and key == OWN_VALUE else (*keys, key), item)
        else:
            flat.texts[keys] = "" if value is None else as_text(value)

    visit((), root)
    return flat
