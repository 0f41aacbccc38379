"""The function that tests a unit with a where expression."""

from typing import Annotated

from functions.api import ValidationResult, verdict
from functions.catalog.common import ResourceType
from functions.draft import Unit
from functions.function import function
from functions.parameters import Param
from functions.where.content import Condition, content_condition

Where = Annotated[
    Condition, Param("A where expression on the content", example="spec.replicas > 1", parse=content_condition)
]


@function()
def where_filter(unit: Unit, resource_type: ResourceType, where_expression: Where) -> ValidationResult:
    """Pass if some resource of the type matches the expression."""
    return verdict(any(where_expression(resource, unit.toolchain) for resource in unit.of_type(resource_type)))
