"""Making a function of a Starlark program and typed parameters. These belong to their callers, not to the catalog."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from functions.api import FunctionParameter, FunctionSignature
from functions.catalog.starlark import edit, extract, validate
from functions.engine.function import FUNCTIONS, Function
from functions.engine.parameters import Param, Parameter
from functions.errors import EngineError
from functions.languages import starlark
from functions.languages.regexps import compile_regexp
from functions.limits import LIMITS, check_text
from functions.model.draft import Unit

DATA_TYPES = ("string", "int", "bool", "enum")
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,63}")
_ONLY_FOR = {"EnumValues": "enum", "Regexp": "string", "Min": "int", "Max": "int"}


class _Kind(NamedTuple):
    like: str  # the function of the catalog that runs such a program
    entry: starlark.Entry
    run: Callable[[Unit, str, Mapping[str, Any]], Any]


_KINDS = {
    "Change": _Kind("set-starlark", "", edit),
    "Check": _Kind("vet-starlark", "validate", validate),
    "Read": _Kind("get-starlark", "extract", extract),
}


def check_saved_program(kind: str, program: str) -> None:
    if not program.strip():
        raise EngineError("the program is empty")
    check_text(program)
    starlark.check(program, _KINDS[kind].entry)


def declared_parameters(given: Sequence[Mapping[str, Any]]) -> list[FunctionParameter]:
    """The parameters as a signature has them, with what was left out filled in."""
    if len(given) > LIMITS.parameters:
        raise EngineError(f"there are {len(given)} parameters; {LIMITS.describe('parameters')}")
    declared: dict[str, FunctionParameter] = {}
    for position, each in enumerate(given, 1):
        name = each.get("ParameterName", "")
        if not _NAME.fullmatch(name):
            raise EngineError(f"parameter {position}: a name is a letter, then up to 63 letters, digits, '-' and '_'")
        if name in declared:
            raise EngineError(f"parameter {name} is declared twice")
        try:
            declared[name] = _declared(each)
        except EngineError as error:
            raise EngineError(f"parameter {name}: {error}") from None
    return [*declared.values()]


def _declared(given: Mapping[str, Any]) -> FunctionParameter:
    fields: Any = {key: value for key, value in given.items() if key == "Default" or value not in ("", [])}
    fields = {"Description": "", "DataType": "string", "Required": "Default" not in fields} | fields
    if fields["DataType"] not in DATA_TYPES:
        raise EngineError(f"DataType must be one of {', '.join(DATA_TYPES)}")
    for key, data_type in _ONLY_FOR.items():
        if key in fields and fields["DataType"] != data_type:
            raise EngineError(f"{key} is only for the type {data_type}")
    if fields["DataType"] == "enum" and not all(fields.get("EnumValues", [""])):
        raise EngineError("an enum needs EnumValues, none of them empty")
    if "Min" in fields and fields.get("Max", fields["Min"]) < fields["Min"]:
        raise EngineError("Min is above Max")
    if "Regexp" in fields:
        compile_regexp(fields["Regexp"])
    parameter = _parameter(fields)
    declared = parameter.to_json()
    if "Default" in fields:
        if fields["Required"]:
            raise EngineError("a required parameter has no Default")
        try:
            declared["Default"] = parameter.cast(fields["Default"])
        except EngineError as error:
            raise EngineError(f"Default {error}") from None
    return declared


def _parameter(declared: FunctionParameter) -> Parameter:
    spec = Param(
        declared["Description"],
        declared.get("Example", ""),
        declared.get("Regexp", ""),
        declared.get("Min"),
        declared.get("Max"),
    )
    default = inspect.Parameter.empty if declared["Required"] else declared.get("Default")
    choices = tuple(declared.get("EnumValues", ()))
    return Parameter(declared["ParameterName"], declared["DataType"], spec, choices, default, variadic=False)


def saved_signature(
    name: str, kind: str, description: str, parameters: list[FunctionParameter], toolchains: list[str]
) -> FunctionSignature:
    like = FUNCTIONS[_KINDS[kind].like].signature
    return {
        **like,
        "FunctionName": name,
        "Description": description,
        "Parameters": parameters,
        "RequiredParameters": sum(each["Required"] for each in parameters),
        "VarArgs": False,
        "Toolchains": toolchains or like["Toolchains"],
    }


def saved_function(signature: FunctionSignature, program: str, *, refusal: str = "") -> Function:
    """With a `refusal` it only raises that, so that a check which cannot be trusted keeps its gate closed."""
    kind = _KINDS["Change" if signature["Mutating"] else "Check" if signature["Validating"] else "Read"]
    parameters = tuple(map(_parameter, signature["Parameters"]))

    def run(unit: Unit, *values: Any) -> Any:
        if refusal:
            raise EngineError(refusal)
        return kind.run(unit, program, {each.name: value for each, value in zip(parameters, values, strict=True)})

    name = signature["FunctionName"]
    return replace(FUNCTIONS[kind.like], name=name, run=run, parameters=parameters, signature=signature)
