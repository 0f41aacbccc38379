"""Functions on containers that lack a CPU or memory limit."""

from collections.abc import Iterator
from typing import Annotated

from functions.api import ValidationResult
from functions.catalog.common import builtin
from functions.catalog.container_resources import amount_at, given_quantities
from functions.engine.findings import judge
from functions.engine.parameters import Param
from functions.errors import EngineError
from functions.model.attributes import Attribute
from functions.model.draft import DraftResource, Unit
from functions.toolchains.kubernetes.pods import pods
from functions.toolchains.kubernetes.quantity import parse_quantity
from functions.toolchains.kubernetes.types import TOOLCHAIN
from functions.values import Place


def _limit(text: str) -> str:
    if text and parse_quantity(text) <= 0:
        raise EngineError("must be more than 0")
    return text


@builtin(TOOLCHAIN)
def vet_limits(
    unit: Unit, cpu: Annotated[bool, Param("Ask for a CPU limit as well as one on memory")] = True
) -> ValidationResult:
    """Fail on each container or init container without limits. The whole pod's limit counts, and 0 does not."""
    names = ["cpu", "memory"] if cpu else ["memory"]
    return judge(
        [
            (Attribute(resource, container), f"the container has no {' and no '.join(missing)} limit")
            for resource, container, missing in _unlimited(unit, names)
        ]
    )


@builtin(TOOLCHAIN)
def set_missing_limits(
    unit: Unit,
    cpu: Annotated[str, Param("The CPU limit; empty leaves CPU alone", example="500m", parse=_limit)],
    memory: Annotated[str, Param("The memory limit; empty leaves memory alone", example="512Mi", parse=_limit)],
) -> None:
    """Write the limits that vet-limits misses, and change no other. A larger request becomes the limit instead."""
    limits = given_quantities(cpu, memory)
    for resource, _ in pods(unit):
        resource.visited = True
    for resource, container, missing in list(_unlimited(unit, [*limits])):
        for name in missing:
            request = (*container, "resources", "requests", name)
            # Kubernetes refuses a limit below the request.
            requests_more = (amount_at(resource, request) or 0) > parse_quantity(limits[name])
            limit = resource.get(request) if requests_more else limits[name]
            resource.set((*container, "resources", "limits", name), limit)


def _unlimited(unit: Unit, names: list[str]) -> Iterator[tuple[DraftResource, Place, list[str]]]:
    """Each container with the limits that it lacks. Ephemeral containers may have none."""
    for resource, pod in pods(unit):
        left_to_containers = _lacking(resource, pod, names)
        for kind in ("initContainers", "containers"):
            listed = resource.get((*pod, kind))
            for index in range(len(listed) if isinstance(listed, list) else 0):
                if missing := _lacking(resource, (*pod, kind, index), left_to_containers):
                    yield resource, (*pod, kind, index), missing


def _lacking(resource: DraftResource, owner: Place, names: list[str]) -> list[str]:
    return [name for name in names if not amount_at(resource, (*owner, "resources", "limits", name))]
