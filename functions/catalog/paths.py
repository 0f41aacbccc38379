"""Functions that read and write at a path that the caller gives."""

from typing import Annotated

from functions.api import AttributeValue
from functions.catalog.common import ResourceType, UserPath, builtin
from functions.engine.parameters import Param
from functions.errors import EngineError, ParseError
from functions.limits import check_result_size
from functions.model.attributes import at_path
from functions.model.draft import DraftResource, Unit
from functions.model.matching import find, select
from functions.model.registry import ANY_TYPE
from functions.mutations.fragments import Fragment, read_fragment
from functions.paths import Path, Segment
from functions.untyped import OWN_VALUE, typed
from functions.values import Place, Scalar, as_text, leaves, lookup


def _get(unit: Unit, resource_type: str, path: Path, data_type: str) -> list[AttributeValue]:
    return [attribute.report(data_type) for attribute in at_path(unit, unit.of_type(resource_type), path)]


def _set(unit: Unit, resource_type: str, path: Path, value: Scalar) -> None:
    with unit.for_upsert() as target:
        for attribute in at_path(target, target.of_type(resource_type), path, create=True):
            attribute.write(value)


@builtin()
def get_string_path(unit: Unit, resource_type: ResourceType, path: UserPath) -> list[AttributeValue]:
    """Read the strings at a path. A value of another type is an error."""
    return _get(unit, resource_type, path, "string")


@builtin()
def get_int_path(unit: Unit, resource_type: ResourceType, path: UserPath) -> list[AttributeValue]:
    """Read the integers at a path. A value of another type is an error."""
    return _get(unit, resource_type, path, "int")


@builtin()
def get_bool_path(unit: Unit, resource_type: ResourceType, path: UserPath) -> list[AttributeValue]:
    """Read the booleans at a path. A value of another type is an error."""
    return _get(unit, resource_type, path, "bool")


@builtin()
def set_string_path(
    unit: Unit, resource_type: ResourceType, path: UserPath, attribute_value: Annotated[str, Param("The new value")]
) -> None:
    """Write a string at a path, creating missing keys. It is quoted if it would read as another type."""
    _set(unit, resource_type, path, attribute_value)


@builtin()
def set_int_path(
    unit: Unit, resource_type: ResourceType, path: UserPath, attribute_value: Annotated[int, Param("The new value")]
) -> None:
    """Write an integer at a path, creating missing keys."""
    _set(unit, resource_type, path, attribute_value)


@builtin()
def set_bool_path(
    unit: Unit, resource_type: ResourceType, path: UserPath, attribute_value: Annotated[bool, Param("The new value")]
) -> None:
    """Write a boolean at a path, creating missing keys."""
    _set(unit, resource_type, path, attribute_value)


def _one_line(text: str) -> str:
    if not text.replace("\t", " ").isprintable():
        raise EngineError("must be one line of printable text")
    return text.strip()


@builtin()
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


@builtin(only_with="search-value")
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
                check_result_size(size)
                resource.set(place, resource.document.replaced_text(value, search_value, replace_value))


@builtin()
def get_path(unit: Unit, path: UserPath) -> list[AttributeValue]:
    """Read the values of any type at a path, in all resources."""
    return _get(unit, ANY_TYPE, path, "")


@builtin()
def set_path(
    unit: Unit, path: UserPath, value: Annotated[str, Param("The new value", example="{cpu: 100m}", data_type="YAML")]
) -> None:
    """Write a whole value at a path in all resources, creating missing keys and merging nothing.

    A path that ends in ?key=value replaces that element of the list, or appends one.
    """
    try:
        fragment = read_fragment(value, unit.toolchain)
    except ParseError as error:
        raise EngineError(f"argument value: {error}") from None
    with unit.for_upsert() as target:
        _set_fragment(target, path, fragment)


def _set_fragment(unit: Unit, path: Path, fragment: Fragment) -> None:
    last = path.segments[-1]
    if last.kind == "select" and not path.part:
        if path.descends:  # only where the element is there already
            lists = [(each.resource, each.place[:-1]) for each in at_path(unit, unit.resources, path, create=True)]
        else:
            parents = at_path(unit, unit.resources, Path(path.segments[:-1]), create=True)
            lists = [(each.resource, each.place) for each in parents]
        for resource, place in lists:
            _set_element(resource, place, last, fragment)
        return
    for attribute in at_path(unit, unit.resources, path, create=True):
        if path.part:
            attribute.write(as_text(fragment.value))
        else:
            attribute.resource.set(attribute.place, fragment.value)
            fragment.write_comments(attribute.resource, attribute.place)


def _set_element(resource: DraftResource, place: Place, selector: Segment, fragment: Fragment) -> None:
    elements, element = resource.get(place), fragment.value
    if not isinstance(elements, list | None) or not isinstance(element, dict):
        raise resource.error(place, "a path that ends in ?key=value needs a list there, and a map as the value")
    index = select(elements, selector.name, selector.value)
    if selector.name not in element:
        # The key takes the type that it has in the list, or else the type that it reads as.
        known = lookup(elements, (index or 0, selector.name))
        as_string = isinstance(known, str) or selector.name == "name"
        element = {selector.name: selector.value if as_string else typed(selector.value), **element}
    target = (*place, len(elements or ()) if index is None else index)
    resource.set(target, element)
    fragment.write_comments(resource, target)


@builtin()
def delete_path(unit: Unit, resource_type: ResourceType, path: UserPath) -> None:
    """Remove each key or list element that a path names."""
    if path.part:
        raise EngineError(f"#{path.part} is a part of a string, and cannot be removed")
    for resource in unit.of_type(resource_type):
        for place, value, _ in reversed(find(resource.data, path, nulls=True)):
            has_own_value = resource.untyped and isinstance(value, dict) and OWN_VALUE in value
            resource.delete((*place, OWN_VALUE) if has_own_value else place)
