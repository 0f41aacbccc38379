"""Functions that evaluate a CEL expression for each resource."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated

from functions.api import AttributeValue, ValidationResult, verdict
from functions.catalog.common import KeyValue, builtin
from functions.engine.locating import MOST_POINTED_AT, pointing
from functions.engine.parameters import Param
from functions.engine.returned import returned_attributes
from functions.formats.json_input import field
from functions.languages import cel
from functions.model.attributes import Attribute
from functions.model.draft import DraftResource, Unit
from functions.model.matching import select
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
    rows = [[resource.data] for resource in unit.resources]
    results = cel.evaluate(validation_expr, ("r",), rows)
    failed = {index: result for index, result in enumerate(results) if result.value is not True}
    causes = cel.explain(validation_expr, ("r",), [rows[index] for index in failed])
    # ConfigHub's result has no FailedAttributes, and callers compare with it, so the paths are in the details alone.
    details = [
        pointing(f"{unit.resources[index]}: {_why_not(result)}", places)
        for (index, result), places in zip(failed.items(), causes, strict=True)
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


def _rows(unit: Unit, params: Sequence[tuple[str, str]]) -> list[list[Value]]:
    return [[resource.data, resource.data, dict(params), unit.context] for resource in unit.resources]


def _evaluate(unit: Unit, expression: str, params: Sequence[tuple[str, str]]) -> list[tuple[DraftResource, cel.Result]]:
    return [*zip(unit.resources, cel.evaluate(expression, _VARIABLES, _rows(unit, params)), strict=True)]


def _needs_explaining(result: cel.Result) -> bool:
    if isinstance(result.value, dict):
        return not (result.value.get("passed") or result.value.get("failed_attributes"))
    return result.value is not True


@builtin(reads_context="if named")
def vet_cel(
    unit: Unit,
    expression: Annotated[
        str, _expression("a boolean, or a map with passed, details and failed_attributes", "has(r.metadata.labels)")
    ],
    *param: KeyValue,
) -> ValidationResult:
    """Pass if the expression passes for every resource. A fault, such as a missing key, fails that resource."""
    rows, results = _rows(unit, param), _evaluate(unit, expression, param)
    wanted = [index for index, (_, result) in enumerate(results) if _needs_explaining(result)]
    causes = dict(zip(wanted, cel.explain(expression, _VARIABLES, [rows[index] for index in wanted]), strict=True))
    passed, details, failed = True, [], []
    for index, (resource, result) in enumerate(results):
        places = causes.get(index, [])[:MOST_POINTED_AT]
        failed += [Attribute(resource, place).report() for place in places]
        if isinstance(result.value, dict):
            own = [as_text(detail) for detail in field(result.value, "details", list)]
            failed += returned_attributes(resource, result.value.get("failed_attributes"))
            if not field(result.value, "passed", bool):
                passed, own = False, own or [pointing(f"{resource}: the expression did not pass", places)]
            details += own
        elif result.value is not True:
            passed = False
            details.append(pointing(f"{resource}: {_why_not(result)}", places))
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
        found += returned_attributes(resource, result.value)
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
