"""Where expressions on the content of resources."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from operator import attrgetter
from typing import TypeAlias

from functions.config import Resource
from functions.errors import EngineError
from functions.kubernetes.quantity import parse_quantity
from functions.kubernetes.types import TOOLCHAIN as KUBERNETES
from functions.matching import find
from functions.paths import Path, format_path, parse_path
from functions.toolchain import Toolchain
from functions.untyped import OWN_VALUE, read_as
from functions.values import Place, Value, as_text, type_name
from functions.where.operators import COMPARISONS, value_test
from functions.where.syntax import HAS, MEMBERSHIP, AllOf, Expression, Term, parse_where

Condition: TypeAlias = Callable[[Resource, Toolchain], bool]

IDENTITY_FIELDS = {
    "ConfigHub.ResourceType": attrgetter("type"),
    "ConfigHub.ResourceName": attrgetter("name"),
    "ConfigHub.ResourceNameWithoutScope": attrgetter("short_name"),
    "ConfigHub.ResourceCategory": attrgetter("category"),
}
_QUANTITY_PARENTS = (("resources", "requests"), ("resources", "limits"))


@lru_cache(maxsize=256)
def content_condition(text: str) -> Condition:
    """Compile an expression. The condition raises EngineError for a value that it cannot compare."""
    return _compile(parse_where(text))


def _compile(expression: Expression) -> Condition:
    if isinstance(expression, Term):
        return _ContentTerm(expression)
    parts = [*map(_compile, expression.parts)]
    combine = all if isinstance(expression, AllOf) else any
    return lambda resource, toolchain: combine(part(resource, toolchain) for part in parts)


class _ContentTerm:
    def __init__(self, term: Term) -> None:
        if term.operator == HAS:
            raise term.error("? is for the fields of records; for content, use LEN or a split path with .|")
        try:
            path = parse_path(term.path)
        except EngineError as error:
            raise term.error(str(error)) from None
        segments = path.segments
        split = next((index for index, segment in enumerate(segments) if segment.guarded), len(segments))
        if any(segment.kind != "key" for segment in segments[split:]):
            raise term.error("only keys and indexes may follow .|")
        if any(segment.kind == "append" for segment in segments):
            raise term.error("the path segment - only adds elements")
        self.term, self.test, self.part = term, value_test(term), path.part
        self.nodes, self.inside = Path(segments[:split]), Path(segments[split:])
        self.identity = IDENTITY_FIELDS.get(term.path)
        self.data_type = type_name(term.literal)

    def __call__(self, resource: Resource, toolchain: Toolchain) -> bool:
        holds = False
        # Every value is compared, so that a value of the wrong type is an error wherever it stands.
        for place, value in self._values(resource):
            try:
                holds |= self.term.operator == "!=" if value is None else self._holds(resource, toolchain, place, value)
            except EngineError as error:
                raise EngineError(f"{resource}: {format_path(place, self.part) or self.term.path}: {error}") from None
        return holds

    def _values(self, resource: Resource) -> Iterator[tuple[Place, Value]]:
        """The value is None where the right side of a split path is absent."""
        if self.identity:
            yield (), self.identity(resource)
            return
        for place, node, _ in find(resource.data, self.nodes):
            inner = find(node, self.inside)
            yield (place + inner[0].place, inner[0].value) if inner else (place, None)

    def _holds(self, resource: Resource, toolchain: Toolchain, place: Place, value: Value) -> bool:
        term = self.term
        if term.is_length:
            if not isinstance(value, dict | list):
                raise EngineError(f"LEN needs a list or a map, and the value is of type {type_name(value)}")
            return self.test(len(value))
        if self.part:
            value = self._part_of(resource, toolchain, place, value)
        if toolchain.untyped:
            value = value.get(OWN_VALUE, value) if isinstance(value, dict) else value
            value = value if term.operator in MEMBERSHIP else read_as(value, self.data_type)
        if term.operator in MEMBERSHIP:
            return self.test(value)
        if place[-3:-1] in _QUANTITY_PARENTS and toolchain.name == KUBERNETES:
            if term.operator in COMPARISONS:
                return COMPARISONS[term.operator](parse_quantity(as_text(value)), parse_quantity(as_text(term.literal)))
            value = as_text(value)
        found = type_name(value)
        if found != self.data_type and (found, self.data_type) != ("float", "int"):
            raise EngineError(f"the value is of type {found}, and is compared with one of type {self.data_type}")
        return self.test(value)

    def _part_of(self, resource: Resource, toolchain: Toolchain, place: Place, value: Value) -> str:
        entry = toolchain.registry.describe(resource, place, self.part)
        if not (entry and entry.accessor and isinstance(value, str)):
            raise EngineError(f"no accessor is registered for #{self.part} here")
        found = entry.accessor.match(value)
        return (found[self.part] or "") if found else ""
