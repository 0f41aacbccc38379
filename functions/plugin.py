"""All that a package needs in order to add functions. These names stay stable between releases."""

from functions.api import AttributeValue, ResourceInfo, ResourceWithBody, ValidationResult, YAMLPayload, verdict
from functions.engine.function import function
from functions.engine.parameters import Param
from functions.engine.patch_map import PatchMap, apply_patch_map, read_patch_map
from functions.errors import EngineError
from functions.model.attributes import Attribute, at_path, in_group
from functions.model.draft import DraftResource, Unit
from functions.paths import parse_path
from functions.toolchains.kubernetes.pods import containers
from functions.toolchains.kubernetes.types import TOOLCHAIN as KUBERNETES

__all__ = [
    "KUBERNETES",
    "Attribute",
    "AttributeValue",
    "DraftResource",
    "EngineError",
    "Param",
    "PatchMap",
    "ResourceInfo",
    "ResourceWithBody",
    "Unit",
    "ValidationResult",
    "YAMLPayload",
    "apply_patch_map",
    "at_path",
    "containers",
    "function",
    "in_group",
    "parse_path",
    "read_patch_map",
    "verdict",
]
