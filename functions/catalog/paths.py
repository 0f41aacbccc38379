"""Functions that read and write at a path that the caller gives."""

from typing import Annotated

from functions.api import AttributeValue
from functions.attributes import at_path
from functions.catalog.common import ResourceType, UserPath
from functions.draft import Unit
from functions.errors import EngineError
from functions.function import function
from functions.limits import LIMITS
from functions.parameters import Param
from functions.paths import Path
from functions.values import Scalar, as_text, leaves


def _get(unit: Unit, resource_type: str, path: Path, data_type: str) -> list[AttributeValue]:
    return [attribute.report(data_type) for attribute in at_path(unit, unit.of_type(resource_type), path)]


def _set(unit: Unit, resource_type: str, path: Path, value: Scalar) -> None:
    for attribute in at_path(unit, unit.of_type(resource_type), path, create=True):
        attribute.write(value)


@function()
def get_string_path(unit: Unit, resource_type: ResourceType, path: UserPath) -> list[AttributeValue]:
    """Read the strings at a path. A value of another type is an error."""
    return _get(unit, resource_type, path, "string")


@function()
def get_int_path(unit: Unit, resource_type: ResourceType, path: UserPath) -> list[AttributeValue]:
    """Read the integers at a path. A value of another type is an error."""
    return _get(unit, resource_type, path, "int")


@function()
def get_bool_path(unit: Unit, resource_type: ResourceType, path: UserPath) -> list[AttributeValue]:
    """Read the booleans at a path. A value of another type is an error."""
    return _get(unit, resource_type, path, "bool")


@function()
def set_string_path(
    unit: Unit, resource_type: ResourceType, path: UserPath, attribute_value: Annotated[str, Param("The new value")]
) -> None:
    """Write a string at a path, creating missing keys. It is quoted if it would read as another type."""
    _set(unit, resource_type, path, attribute_value)


@function()
def set_int_path(
    unit: Unit, resource_type: ResourceType, path: UserPath, attribute_value: Annotated[int, Param("The new value")]
) -> None:
    """Write an integer at a path, creating missing keys."""
    _set(unit, resource_type, path, attribute_value)


@function()
def set_bool_path(
    unit: Unit, resource_type: ResourceType, path: UserPath, attribute_value: Annotated[bool, Param("The new value")]
) -> None:
    """Write a boolean at a path, creating missing keys."""
    _set(unit, resource_type, path, attribute_value)


def _one_line(text: str) -> str:
    if not text.replace("\t", " ").isprintable():
        raise EngineError("must be one line of printable text")
    return text.strip()


@function()
def set_path_comment(
    unit: Unit,
    resource_type: ResourceType,
    path: UserPath,
    comment: Annotated[str, Param("The comment without its mark; empty removes it", parse=_one_line)],
) -> None:
    """Replace the end-of-line comment of each value at a path."""
    for attribute in at_path(unit, unit.of_type(resource_type), path):
        attribute.resource.set_comment(attribute.place, comment)


def _not_empty(text: str) -> str:
    if not text:
        raise EngineError("must not be empty")
    return text


@function()
def search_replace(
    unit: Unit,
    search_value: Annotated[str, Param("The literal text to look for", example="old.example.com", parse=_not_empty)],
    replace_value: Annotated[str, Param("What to put in its place", example="new.example.com")],
) -> None:
    """Replace a text wherever it occurs in a string value. Keys and comments stay as they are."""
    size = len(unit.config.text)
    for resource in unit.resources:
        for place, leaf in [*leaves(resource.data)]:
            value = as_text(leaf) if resource.untyped else leaf
            if isinstance(value, str) and (count := value.count(search_value)):
                size += count * (len(replace_value) - len(search_value))
                if size > LIMITS.unit_bytes:
                    raise EngineError(f"the result would have too many bytes; {LIMITS.describe('unit_bytes')}")
                resource.set(place, value.replace(search_value, replace_value))
