"""Edit a tree by copying only the containers on the way to each edit."""

from itertools import pairwise
from operator import is_

from functions.errors import EngineError
from functions.formats.changes import Swap
from functions.limits import LIMITS, check_result_size, too_deep, too_many_nodes
from functions.paths import format_key
from functions.values import Place, Value, lookup, same, type_name

_CONTAINERS = (dict, list)
_REWRITES = 2  # a function may write a place more than once; the exact limits apply to the text that results


class TreeEditor:
    """The original stays as it is and shares all untouched parts with `root`.

    That keeps an edit away from a value's other users, and lets a diff skip whatever is shared.
    """

    def __init__(self, root: Value) -> None:
        self.root = self._original = root
        self.origins: dict[int, list[int | None]] = {}  # see `functions.formats.changes.Origins`
        self._copies: dict[int, Value] = {}  # holding them keeps their ids from being used again
        self._nodes = self._characters = 0  # written so far
        self._set_at: set[Place] | None = set()  # None after any other edit

    def set(self, place: Place, value: Value) -> None:
        """Missing maps and lists on the way are created. An index one past the end appends."""
        value = self._detached(value, len(place))
        if self._set_at is not None:
            self._set_at.add(place)
        self._store(self._parent(place), place[-1], value)

    def insert(self, place: Place, value: Value) -> None:
        value, self._set_at = self._detached(value, len(place)), None
        parent, index = self._parent(place), int(place[-1])
        parent.insert(index, value)
        if id(parent) in self.origins:
            self.origins[id(parent)].insert(index, None)

    def delete(self, place: Place) -> None:
        self._set_at = None
        parent, key = self._parent(place), place[-1]
        del parent[key]
        if id(parent) in self.origins:
            del self.origins[id(parent)][int(key)]

    def swaps(self) -> list[Swap]:
        """The edits, if all that they did was to give scalars other values. Otherwise none."""
        swaps = []
        for place in self._set_at or ():
            old, new = lookup(self._original, place), lookup(self.root, place)
            if old is None or isinstance(old, _CONTAINERS) or isinstance(new, _CONTAINERS):
                return []
            if not same(old, new):
                swaps.append((place, new))
        return swaps

    def _store(self, parent: Value, key: str | int, value: Value) -> None:
        if isinstance(parent, list) and key == len(parent):
            parent.append(value)
            if id(parent) in self.origins:
                self.origins[id(parent)].append(None)
        else:
            parent[key] = value

    def _parent(self, place: Place) -> Value:
        """The container of a place, made safe to change."""
        self.root = container = self._owned(self.root, place[0], self._original)
        original = self._original
        for key, following in pairwise(place):
            if isinstance(key, str):
                child = container.get(key)
                original = original.get(key) if isinstance(original, dict) else None
            else:
                child, origins = lookup(container, (key,)), self.origins.get(id(container))
                origin = origins[key] if origins and key != len(origins) else key
                original = None if origin is None else lookup(original, (origin,))
            if (owned := self._owned(child, following, original)) is not child:
                self._store(container, key, owned)
            container = owned
        return container

    def _owned(self, value: Value, key: str | int, original: Value) -> Value:
        kind = list if isinstance(key, int) else dict
        if value is not None and not isinstance(value, kind):
            raise EngineError(f"cannot write {format_key(key)} inside a {type_name(value)}")
        if id(value) in self._copies:
            return value
        copy = kind(value or ())
        self._copies[id(copy)] = copy
        if kind is list and value is original:
            self.origins[id(copy)] = [*range(len(copy))]
        return copy

    def _count(self, value: Value, depth: int) -> None:
        """Refuse a result that is too big or too deep before any text is made for it."""
        self._nodes += 1
        if isinstance(value, str):
            self._characters += len(value)
        elif isinstance(value, dict):
            self._characters += sum(map(len, value))
        if depth > LIMITS.depth + 1:
            raise EngineError(too_deep())
        if self._nodes > _REWRITES * LIMITS.nodes:
            raise EngineError(too_many_nodes())
        check_result_size(self._characters // _REWRITES)

    def _detached(self, value: Value, depth: int) -> Value:
        """A value that later edits at its old place cannot reach, even if it was taken from this tree."""
        self._count(value, depth)
        if isinstance(value, dict):
            items = {key: self._detached(item, depth + 1) for key, item in value.items()}
            shared = id(value) not in self._copies and all(map(is_, items.values(), value.values()))
            return value if shared else items
        if isinstance(value, list):
            elements = [self._detached(item, depth + 1) for item in value]
            return value if id(value) not in self._copies and all(map(is_, elements, value)) else elements
        return value
