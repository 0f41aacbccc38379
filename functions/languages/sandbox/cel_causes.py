"""Find the values in a resource that made a CEL check fail. This runs only inside the sandbox.

It descends from the whole expression into the operands, branches and list items that decided its outcome, by running
each alone, until it reaches a test of one value.
"""

from collections.abc import Iterator
from enum import Enum
from functools import lru_cache
from typing import Any, NamedTuple

from cel_expr_python import cel

from functions.languages.sandbox.cel_libraries.environment import interpreter
from functions.languages.sandbox.cel_syntax import CHOICE, Node
from functions.values import Place, lookup

_MOST_EVALUATIONS = 1000  # for one resource
_RESOURCE_VARIABLES = ("r", "object")
_GUARDS = ((), ("kind",), ("apiVersion",))  # these mostly say which resources a rule is for
_DECIDED_BY = {"_&&_": False, "_||_": True}
_LOOK_UPS = ("_[_]", "_[?_]", "_?._")
_UNWRAPPERS = ("orValue", "value", "dyn")


class _NoValue(Enum):
    FAULT = "the evaluation failed"
    UNKNOWN = "it was not run, or Python cannot hold its value"


class _Variable(NamedTuple):
    value: Any
    place: Place | None = None  # if it is a value of the resource
    sources: tuple[Place, ...] = ()  # otherwise, what it was computed from


_Scope = dict[str, _Variable]


def causes_of_failure(tree: Node, data: dict[str, Any]) -> list[Place]:
    """The places may be missing from the resource, if that is the fault."""
    scope = {name: _Variable(value, () if name in _RESOURCE_VARIABLES else None) for name, value in data.items()}
    return [place for place in dict.fromkeys(_Search(data["r"]).causes(tree, scope)) if place]


@lru_cache(maxsize=512)
def _program(serialized: bytes) -> cel.Expression:
    return interpreter().deserialize(serialized)


