"""The function that sets containers' CPU and memory."""

from fractions import Fraction
from typing import Annotated, Literal

from functions.catalog.common import ContainerName, builtin
from functions.engine.parameters import Param
from functions.errors import EngineError
from functions.model.draft import DraftResource, Unit
from functions.toolchains.kubernetes.pods import containers
from functions.toolchains.kubernetes.quantity import multiplied, parse_quantity
from functions.toolchains.kubernetes.types import TOOLCHAIN
from functions.values import Place, is_placeholder


def _optional_quantity(text: str) -> str:
    if text and parse_quantity(text) < 0:
        raise EngineError("must not be negative")
    return text


@builtin(TOOLCHAIN)
def set_container_resources(
    unit: Unit,
    container_name: ContainerName,
    operation: Annotated[
        Literal["all", "cap", "floor"], Param("all overwrites, cap keeps lower values, and floor keeps higher ones")
    ],
    cpu: Annotated[str, Param("The CPU request; empty leaves CPU alone", example="500m", parse=_optional_quantity)],
    memory: Annotated[
        str, Param("The memory request; empty leaves memory alone", example="256Mi", parse=_optional_quantity)
    ],
    limit_factor: Annotated[
        int, Param("Limits are the requests times this; 0 removes all limits", example="2", minimum=0, maximum=10)
    ],
) -> None:
    """Set a container's CPU and memory requests and limits. Missing values are always written."""
    requests = given_quantities(cpu, memory)
    wanted = {("requests", name): quantity for name, quantity in requests.items()}
    if limit_factor:
        wanted |= {("limits", name): multiplied(quantity, limit_factor) for name, quantity in requests.items()}
    for resource, container in containers(unit, container_name):
        resource.visited = True
        for keys, quantity in wanted.items():
            place, amount = (*container, "resources", *keys), parse_quantity(quantity)
            old = None if operation == "all" else amount_at(resource, place)
            if old is None or (old > amount if operation == "cap" else old < amount):
                resource.set(place, quantity)
        if not limit_factor:
            resource.delete((*container, "resources", "limits"))


def given_quantities(cpu: str, memory: str) -> dict[str, str]:
    if not (cpu or memory):
        raise EngineError("cpu and memory are both empty; give at least one")
    return {name: quantity for name, quantity in (("cpu", cpu), ("memory", memory)) if quantity}


def amount_at(resource: DraftResource, place: Place) -> Fraction | None:
    """The quantity at a place. None if it is missing, or still a placeholder."""
    value = resource.get(place)
    if value in (None, "") or is_placeholder(value):
        return None
    try:
        return parse_quantity(value)
    except EngineError as error:
        raise resource.error(place, str(error)) from None
