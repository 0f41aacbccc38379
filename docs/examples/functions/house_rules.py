"""Three functions of an operator's own: one checks, one edits, and one takes JSON."""

from typing import Annotated, Literal

from functions.plugin import (
    KUBERNETES,
    Param,
    PatchMap,
    Unit,
    ValidationResult,
    apply_patch_map,
    containers,
    function,
    in_group,
    read_patch_map,
    verdict,
)


@function(KUBERNETES)
def vet_pinned_images(unit: Unit) -> ValidationResult:
    """Pass if every image has a tag other than latest, or a digest."""
    loose = [tag.report() for tag in in_group(unit, "container-image-reference") if tag.value in ("", ":latest")]
    return verdict(not loose, failed=loose)


@function(KUBERNETES)
def set_pull_policy(
    unit: Unit,
    policy: Annotated[Literal["Always", "IfNotPresent", "Never"], Param("When to pull")],
    container_name: Annotated[str, Param("The container, or * for all")] = "*",
) -> None:
    """Set the imagePullPolicy of containers."""
    for resource, container in containers(unit, container_name):
        resource.set((*container, "imagePullPolicy"), policy)


@function(idempotent=False)
def apply_patches(
    unit: Unit,
    patches: Annotated[
        PatchMap, Param("JSON Patch operations by resource", data_type="PatchMap", parse=read_patch_map)
    ],
) -> None:
    """Apply JSON Patch operations."""
    apply_patch_map(unit, patches)
