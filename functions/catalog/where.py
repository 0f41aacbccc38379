"""The function that tests a unit with a where expression."""

from typing import Annotated

from functions.api import ValidationResult, verdict
from functions.catalog.common import ResourceType, builtin
from functions.engine.parameters import Param
from functions.languages.where.content import content_condition
from functions.model.draft import Condition, Unit

Where = Annotated[
    Condition, Param("A where expression on the content", example="spec.replicas > 1", parse=content_condition)
]


@builtin()
def where_filter(unit: Unit, resource_type: ResourceType, where_expression: Where) -> ValidationResult:
    """Pass if some resource of the type matches the expression."""
    return verdict(any(where_expression(resource, unit.toolchain) for resource in unit.of_type(resource_type)))
