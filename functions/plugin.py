"""All that a package needs in order to add functions. These names stay stable between releases."""

from functions.api import AttributeValue, ResourceInfo, ResourceWithBody, ValidationResult, YAMLPayload, verdict
from functions.attributes import Attribute, at_path, in_group
from functions.draft import DraftResource, Unit
from functions.errors import EngineError
from functions.function import function
from functions.kubernetes.pods import containers
from functions.kubernetes.types import TOOLCHAIN as KUBERNETES
from functions.parameters import Param
from functions.patch_map import PatchMap, apply_patch_map, read_patch_map
from functions.paths import parse_path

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
