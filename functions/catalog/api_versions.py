"""The function that finds API versions which a release of Kubernetes no longer serves."""

from typing import Annotated

from functions.api import ValidationResult
from functions.catalog.common import builtin
from functions.engine.findings import judge
from functions.engine.parameters import Param
from functions.model.attributes import Attribute
from functions.model.draft import Unit
from functions.toolchains.kubernetes.removed_apis import NEWEST_KNOWN, REMOVALS
from functions.toolchains.kubernetes.types import TOOLCHAIN


@builtin(TOOLCHAIN)
def vet_api_versions(
    unit: Unit,
    kubernetes_version: Annotated[
        str, Param("The release to run on", example="1.32", regexp=r"^v?1\.[0-9]{1,3}(?:\.[0-9]+(?:[-+].+)?)?$")
    ],
) -> ValidationResult:
    """Fail on each resource in a beta API version that this release of Kubernetes has removed."""
    minor, found = int(kubernetes_version.split(".")[1]), []
    if minor > NEWEST_KNOWN:
        unit.warn(f"Removals are known up to Kubernetes 1.{NEWEST_KNOWN}; later ones were not checked.")
    for resource in unit.resources:
        if (removal := REMOVALS.get(resource.type)) and removal.minor <= minor:
            advice = f"use {removal.successor}" if removal.successor else "it has no successor"
            found.append((Attribute(resource, ("apiVersion",)), f"removed in Kubernetes 1.{removal.minor}; {advice}"))
    return judge(found)
