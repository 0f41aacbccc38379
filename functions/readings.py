"""Reading one attribute or path out of projections."""

from collections.abc import Iterator
from typing import NamedTuple

from functions.errors import EngineError
from functions.limits import check_expression
from functions.mutations.keyed import list_key, selector
from functions.paths import format_key
from functions.projection import ProjectedResource, read_projection
from functions.registry import ANY_TYPE
from functions.toolchain import Toolchain
from functions.toolchains import get_toolchain
from functions.values import Place, Value, as_text
from functions.where.operands import operand, part_of
from functions.where.syntax import Term


class Reading(NamedTuple):
    resource_type: str
    resource_name: str  # without its scope, which usually differs between environments
    path: str  # with selectors such as ?name=web where a list has a key
    element: str  # the key of the innermost such element, or else empty
    value: Value


class Reader:
    """For whatever can stand on the left of a where term on content. A malformed one raises EngineError."""

    def __init__(self, expression: str, resource_type: str = "") -> None:
        check_expression(expression)
        self.values = operand(Term(expression, "=", ("",), is_length=False, column=1))
        self.resource_type = "" if resource_type == ANY_TYPE else resource_type

    def read(self, toolchain_name: str, projection: str) -> list[Reading]:
        """Sorted by place, so that the order in the text makes no difference."""
        toolchain = get_toolchain(toolchain_name)
        resources = (each for each in read_projection(projection) if self.resource_type in ("", each.type))
        readings = (reading for resource in resources for reading in self._in_resource(resource, toolchain))
        return sorted(readings, key=lambda reading: reading[:3])

    def _in_resource(self, resource: ProjectedResource, toolchain: Toolchain) -> Iterator[Reading]:
        keys: dict[int, str | None] = {}
        for found in self.values(resource, toolchain):
            if found.value is None:
                continue
            try:
                value = part_of(resource, toolchain, found) if found.part else found.value
            except EngineError:
                continue  # The value here has no such part.
            path, element = _keyed_path(resource.data, found.place, keys)
            yield Reading(resource.type, resource.short_name, path + (found.part and f"#{found.part}"), element, value)


def _keyed_path(node: Value, place: Place, keys: dict[int, str | None]) -> tuple[str, str]:
    """`keys` remembers each list's key field, which takes a pass over the list to find."""
    segments, element = [], ""
    for parent, step in zip(("", *place), place, strict=False):
        if isinstance(node, list) and id(node) not in keys:
            keys[id(node)] = list_key(parent, node)
        field, node = keys.get(id(node)), node[step]
        if field:
            element = as_text(node[field])
        segments.append(selector(field, element) if field else format_key(str(step)))
    return ".".join(segments), element
