"""Functions that evaluate a CEL expression for each resource."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated

from functions.api import AttributeValue, ValidationResult, verdict
from functions.catalog.common import KeyValue, builtin
from functions.engine.parameters import Param
from functions.formats.json_input import expect, field
from functions.languages import cel
from functions.model.draft import DraftResource, Unit
from functions.model.matching import select
from functions.model.registry import GENERAL_GROUP
from functions.toolchains.kubernetes.list_keys import key_field
from functions.values import Place, Value, as_text, same, type_name

Condition = Annotated[
    str,
    Param(
        "A CEL expression that gives true or false for the resource r",
        example='r.kind != "Deployment" || r.spec.replicas > 1',
        data_type="CEL",
        parse=partial(cel.check, variables=("r",)),
    ),
]


@builtin(also=["vet-celexpr"])
def cel_validate(unit: Unit, validation_expr: Condition) -> ValidationResult:
    """Pass if the expression is true for every resource. A fault, such as a missing key, fails that resource."""
    results = cel.evaluate(validation_expr, ("r",), [[resource.data] for resource in unit.resources])
    details = [
        f"{resource}: {_why_not(result)}"
        for resource, result in zip(unit.resources, results, strict=True)
        if result.value is not True
    ]
    return verdict(not details, details)


def _why_not(result: cel.Result) -> str:
    if result.value is False:
        return "the expression is false"
    return result.fault or f"the expression must give true or false, not {type_name(result.value)}"


_VARIABLES = ("r", "object", "params", "functionContext")


def _expression(gives: str, example: str) -> Param:
    description = f"A CEL expression over r (also object), params and functionContext. It gives {gives}"
    return Param(description, example, data_type="CEL", parse=partial(cel.check, variables=_VARIABLES))


def _evaluate(unit: Unit, expression: str, params: Sequence[tuple[str, str]]) -> list[tuple[DraftResource, cel.Result]]:
    rows = [[resource.data, resource.data, dict(params), unit.context] for resource in unit.resources]
    return [*zip(unit.resources, cel.evaluate(expression, _VARIABLES, rows), strict=True)]


def _attributes(resource: DraftResource, items: Value) -> list[AttributeValue]:
    """Attribute values from the maps that an expression gave. The resource is the one at hand unless they say."""
    found = []
    for item in expect(items, list, "the list of attributes"):
        record = expect(item, dict, "each attribute")
        name, value = field(record, "ResourceName", str) or resource.name, record.get("Value")
        attribute: AttributeValue = {
            "ResourceName": name,
            "ResourceNameWithoutScope": name.rpartition("/")[2],
            "ResourceType": field(record, "ResourceType", str) or resource.type,
            "ResourceCategory": resource.category,
            "Path": field(record, "Path", str),
            "AttributeName": field(record, "AttributeName", str) or GENERAL_GROUP,
            "DataType": type_name(value) if isinstance(value, str | int) else "JSON",
            "Value": value,
            "Index": 0,
        }
        found.append(attribute)
    return found


@builtin(reads_context="if named")
def vet_cel(
    unit: Unit,
    expression: Annotated[
        str, _expression("a boolean, or a map with passed, details and failed_attributes", "has(r.metadata.labels)")
    ],
    *param: KeyValue,
) -> ValidationResult:
    """Pass if the expression passes for every resource. A fault, such as a missing key, fails that resource."""
    passed, details, failed = True, [], []
    for resource, result in _evaluate(unit, expression, param):
        if isinstance(result.value, dict):
            own = [as_text(detail) for detail in field(result.value, "details", list)]
            failed += _attributes(resource, result.value.get("failed_attributes"))
            if not field(result.value, "passed", bool):
                passed, own = False, own or [f"{resource}: the expression did not pass"]
            details += own
        elif result.value is not True:
            passed = False
            details.append(f"{resource}: {_why_not(result)}")
    return verdict(passed, details, failed)


@builtin(reads_context="if named")
def get_cel(
    unit: Unit,
    expression: Annotated[
        str,
        _expression(
            "a list of maps with ResourceName, ResourceType, Path and Value", '[{"Path": "kind", "Value": r.kind}]'
        ),
    ],
    *param: KeyValue,
) -> list[AttributeValue]:
    """Report the values that an expression gives for each resource."""
    found = []
    for resource, result in _evaluate(unit, expression, param):
        if result.fault:
            raise resource.error((), result.fault)
        found += _attributes(resource, result.value)
    return found


@builtin(idempotent=False, reads_context="if named")
def set_cel(
    unit: Unit,
    expression: Annotated[
        str, _expression("part of a resource", '{"metadata": {"labels": {"kind": r.kind.lowerAscii()}}}')
    ],
    *param: KeyValue,
) -> None:
    """Merge what an expression gives into each resource.

    Maps merge by key, and so do lists such as containers and env. Other lists are replaced, and null removes a key.
    """
    for resource, result in _evaluate(unit, expression, param):
        if not isinstance(result.value, dict):
            raise resource.error((), result.fault or f"the expression must give a map, not {type_name(result.value)}")
        _merge(resource, (), result.value)


def _merge(resource: DraftResource, place: Place, part: Value) -> None:
    present = resource.get(place)
    if isinstance(part, dict) and isinstance(present, dict):
        for key, item in part.items():
            if item is not None:
                _merge(resource, (*place, key), item)
            elif present.get(key) is not None:
                resource.delete((*place, key))
    elif isinstance(part, list) and isinstance(present, list) and part and (key := _shared_key(place, present, part)):
        for item in part:
            index = select(resource.get(place), key, as_text(item[key]))
            _merge(resource, (*place, len(resource.get(place)) if index is None else index), item)
    elif same(present, part):
        resource.visited = True
    else:
        resource.set(place, part)


def _shared_key(place: Place, present: list[Value], part: list[Value]) -> str | None:
    key = key_field(str(place[-1]), present or part)
    return key if key and all(isinstance(item, dict) and key in item for item in part) else None
