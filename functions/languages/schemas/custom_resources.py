"""Turn the schema in a CustomResourceDefinition into a JSON Schema that judges as the API server does."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from functions.languages.schema_faults import RE2_PATTERN
from functions.model.resource import Resource
from functions.toolchains.kubernetes.types import CRD
from functions.values import Place, Value, lookup

# Whatever else a definition holds, such as $ref, the API server would refuse or ignore.
_KEPT = (
    *("type", "enum", "minimum", "maximum", "multipleOf", "minLength", "maxLength"),
    *("minItems", "maxItems", "uniqueItems", "minProperties", "maxProperties", "required"),
)
_STANDARD_FIELDS = ("apiVersion", "kind", "metadata")


class DeclaredSchema(NamedTuple):
    definition: Resource
    place: Place  # of the schema in it

    def json_schema(self) -> Value:
        return _translated(self.definition.get(self.place), structural=True, whole_resource=True)


def declared_types(resources: Iterable[Resource]) -> Iterator[tuple[str, DeclaredSchema]]:
    for resource in resources:
        versions = resource.get(("spec", "versions")) if resource.type == CRD else None
        for index, version in enumerate(versions if isinstance(versions, list) else ()):
            place = ("spec", "versions", index, "schema", "openAPIV3Schema")
            if isinstance(resource.get(place), dict):
                group, kind = resource.get(("spec", "group")), resource.get(("spec", "names", "kind"))
                yield f"{group}/{lookup(version, ('name',))}/{kind}", DeclaredSchema(resource, place)


def _translated(source: Value, *, structural: bool, whole_resource: bool = False) -> Value:
    """Only structural schemas say which fields exist; those inside anyOf and the like just add conditions."""
    if not isinstance(source, dict):
        return source
    schema = {keyword: source[keyword] for keyword in _KEPT if source.get(keyword) not in (None, "")}
    for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if source.get(exclusive) is True and bound in schema:
            schema[exclusive] = schema.pop(bound)
    if source.get("pattern"):
        schema[RE2_PATTERN] = source["pattern"]
    if source.get("x-kubernetes-int-or-string"):
        schema["type"] = ["integer", "string"]
    if source.get("x-kubernetes-list-type") == "set":
        schema["uniqueItems"] = True
    for keyword in ("allOf", "anyOf", "oneOf"):
        if isinstance(source.get(keyword), list) and source[keyword]:
            schema[keyword] = [_translated(option, structural=False) for option in source[keyword]]
    if source.get("not") is not None:
        schema["not"] = _translated(source["not"], structural=False)
    if source.get("items") is not None:
        schema["items"] = _translated(source["items"], structural=structural)
    schema |= _fields(source, structural, whole_resource or bool(source.get("x-kubernetes-embedded-resource")))
    return _or_null(schema) if source.get("nullable") else schema


def _fields(source: dict[str, Value], structural: bool, whole_resource: bool) -> dict[str, Value]:
    """The API server drops nulls and fills in defaults before it checks what is required."""
    declared = source["properties"] if isinstance(source.get("properties"), dict) else {}
    required = source["required"] if isinstance(source.get("required"), list) else []
    required = [name for name in map(str, required) if lookup(declared, (name, "default")) is None]
    fields: dict[str, Value] = dict.fromkeys(_STANDARD_FIELDS if whole_resource else (), True)
    for name, own in declared.items():
        schema = _translated(own, structural=structural and not (whole_resource and name == "metadata"))
        fields[name] = schema if name in required else _or_null(schema)
    result: dict[str, Value] = {"properties": fields, "required": required}
    if source.get("additionalProperties") is not None:
        others = _translated(source["additionalProperties"], structural=structural)
        result["additionalProperties"] = others and _or_null(others)
    elif structural and not source.get("x-kubernetes-preserve-unknown-fields"):
        result["additionalProperties"] = False
    return result


def _or_null(schema: Value) -> Value:
    return {"if": {"type": "null"}, "else": schema}
