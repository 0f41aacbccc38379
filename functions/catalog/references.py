"""Functions on references between resources, and on what units need from each other."""

from typing import Annotated

from functions.api import AttributeValue
from functions.catalog.common import builtin
from functions.engine.parameters import Param
from functions.linking.needs import needs, provided
from functions.model.attributes import in_group, read_group, write_group
from functions.model.draft import Unit
from functions.model.registry import NEEDED_GROUP, reference_group

ReferredType = Annotated[
    str, Param("The type of resource that is referred to, in any API version", example="v1/ConfigMap")
]


def _group(unit: Unit, resource_type: str) -> str:
    return reference_group(unit.toolchain.registry.known_type(resource_type))


@builtin()
def get_needed(unit: Unit) -> list[AttributeValue]:
    """List the placeholders that another unit could fill, each with the functions that would set it."""
    return [need.report() for need in needs(unit)]


@builtin()
def get_provided(unit: Unit) -> list[AttributeValue]:
    """List the names that other units can refer to, those of live resources included."""
    return [offer.report() for offer in provided(unit)]


@builtin()
def get_references(unit: Unit) -> list[AttributeValue]:
    """List every field that names another resource, placeholder or not."""
    return [
        found.report()
        for found in in_group(unit, NEEDED_GROUP)
        if found.entry and found.entry.attribute == "resource-name" and found.suitable_setters()
    ]


@builtin()
def get_references_of_type(unit: Unit, resource_type: ReferredType) -> list[AttributeValue]:
    """List every field that names a resource of one type."""
    return read_group(unit, _group(unit, resource_type))


@builtin()
def set_references_of_type(
    unit: Unit,
    resource_type: ReferredType,
    resource_name: Annotated[str, Param("The name to refer to", example="settings")],
) -> None:
    """Overwrite every existing reference to one type of resource. One beside another kind stays as it is."""
    write_group(unit, _group(unit, resource_type), value=resource_name)
