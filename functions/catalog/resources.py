"""Functions on whole resources."""

from collections.abc import Callable
from typing import Annotated, Literal

from functions.api import ResourceWithBody
from functions.config import Resource
from functions.draft import Unit
from functions.function import function
from functions.parameters import Param
from functions.values import canonical

_BODIES: dict[str, Callable[[Resource], str]] = {
    "yaml": Resource.yaml,
    "native": Resource.source,
    "json": lambda resource: canonical(resource.data),
}


@function()
def get_resources(
    unit: Unit,
    body: Annotated[
        Literal["yaml", "none", "json", "native"], Param("The form of each text; native is the unit's own format")
    ] = "yaml",
) -> list[ResourceWithBody]:
    """List every resource, in order, with its text."""
    if body == "none":
        return [{**resource.info()} for resource in unit.resources]  # type: ignore[typeddict-item]
    return [{**resource.info(), "ResourceBody": _BODIES[body](resource)} for resource in unit.resources]
