"""Functions on the settings that the registry knows."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import Annotated, NamedTuple, TypeVar

from functions.api import AttributeValue
from functions.catalog.common import builtin
from functions.engine.parameters import Param
from functions.errors import EngineError
from functions.formats.json_input import field, load_records
from functions.model.attributes import Attribute, at_path, in_group, read_group
from functions.model.draft import DraftResource, Unit
from functions.model.registry import ANY_TYPE, DETAIL_GROUP, GENERAL_GROUP
from functions.paths import Path, format_path, parse_path
from functions.toolchains.kubernetes.images import IMAGE_GROUP
from functions.values import Scalar, Value, same, type_name

Item = TypeVar("Item")


@builtin()
def get_attributes(unit: Unit) -> list[AttributeValue]:
    """Read the common settings, such as names, images and replicas, each with the functions that read and write it."""
    return read_group(unit, GENERAL_GROUP)


@builtin()
def get_details(unit: Unit) -> list[AttributeValue]:
    """Read a short summary for display: replicas, images, ports, routes and permissions."""
    return read_group(unit, DETAIL_GROUP)


@builtin()
def get_attribute(
    unit: Unit, attribute_name: Annotated[str, Param("A group of the path registry", example="container-image")]
) -> list[AttributeValue]:
    """Read every value of one group of the path registry."""
    groups = unit.toolchain.registry.groups
    if attribute_name not in groups:
        known = ", ".join(sorted(groups))
        raise EngineError(f"unknown attribute {attribute_name[:100]!r}; {unit.toolchain.name} has {known}")
    return read_group(unit, attribute_name)


class _Wanted(NamedTuple):
    resource_type: str
    resource_name: str
    path: Path


def _wanted(item: dict[str, Value]) -> _Wanted:
    if not (path := field(item, "Path", str)):
        raise EngineError("Path is required")
    return _Wanted(field(item, "ResourceType", str) or ANY_TYPE, field(item, "ResourceName", str), parse_path(path))


def _each(read: Callable[[dict[str, Value]], Item], text: str) -> list[Item]:
    items = []
    for position, item in enumerate(load_records(text)):
        try:
            items.append(read(item))
        except EngineError as error:
            raise EngineError(f"item {position}: {error}") from None
    return items


@builtin()
def get_paths(
    unit: Unit,
    paths: Annotated[
        list[_Wanted],
        Param(
            "Places as the getters report them; a ResourceType or a ResourceName limits an item to those resources",
            example='[{"ResourceType": "apps/v1/Deployment", "Path": "spec.replicas"}]',
            data_type="AttributeInfoList",
            parse=partial(_each, _wanted),
        ),
    ],
) -> list[AttributeValue]:
    """Read the present values at a list of places, each once. A place that does not exist gives nothing."""
    found = {
        (attribute.resource, attribute.place, attribute.part): attribute
        for resource_type, name, path in paths
        for attribute in at_path(unit, (each for each in unit.of_type(resource_type) if name in ("", each.name)), path)
    }
    return [attribute.report() for attribute in found.values()]


class _Assignment(NamedTuple):
    resource_type: str
    resource_name: str
    path: Path
    value: Scalar
    attribute: str


def _assignment(item: dict[str, Value]) -> _Assignment:
    for name in ("ResourceType", "Path"):
        if not field(item, name, str):
            raise EngineError(f"{name} is required")
    data_type = field(item, "DataType", str)
    value: Value = item.get("Value")
    if data_type not in ("string", "int", "bool"):
        raise EngineError("DataType must be string, int or bool")
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if type_name(value) != data_type:
        raise EngineError(f"Value is of type {type_name(value)}, but DataType is {data_type}")
    if data_type == "int" and not -(2**63) <= value < 2**63:
        raise EngineError("Value does not fit in 64 bits")
    name, attribute = field(item, "ResourceName", str), field(item, "AttributeName", str)
    return _Assignment(item["ResourceType"], name, parse_path(item["Path"]), value, attribute)


@builtin()
def set_attributes(
    unit: Unit,
    attribute_list: Annotated[
        list[_Assignment],
        Param(
            "Values as the getters report them; a ResourceName limits an item to that resource",
            example='[{"ResourceType": "apps/v1/Deployment", "Path": "spec.replicas", "DataType": "int", "Value": 3}]',
            data_type="AttributeValueList",
            parse=partial(_each, _assignment),
        ),
    ],
) -> None:
    """Write a list of values, each at its own path. Nothing is created."""
    selected: defaultdict[tuple[str, str], list[DraftResource]] = defaultdict(list)
    for resource in unit.resources:
        for key in {(kind, name) for kind in (resource.type, ANY_TYPE) for name in (resource.name, "")}:
            selected[key].append(resource)
    viewed = {
        (found.resource, format_path(found.place, found.part)): found
        for found in in_group(unit, GENERAL_GROUP)
        if found.view
    }
    for resource_type, resource_name, path, value, name in attribute_list:
        for attribute in _targets(unit, selected[resource_type, resource_name], path, name, viewed):
            # An HCL reference is reported as text, and must not turn into a string when it is handed back.
            if not (attribute.is_text and not path.part and same(attribute.report()["Value"], value)):
                attribute.write(value)


def _targets(
    unit: Unit,
    resources: list[DraftResource],
    path: Path,
    name: str,
    viewed: dict[tuple[DraftResource, str], Attribute],
) -> Iterator[Attribute]:
    """An image that a getter put together from several fields goes back into those fields."""
    for resource in resources:
        found = viewed.get((resource, path.text))
        if found and (name == IMAGE_GROUP or not isinstance(resource.get(found.place), str)):
            yield found
        else:
            yield from at_path(unit, [resource], path)
