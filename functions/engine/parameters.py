"""A function's parameters: how they are declared, and how arguments are cast and checked against them."""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import re2

from functions.api import FunctionParameter
from functions.errors import EngineError
from functions.values import Value, type_name

_INTEGER = re.compile(r"[-+]?[0-9]{1,100}")
_SURROGATE = re.compile("[\ud800-\udfff]")
_BOOLEANS = {
    **dict.fromkeys(["1", "t", "T", "true", "True", "TRUE"], True),
    **dict.fromkeys(["0", "f", "F", "false", "False", "FALSE"], False),
}


@dataclass(frozen=True)
class Param:
    """Describes a parameter, as in `replicas: Annotated[int, Param("How many pods to run", minimum=0)]`."""

    description: str = ""
    example: str = ""
    regexp: str = ""
    minimum: int | None = None
    maximum: int | None = None
    data_type: str = ""  # for a string in some language, such as CEL
    parse: Callable[[str], Any] | None = None  # checks the string and gives what the function receives
    optional: bool = False  # for a variadic parameter, which Python gives no default
    name: str = ""  # where it is not the Python name with hyphens


@dataclass(frozen=True)
class Parameter:
    name: str
    data_type: str
    spec: Param
    choices: tuple[str, ...]
    default: Any
    variadic: bool

    @classmethod
    def declared_as(cls, parameter: inspect.Parameter, annotation: Any) -> "Parameter":
        spec = Param()
        while get_origin(annotation) in (Annotated, Union, UnionType):
            annotation, *extras = (part for part in get_args(annotation) if part is not NoneType)
            spec = next((extra for extra in reversed(extras) if isinstance(extra, Param)), spec)
        choices = get_args(annotation) if get_origin(annotation) is Literal else ()
        scalar = "enum" if choices else {int: "int", bool: "bool", str: "string"}.get(annotation)
        if not scalar and not spec.parse:
            raise TypeError(f"parameter {parameter.name} must be a str, int, bool or Literal, or have Param(parse=…)")
        name = spec.name or parameter.name.replace("_", "-")
        variadic = parameter.kind is parameter.VAR_POSITIONAL
        return cls(name, spec.data_type or scalar or "string", spec, choices, parameter.default, variadic)

    @property
    def required(self) -> bool:
        return self.default is inspect.Parameter.empty and not self.spec.optional

    def to_json(self) -> FunctionParameter:
        spec = self.spec
        result: FunctionParameter = {
            "ParameterName": self.name,
            "Description": spec.description,
            "Required": self.required,
            "DataType": self.data_type,
        }
        if spec.example:
            result["Example"] = spec.example
        if spec.regexp:
            result["Regexp"] = spec.regexp
        if spec.minimum is not None:
            result["Min"] = spec.minimum
        if spec.maximum is not None:
            result["Max"] = spec.maximum
        if self.choices:
            result["EnumValues"] = [*self.choices]
        return result

    def cast(self, value: Value) -> Any:
        """Messages never quote the value, because arguments may be secret."""
        if self.data_type == "int":
            return self._integer(value)
        if self.data_type == "bool":
            value = _BOOLEANS.get(value) if isinstance(value, str) else value
            if not isinstance(value, bool):
                raise EngineError("must be true or false")
            return value
        if not isinstance(value, str):
            raise EngineError(f"must be a string, not {type_name(value)}")
        if _SURROGATE.search(value):
            raise EngineError("holds half of a surrogate pair, which is not valid Unicode")
        if self.choices and value not in self.choices:
            raise EngineError(f"must be one of {', '.join(self.choices)}")
        if self.spec.regexp and not self._pattern.fullmatch(value):
            hint = f"such as {self.spec.example}" if self.spec.example else f"matching {self.spec.regexp}"
            raise EngineError(f"is not well formed; expected a value {hint}")
        return self.spec.parse(value) if self.spec.parse else value

    @cached_property
    def _pattern(self) -> Any:
        return re2.compile(self.spec.regexp)

    def _integer(self, value: Value) -> int:
        if (isinstance(value, str) and _INTEGER.fullmatch(value)) or (isinstance(value, float) and value.is_integer()):
            value = int(value)
        if type(value) is not int:
            raise EngineError("must be a whole number")
        lowest = -(2**63) if self.spec.minimum is None else self.spec.minimum
        highest = 2**63 - 1 if self.spec.maximum is None else self.spec.maximum
        if not lowest <= value <= highest:
            raise EngineError(f"must be at least {lowest}" if value < lowest else f"must be at most {highest}")
        return value
