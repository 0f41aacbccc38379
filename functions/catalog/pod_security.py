"""The functions that hold pods to the Pod Security Standards."""

from collections.abc import Iterator
from typing import Annotated, Literal

from functions.api import ValidationResult
from functions.catalog.common import builtin
from functions.engine.findings import findings, judge
from functions.engine.parameters import Param
from functions.formats.yaml.document import YamlDocument
from functions.formats.yaml.pitfalls import kubectl_reading
from functions.model.draft import DraftResource, Unit
from functions.model.projection import ProjectedResource
from functions.toolchains.kubernetes.pod_security import CONTEXT, Pod, violations
from functions.toolchains.kubernetes.pods import is_whole, pod_places, pods
from functions.toolchains.kubernetes.types import TOOLCHAIN
from functions.values import Fault, Place, Value

Level = Annotated[
    Literal["baseline", "restricted"], Param("Baseline bars known ways out of a container; restricted hardens it")
]
# By how the place of a fault ends.
_SAFE_VALUES: dict[Place, Value] = {
    (CONTEXT, "privileged"): False,
    (CONTEXT, "allowPrivilegeEscalation"): False,
    (CONTEXT, "runAsNonRoot"): True,
    ("seccompProfile", "type"): "RuntimeDefault",
}


@builtin(TOOLCHAIN)
def vet_pod_security(unit: Unit, level: Level = "baseline") -> ValidationResult:
    """Fail where a pod or a pod template, in any kind of resource, breaks the Pod Security Standards."""
    return judge([found for resource in unit.resources for found in findings(resource, _faults(resource, level))])


@builtin(TOOLCHAIN)
def set_pod_security(unit: Unit, level: Level = "baseline") -> None:
    """Mend what vet-pod-security finds in privileges, `runAsNonRoot`, seccomp and dropped capabilities.

    It changes nothing that passes. Host access, volumes, user IDs, added capabilities and the rest are left to you.
    """
    for resource, pod in pods(unit):
        resource.visited = True
        for place, _ in list(violations(Pod(resource.data, pod, whole=is_whole(resource, pod)), level)):
            if place[-2:] in _SAFE_VALUES:
                resource.set(place, _SAFE_VALUES[place[-2:]])
            elif place[-2:] == ("capabilities", "drop"):
                resource.append(place, "ALL")


def _faults(resource: DraftResource, level: str) -> Iterator[Fault]:
    ours = [*_violations(resource, resource.data, level)]
    yield from ours
    document = resource.document
    theirs = kubectl_reading(document, resource.place) if isinstance(document, YamlDocument) else resource.data
    if theirs is not resource.data:
        for place, reason in _violations(resource, theirs, level):
            if (place, reason) not in ours:
                yield place, f"{reason}, as kubectl reads the << here"


def _violations(resource: DraftResource, data: Value, level: str) -> Iterator[Fault]:
    reading = ProjectedResource(resource.type, resource.name, resource.short_name, resource.category, data)
    for place in pod_places(reading):
        yield from violations(Pod(data, place, whole=is_whole(reading, place)), level)
