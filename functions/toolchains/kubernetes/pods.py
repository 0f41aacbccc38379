"""Find the pods and containers of a unit."""

from collections.abc import Iterator

from functions.model.draft import DraftResource, Unit
from functions.model.matching import find
from functions.model.registry import path_with_arguments
from functions.toolchains.kubernetes.types import CONTAINER_LISTS, POD_SPECS
from functions.values import Place


def pods(unit: Unit) -> Iterator[tuple[DraftResource, Place]]:
    for resource in unit.resources:
        if resource.type in POD_SPECS:
            for match in find(resource.data, path_with_arguments(POD_SPECS[resource.type], ())):
                yield resource, match.place


def containers(unit: Unit, name: str = "*") -> Iterator[tuple[DraftResource, Place]]:
    """Containers, init containers and ephemeral containers of this name, or all for `*`."""
    for resource in unit.resources:
        for kind in CONTAINER_LISTS if resource.type in POD_SPECS else ():
            for match in find(
                resource.data, path_with_arguments(f"{POD_SPECS[resource.type]}.{kind}.?name=%s", (name,))
            ):
                yield resource, match.place
