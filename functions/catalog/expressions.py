"""Functions that evaluate a CEL expression for each resource."""

from functools import partial
from typing import Annotated

from functions import cel
from functions.api import ValidationResult, verdict
from functions.draft import Unit
from functions.function import function
from functions.parameters import Param
from functions.values import type_name

Condition = Annotated[
    str,
    Param(
        "A CEL expression that gives true or false for the resource r",
        example='r.kind != "Deployment" || r.spec.replicas > 1',
        data_type="CEL",
        parse=partial(cel.check, variables=("r",)),
    ),
]


@function()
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
