"""Functions on placeholders: values that someone must still supply."""

from functions.api import AttributeValue, ValidationResult, verdict
from functions.catalog.common import builtin
from functions.model.attributes import Attribute
from functions.model.draft import Unit
from functions.values import is_placeholder, leaves


@builtin()
def get_placeholders(unit: Unit) -> list[AttributeValue]:
    """List every string that contains confighubplaceholder, and every integer 999999999."""
    return [
        Attribute(resource, place).report()
        for resource in unit.resources
        for place, value in leaves(resource.data)
        if is_placeholder(value)
    ]


@builtin(also=["vet-placeholders"])
def no_placeholders(unit: Unit) -> ValidationResult:
    """Pass if no placeholder is left."""
    found = get_placeholders(unit)
    return verdict(not found, failed=found)
