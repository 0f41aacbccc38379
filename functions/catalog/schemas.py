"""Functions that check resources against schemas."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Annotated

from functions.api import ValidationResult
from functions.catalog.common import builtin
from functions.engine.findings import Finding, findings, judge
from functions.engine.parameters import Param
from functions.errors import EngineError
from functions.formats.json_input import expect, load_json
from functions.languages.schemas.custom_resources import DeclaredSchema, declared_types
from functions.languages.schemas.json_schema import check_in_sandbox
from functions.languages.schemas.kubernetes import built_in_faults, is_built_in, metadata_faults
from functions.model.attributes import Attribute
from functions.model.draft import DraftResource, Unit
from functions.paths import format_path
from functions.toolchains.kubernetes.types import TOOLCHAIN
from functions.values import Fault, Value


@builtin(TOOLCHAIN, "AppConfig/Properties", also=["vet-schemas"])
def validate(unit: Unit) -> ValidationResult:
    """Check each resource against its Kubernetes schema, or against a CustomResourceDefinition in the same unit.

    Unknown fields fail, and types with no schema are skipped. A definition's CEL rules are not run.
    """
    found: list[Finding] = []
    declared = dict(declared_types(unit.config.resources))
    custom: defaultdict[str, list[DraftResource]] = defaultdict(list)
    for resource in unit.resources if unit.toolchain.name == TOOLCHAIN else ():
        if is_built_in(resource.type):
            found += findings(resource, built_in_faults(resource.type, resource.data))
        elif resource.type in declared:
            custom[resource.type].append(resource)
    for resource_type, resources in custom.items():
        found += _custom_findings(declared[resource_type], resources)
    return judge(found)


def _custom_findings(declared: DeclaredSchema, resources: list[DraftResource]) -> Iterator[Finding]:
    checked = check_in_sandbox(declared.json_schema(), [resource.data for resource in resources])
    if checked.unusable:
        reason = f"{declared.definition.short_name} has no usable {format_path(declared.place)}: {checked.unusable}"
        yield from ((Attribute(resource, ("kind",)), reason) for resource in resources)
    for resource, faults in zip(resources, checked.faults, strict=False):
        yield from findings(resource, [*metadata_faults(resource.data), *faults])


def _schema_map(text: str) -> dict[str, Value]:
    schemas = expect(load_json(text), dict, "the JSON")
    for resource_type, schema in schemas.items():
        if not isinstance(schema, dict | bool):
            raise EngineError(f"the schema for {resource_type[:100]} must be a JSON object")
        _faults(resource_type, schema, [])
    return schemas


@builtin()
def vet_jsonschema(
    unit: Unit,
    schema_map: Annotated[
        dict[str, Value],
        Param(
            "A JSON object with a JSON Schema for each resource type, or for * to check all",
            example='{"apps/v1/Deployment": {"properties": {"spec": {"required": ["replicas"]}}}}',
            parse=_schema_map,
        ),
    ],
) -> ValidationResult:
    """Check each resource against the schema for its type, if there is one. A $ref cannot leave its schema."""
    found: list[Finding] = []
    for resource_type, schema in schema_map.items():
        if resources := unit.of_type(resource_type):
            for resource, faults in zip(resources, _faults(resource_type, schema, resources), strict=True):
                found += findings(resource, faults)
    return judge(found)


def _faults(resource_type: str, schema: Value, resources: list[DraftResource]) -> list[list[Fault]]:
    checked = check_in_sandbox(schema, [resource.data for resource in resources])
    if checked.unusable:
        raise EngineError(f"the schema for {resource_type[:100]} cannot be used: {checked.unusable}")
    return checked.faults
