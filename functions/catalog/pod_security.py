"""The functions that hold pods to the Pod Security Standards."""

from collections.abc import Iterator
from typing import Annotated, Literal

from functions.api import ValidationResult
from functions.catalog.common import builtin
from functions.engine.findings import findings, judge
from functions.engine.parameters import Param
from functions.model.draft import DraftResource, Unit
from functions.model.registry import Typed
from functions.toolchains.kubernetes.kubectl import as_kubectl_reads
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
    ours = [*_violations(resource, level)]
    yield from ours
    if theirs := as_kubectl_reads(resource):
        for place, reason in _violations(theirs, level):
            if (place, reason) not in ours:
                yield place, f"{reason}, as kubectl reads the << here"


def _violations(resource: Typed, level: str) -> Iterator[Fault]:
    for place in pod_places(resource):
        yield from violations(Pod(resource.data, place, whole=is_whole(resource, place)), level)
