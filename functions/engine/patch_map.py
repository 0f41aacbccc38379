"""PatchMap: JSON Patch operations (RFC 6902) by resource, for functions that take or give them."""

import copy
from typing import Any, NewType

import jsonpatch
from jsonpointer import JsonPointerException

from functions.errors import EngineError
from functions.formats.json_input import expect, field, load_json
from functions.model.draft import Unit

# "<ResourceType>#<name>" → {"Patches": [operation, …]}. The name may have its scope or not.
PatchMap = NewType("PatchMap", dict[str, dict[str, list[dict[str, Any]]]])


def read_patch_map(text: str) -> PatchMap:
    result = {}
    for key, patch in expect(load_json(text), dict, "a PatchMap").items():
        if "#" not in key:
            raise EngineError("each key of a PatchMap must be <ResourceType>#<name>")
        operations = field(expect(patch, dict, "a ResourcePatch"), "Patches", list)
        result[key] = {"Patches": [expect(operation, dict, "an operation") for operation in operations]}
    return PatchMap(result)


def apply_patch_map(unit: Unit, patches: PatchMap) -> None:
    for key, patch in patches.items():
        resource_type, _, name = key.partition("#")
        resource = unit.named(resource_type, name)
        if resource is None:
            raise EngineError(f"there is no {resource_type} named {name}")
        try:
            resource.overwrite((), jsonpatch.apply_patch(_unshared(resource.data), copy.deepcopy(patch["Patches"])))
        except (jsonpatch.JsonPatchException, JsonPointerException, TypeError) as error:
            raise resource.error((), f"the patch cannot be applied ({type(error).__name__})") from None


def _unshared(value: Any) -> Any:
    """A copy in which an alias no longer shares its anchor's value, as a deep copy would have it."""
    if isinstance(value, dict):
        return {key: _unshared(item) for key, item in value.items()}
    return [*map(_unshared, value)] if isinstance(value, list) else value
