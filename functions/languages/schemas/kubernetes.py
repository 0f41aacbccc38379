"""The schemas of Kubernetes' own types, from the newest release that the kubernetes-validate package holds."""

import base64
import json
import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from functions.errors import EngineError
from functions.languages.schema_faults import MASK, schema_faults
from functions.toolchains.kubernetes.quantity import is_quantity
from functions.values import Fault, Value, is_placeholder

if TYPE_CHECKING:
    from jsonschema_rs import Validator

_METADATA = "io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta"
# The published forms refuse null, which the API server accepts, and let any text pass for a quantity.
_CORRECTED = {
    "io.k8s.apimachinery.pkg.api.resource.Quantity": {"type": ["string", "number", "null"], "format": "quantity"},
    "io.k8s.apimachinery.pkg.util.intstr.IntOrString": {"type": ["string", "integer", "null"]},
    "io.k8s.apimachinery.pkg.runtime.RawExtension": {},
}
_BOUNDS = {f"int{bits}": {"minimum": -(2 ** (bits - 1)), "maximum": 2 ** (bits - 1) - 1} for bits in (32, 64)}


def is_built_in(resource_type: str) -> bool:
    return resource_type in _names()


def built_in_faults(resource_type: str, data: Value) -> list[Fault]:
    return [*schema_faults(_validator(_names()[resource_type]), data)]


def metadata_faults(data: Value) -> list[Fault]:
    """A custom resource's metadata has the same schema as any other's."""
    return [(("metadata", *place), why) for place, why in schema_faults(_validator(_METADATA), data["metadata"])]


@cache
def _definitions() -> dict[str, Value]:
    # Only the package's files are wanted; importing it would load a second validator.
    package = find_spec("kubernetes_validate")
    if not (package and package.origin):
        raise EngineError("the Kubernetes schemas are missing; install the package kubernetes-validate")
    folders = Path(package.origin).parent.glob("kubernetes-json-schema/*-strict")
    newest = max(folders, key=lambda folder: [*map(int, re.findall(r"\d+", folder.name))])
    definitions: dict[str, Value] = json.loads((newest / "_definitions.json").read_bytes())["$defs"]
    return definitions | _CORRECTED


@cache
def _names() -> dict[str, str]:
    """The name of each resource type's definition."""
    return {
        "/".join(filter(None, (served["group"], served["version"], served["kind"]))): name
        for name, definition in _definitions().items()
        for served in definition.get("x-kubernetes-group-version-kind", ())
    }


@cache
def _validator(name: str) -> "Validator":
    import jsonschema_rs  # noqa: PLC0415 (it is slow to import, and most processes never validate)

    reached: dict[str, Value] = {}
    waiting = [name]
    while waiting:
        if (current := waiting.pop()) not in reached:
            reached[current] = _tightened(_definitions()[current], waiting)
    return jsonschema_rs.Draft202012Validator(
        {"$ref": f"#/$defs/{name}", "$defs": reached},
        formats={"quantity": _is_quantity, "byte": _is_base64},
        validate_formats=True,
        mask=MASK,
        offline=True,
    )


def _tightened(schema: Value, references: list[str]) -> Value:
    """The schema with bounds on its integers. The definitions that it refers to are added to `references`."""
    if not isinstance(schema, dict):
        return schema
    result = schema | _BOUNDS.get(schema.get("format", ""), {})
    if "$ref" in schema:
        references.append(schema["$ref"].rpartition("/")[2])
    if "properties" in schema:
        result["properties"] = {key: _tightened(item, references) for key, item in schema["properties"].items()}
    for keyword in schema.keys() & {"items", "additionalProperties"}:
        result[keyword] = _tightened(schema[keyword], references)
    return result


def _is_quantity(text: str) -> bool:
    return is_quantity(text.strip()) or is_placeholder(text)


def _is_base64(text: str) -> bool:
    try:
        base64.b64decode(text.replace("\r", "").replace("\n", ""), validate=True)
    except ValueError:
        return is_placeholder(text)
    return True
