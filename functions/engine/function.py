"""Declare a function. Its signature in the API is derived from its signature in Python."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import NoneType
from typing import Any, Literal, TypeVar, get_type_hints

from functions import api
from functions.engine.parameters import Parameter
from functions.engine.patch_map import PatchMap
from functions.errors import EngineError
from functions.model.registry import ANY_TYPE
from functions.toolchains.table import TOOLCHAINS, get_toolchain

Implementation = TypeVar("Implementation", bound=Callable[..., Any])
ReadsContext = bool | Literal["if named"]

_OUTPUTS: dict[Any, tuple[str, str, str]] = {
    api.ValidationResult: ("ValidationResult", "passed", "Whether the unit passed, and why not"),
    list[api.AttributeValue]: ("AttributeValueList", "attributes", "Each value with its resource and path"),
    list[api.ResourceInfo]: ("ResourceInfoList", "resources", "Each resource's type and name"),
    list[api.ResourceWithBody]: ("ResourceList", "resources", "Each resource with its text"),
    list[api.ResourceMutation]: ("ResourceMutationList", "mutations", "The changes, by resource and path"),
    PatchMap: ("PatchMap", "patches", "JSON Patch operations, by resource"),
    bytes: ("Opaque", "result", "Bytes that are not interpreted, in base64"),
    api.YAMLPayload: ("YAML", "yaml", "YAML text"),
}
_ANY_OUTPUT = ("JSON", "result", "Any JSON")


@dataclass(frozen=True)
class Function:
    name: str
    run: Callable[..., Any]
    parameters: tuple[Parameter, ...]
    signature: api.FunctionSignature
    only_with: str
    reads_context: ReadsContext
    reads_live_revision: bool = False

    @property
    def output_type(self) -> str:
        output = self.signature["OutputInfo"]
        return output["OutputType"] if output else ""

    def depends_on_context(self, arguments: Sequence[api.FunctionArgument]) -> bool:
        """Whether a call with these arguments can give another result when only the unit's context has changed."""
        if any(argument.get("Evaluator") for argument in arguments):
            return True
        if self.reads_context == "if named":
            return any("functionContext" in str(argument.get("Value")) for argument in arguments)
        return self.reads_context

    def assign(self, arguments: Sequence[api.FunctionArgument]) -> list[list[api.FunctionArgument]]:
        """The arguments of each parameter, whether they came by position or by name."""
        names = [parameter.name for parameter in self.parameters]
        last = len(names) - 1 if self.signature["VarArgs"] else len(arguments)
        mixed = not all(argument.get("ParameterName") for argument in arguments)
        assigned: list[list[api.FunctionArgument]] = [[] for _ in names]
        for position, argument in enumerate(arguments):
            name, index = argument.get("ParameterName"), min(position, last)
            if name and name not in names:
                raise EngineError(f"there is no parameter {name[:100]!r}; it takes {', '.join(names) or 'none'}")
            if name and mixed and names.index(name) != index:
                raise EngineError(
                    f"argument {name} is out of order; beside unnamed ones it must be in its own position"
                )
            index = names.index(name) if name else index
            if index >= len(names):
                raise EngineError(f"too many arguments; it takes {', '.join(names) or 'none'}")
            if assigned[index] and not self.parameters[index].variadic:
                raise EngineError(f"argument {names[index]} is given twice")
            assigned[index].append(argument)
        for parameter, given in zip(self.parameters, assigned, strict=True):
            if parameter.required and not given:
                raise EngineError(f"argument {parameter.name} is required")
        return assigned


FUNCTIONS: dict[str, Function] = {}


def function(
    *toolchains: str,
    also: Sequence[str] = (),
    group: str = "",
    types: Sequence[str] = (),
    only_with: str = "",
    hermetic: bool = True,
    idempotent: bool = True,
    reads_context: ReadsContext = True,
    reads_live_revision: bool = False,
) -> Callable[[Implementation], Implementation]:
    """Register a function for these toolchains, or for all of them.

    Its name is the Python name with hyphens, and `also` gives further names. The docstring is its help text.
    The return annotation gives its kind: `None` mutates, `ValidationResult` validates, and all else only reads.
    `group` names the registry group that it visits, and `types` the resource types that it looks at.
    `only_with` names a parameter of a mutating function whose argument, unless it is `*`, must occur in some value of a
    unit for anything to happen there. A run then need not parse the other units.
    `reads_context` says whether the result can depend on `unit.context`, so that a trigger must run again when the
    context changes. It is true unless declared, because a stale pass could open a gate. "if named" is for a function
    that only hands the context to a CEL argument, which cannot reach it without naming `functionContext`.
    `reads_live_revision` says the same of `unit.live_revision`, which only a function that declares it is given.
    """

    def register(run: Implementation) -> Implementation:
        hints = get_type_hints(run, include_extras=True)
        declared = [*inspect.signature(run).parameters.values()][1:]
        if missing := {"return", *(parameter.name for parameter in declared)} - hints.keys():
            raise TypeError(f"{run.__qualname__} needs type annotations for: {', '.join(sorted(missing))}")
        parameters = tuple(Parameter.declared_as(parameter, hints[parameter.name]) for parameter in declared)
        mutating = hints["return"] is NoneType
        output_type, result_name, result_text = _OUTPUTS.get(hints["return"], _ANY_OUTPUT)
        output: api.FunctionOutput = {"ResultName": result_name, "Description": result_text, "OutputType": output_type}
        chosen = [*map(get_toolchain, toolchains or TOOLCHAINS)]
        visited = sorted({name for toolchain in chosen for name in toolchain.registry.types_in(group)})
        for name in (run.__name__.replace("_", "-"), *also):
            if name in FUNCTIONS:
                raise ValueError(f"there already is a function named {name}")
            signature: api.FunctionSignature = {
                "FunctionName": name,
                "Parameters": [parameter.to_json() for parameter in parameters],
                "RequiredParameters": sum(parameter.required for parameter in parameters),
                "VarArgs": any(parameter.variadic for parameter in parameters),
                "OutputInfo": None if mutating else output,
                "Mutating": mutating,
                "Validating": hints["return"] is api.ValidationResult,
                "Hermetic": hermetic,
                "Idempotent": idempotent,
                "Description": " ".join((run.__doc__ or "").split()),
                "FunctionType": "PathVisitor" if group else "Custom",
                "AffectedResourceTypes": [*types] or ([ANY_TYPE] if ANY_TYPE in visited else visited) or [ANY_TYPE],
                "Toolchains": [toolchain.name for toolchain in chosen],
            }
            if group:
                signature["AttributeName"] = group
            FUNCTIONS[name] = Function(name, run, parameters, signature, only_with, reads_context, reads_live_revision)
        return run

    return register