class _Search:
    def __init__(self, resource: Any) -> None:
        self._resource, self._evaluations_left = resource, _MOST_EVALUATIONS

    def causes(self, node: Node, scope: _Scope) -> list[Place]:
        """The places that gave a part of the expression its outcome."""
        if node.kind == "loop":
            return self._of_loop(node, scope)
        if node.kind == "map":
            entries = zip(node.parts[::2], node.parts[1::2], strict=False)
            return next((self.causes(part, scope) for key, part in entries if self._value(key, scope) == "passed"), [])
        if node.name == "!_":
            return self.causes(node.parts[0], scope)
        if node.name == CHOICE:
            branch = self._branch(node, scope)
            return (self.causes(branch, scope) if branch else []) or self.causes(node.parts[0], scope)
        if node.name in _DECIDED_BY:
            outcome = self._value(node, scope)
            found = [self.causes(part, scope) for part in node.parts if self._gives(outcome, part, scope)]
            if outcome is _DECIDED_BY[node.name]:
                return [place for places in found for place in places]
            # Mending any one operand would do. The earlier and shallower ones tend to be conditions for the last.
            return max(reversed(found), key=_depth, default=[])
        places = self._sources(node, scope)
        if len(places) > 1 and self._value(node, scope) is _NoValue.FAULT:
            places.sort(key=lambda place: lookup(self._resource, place) is not None)
        return sorted(places, key=_GUARDS.__contains__)[:1]

    def _of_loop(self, node: Node, scope: _Scope) -> list[Place]:
        items, _, step, result = node.parts
        if node.is_binding:
            return self.causes(result, self._bound(node, scope))
        sources = self._sources(items, scope)
        if step.name not in _DECIDED_BY:
            return sources[:1]
        outcome, test = self._value(node, scope), step.parts[1]
        if outcome is (not _DECIDED_BY[step.name]) and sources:
            return sources[:1]  # no item is at fault where `exists` finds none
        found = [place for inner in self._turns(node, scope, test, outcome) for place in self.causes(test, inner)]
        return found or sources[:1]

    def _turns(self, loop: Node, scope: _Scope, test: Node, outcome: Any) -> Iterator[_Scope]:
        """The scope of each turn of a loop in which the test has this outcome."""
        items, start = self._value(loop.parts[0], scope), self._place(loop.parts[0], scope)
        if not isinstance(items, list | dict):
            return
        # The items of a computed list, such as a filtered one, are recognized by their values.
        sources = self._sources(loop.parts[0], scope) if start is None else []
        unclaimed = [each for source in sources for each in _within(lookup(self._resource, source), source)]
        for key in sorted(items, key=str) if isinstance(items, dict) else range(len(items)):
            both = (key, items[key])
            values = both if len(loop.variables) == 2 else both[:1] if isinstance(items, dict) else both[1:]
            own = dict(zip(loop.variables, values, strict=True))
            if not self._gives(outcome, test, scope | {name: _Variable(value) for name, value in own.items()}):
                continue
            place = _claim(unclaimed, items[key]) if start is None else (*start, key)
            yield scope | {name: _Variable(value, place) for name, value in own.items()}

    def _bound(self, binding: Node, scope: _Scope) -> _Scope:
        first = binding.parts[1]
        variable = _Variable(self._value(first, scope), self._place(first, scope), (*self._sources(first, scope),))
        return scope | {binding.name: variable}

    def _sources(self, node: Node, scope: _Scope) -> list[Place]:
        """The places that a part of the expression reads, in the order in which it names them."""
        if (place := self._place(node, scope)) is not None:
            return [place]
        if node.kind == "variable":
            return [*scope[node.name].sources] if node.name in scope else []
        if node.is_binding:
            return self._sources(node.parts[3], self._bound(node, scope))
        parts = node.parts[:1] if node.kind == "loop" else node.parts
        if node.name == CHOICE and (branch := self._branch(node, scope)):
            return self._sources(branch, scope) or self._sources(node.parts[0], scope)
        return [place for part in parts for place in self._sources(part, scope)]

    def _place(self, node: Node, scope: _Scope) -> Place | None:
        """The place that a part of the expression stands for or asks after, if it is exactly one."""
        if node.kind == "variable":
            return scope[node.name].place if node.name in scope else None
        if node.kind == "field":
            start = self._place(node.parts[0], scope)
            return None if start is None else (*start, node.name)
        if node.kind != "call":
            return None
        if node.name in _UNWRAPPERS:
            return self._place(node.parts[0], scope)
        if node.name == CHOICE:
            branch = self._branch(node, scope)
            return self._place(branch, scope) if branch else None
        if node.name in (*_LOOK_UPS, "@in"):
            holder, key = reversed(node.parts) if node.name == "@in" else node.parts
            start = self._place(holder, scope)
            if start is None or (node.name == "@in" and isinstance(lookup(self._resource, start), list)):
                return None
            step = self._value(key, scope)
            return (*start, step) if isinstance(step, str) or (type(step) is int and step >= 0) else None
        return None

    def _branch(self, choice: Node, scope: _Scope) -> Node | None:
        condition = self._value(choice.parts[0], scope)
        return choice.parts[1 if condition else 2] if isinstance(condition, bool) else None

    def _gives(self, outcome: Any, node: Node, scope: _Scope) -> bool:
        return outcome is not _NoValue.UNKNOWN and self._value(node, scope) is outcome

    def _value(self, node: Node, scope: _Scope) -> Any:
        if not self._evaluations_left:
            return _NoValue.UNKNOWN
        self._evaluations_left -= 1
        data = {name: each.value for name, each in scope.items() if not isinstance(each.value, _NoValue)}
        try:
            result = _program(node.serialize()).eval(data=data)
            return _NoValue.FAULT if result.type() == cel.Type.ERROR else result.plain_value()
        except (RuntimeError, SystemError, TypeError, ValueError):
            return _NoValue.UNKNOWN


def _depth(places: list[Place]) -> int:
    return max((0 if place in _GUARDS else len(place) for place in places), default=-1)


def _within(value: Any, place: Place) -> Iterator[tuple[Place, Any]]:
    yield place, value
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _within(item, (*place, key))


def _claim(unclaimed: list[tuple[Place, Any]], wanted: Any) -> Place | None:
    index = next((index for index, (_, value) in enumerate(unclaimed) if value == wanted), None)
    return None if index is None else unclaimed.pop(index)[0]
