"""Functions that run a Starlark program for each resource."""

from collections.abc import Mapping
from functools import partial
from typing import Annotated

from functions.api import AttributeValue, ValidationResult, verdict
from functions.catalog.common import KeyValue, builtin
from functions.engine.parameters import Param
from functions.engine.returned import replace_data, returned_attributes
from functions.errors import EngineError
from functions.formats.json_input import field
from functions.languages import starlark
from functions.model.draft import Unit
from functions.values import Value, as_text, type_name


def _program(does: str, entry: starlark.Entry, example: str) -> Param:
    description = f"A Starlark program that {does}. It sees params, json and re"
    return Param(description, example, parse=partial(starlark.check, entry=entry))


@builtin(idempotent=False)
def set_starlark(
    unit: Unit,
    program: Annotated[
        str,
        _program(
            "changes the resource r (also object)", "", 'if r["kind"] == "Deployment":\n  r["spec"]["replicas"] = 3'
        ),
    ],
    *param: KeyValue,
) -> None:
    """Run a Starlark program for each resource, which it changes in place or assigns to, as r.

    Only the values that it changes are rewritten.
    """
    edit(unit, program, dict(param))


@builtin()
def vet_starlark(
    unit: Unit,
    program: Annotated[
        str,
        _program(
            "defines validate(r), which returns a boolean, or a dict with passed, details and failed_attributes",
            "validate",
            'def validate(r):\n  return "labels" in r["metadata"]',
        ),
    ],
    *param: KeyValue,
) -> ValidationResult:
    """Pass if the program's validate(r) passes every resource. A fault, such as a missing key, fails that resource."""
    return validate(unit, program, dict(param))


@builtin()
def get_starlark(
    unit: Unit,
    program: Annotated[
        str,
        _program(
            "defines extract(r), which returns a list of dicts with ResourceName, ResourceType, Path and Value",
            "extract",
            'def extract(r):\n  return [{"Path": "kind", "Value": r["kind"]}]',
        ),
    ],
    *param: KeyValue,
) -> list[AttributeValue]:
    """Report the values that the program's extract(r) returns for each resource."""
    return extract(unit, program, dict(param))


def edit(unit: Unit, program: str, params: Mapping[str, Value]) -> None:
    with unit.for_upsert() as target:
        for resource, value, fault in starlark.evaluate(program, "", params, target.resources):
            if fault:
                raise resource.error((), fault)
            replace_data(resource, value, "r must stay")


def validate(unit: Unit, program: str, params: Mapping[str, Value]) -> ValidationResult:
    passed, details, failed = True, [], []
    for result in starlark.evaluate(program, "validate", params, unit.resources):
        try:
            own = _judge(result)
        except EngineError as error:
            own = verdict(False, [f"{result.resource}: {error}"])
        passed &= own["Passed"]
        details += own.get("Details", [])
        failed += own.get("FailedAttributes", [])
    return verdict(passed, details, failed)


def _judge(result: starlark.Result) -> ValidationResult:
    resource, value, fault = result
    if isinstance(value, bool):
        value = {"passed": value}
    if not isinstance(value, dict) or "passed" not in value:
        raise EngineError(fault or f"validate must return True, False or a dict with passed, not {type_name(value)}")
    passed, details = field(value, "passed", bool), [*map(as_text, field(value, "details", list))]
    if not (passed or details):
        details = [f"{resource}: the program did not pass it"]
    return verdict(passed, details, returned_attributes(resource, value.get("failed_attributes")))


def extract(unit: Unit, program: str, params: Mapping[str, Value]) -> list[AttributeValue]:
    found = []
    for resource, value, fault in starlark.evaluate(program, "extract", params, unit.resources):
        if fault:
            raise resource.error((), fault)
        try:
            found += returned_attributes(resource, value)
        except EngineError as error:
            raise resource.error((), str(error)) from None
    return found
