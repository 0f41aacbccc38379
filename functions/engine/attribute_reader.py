"""Reading one attribute or path out of projections."""

from collections.abc import Iterator
from typing import NamedTuple

from functions.errors import EngineError
from functions.languages.where.operands import operand, part_of
from functions.languages.where.syntax import Term
from functions.limits import check_expression
from functions.model.projection import ProjectedResource, read_projection
from functions.model.registry import ANY_TYPE
from functions.model.toolchain import Toolchain
from functions.mutations.keyed import list_key, selector
from functions.paths import format_key
from functions.toolchains.table import get_toolchain
from functions.values import Place, Value, as_text, lookup


class FoundValue(NamedTuple):
    resource_type: str
    resource_name: str  # without its scope, which usually differs between environments
    path: str  # with selectors such as ?name=web where a list has a key
    element: str  # the key of the innermost such element, or else empty
    value: Value


class AttributeReader:
    """Reads a path or attribute, written as the left side of a where term. A malformed one raises EngineError."""

    def __init__(self, expression: str, resource_type: str = "") -> None:
        check_expression(expression)
        self.values = operand(Term(expression, "=", ("",), is_length=False, column=1))
        self.resource_type = "" if resource_type == ANY_TYPE else resource_type

    def read(self, toolchain_name: str, projection: str) -> list[FoundValue]:
        """Sorted by place, so that the order in the text makes no difference."""
        toolchain = get_toolchain(toolchain_name)
        resources = (each for each in read_projection(projection) if self.resource_type in ("", each.type))
        found_values = (found for resource in resources for found in self._in_resource(resource, toolchain))
        return sorted(found_values, key=lambda found: found[:3])

    def _in_resource(self, resource: ProjectedResource, toolchain: Toolchain) -> Iterator[FoundValue]:
        keys: dict[int, str | None] = {}
        for found in self.values(resource, toolchain):
            if found.value is None:
                continue
            try:
                value = part_of(found) if found.part else found.value
            except EngineError:
                continue  # The value here has no such part.
            path, element = _keyed_path(resource.data, found.place, keys)
            yield FoundValue(
                resource.type, resource.short_name, path + (found.part and f"#{found.part}"), element, value
            )


def _keyed_path(node: Value, place: Place, keys: dict[int, str | None]) -> tuple[str, str]:
    """`keys` remembers each list's key field, which takes a pass over the list to find."""
    segments, element = [], ""
    for parent, step in zip(("", *place), place, strict=False):
        if isinstance(node, list) and id(node) not in keys:
            keys[id(node)] = list_key(parent, node)
        field, node = keys.get(id(node)), lookup(node, (step,))  # a place may lead on into YAML in a string
        if field:
            element = as_text(node[field])
        segments.append(selector(field, element) if field else format_key(str(step)))
    return ".".join(segments), element
