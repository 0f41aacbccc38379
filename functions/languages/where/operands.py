"""What the left side of a term on content names in a resource: a path, its identity, or a kind of setting."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from operator import attrgetter
from typing import NamedTuple, TypeAlias

from functions.errors import EngineError
from functions.languages.where.syntax import Term
from functions.model.matching import find
from functions.model.projection import ProjectedResource
from functions.model.registry import Entry
from functions.model.resource import Resource
from functions.model.toolchain import Toolchain
from functions.paths import Path, parse_path
from functions.toolchains.table import TOOLCHAINS
from functions.values import Place, Value

AnyResource: TypeAlias = Resource | ProjectedResource

IDENTITY_FIELDS = {
    "ConfigHub.ResourceType": attrgetter("type"),
    "ConfigHub.ResourceName": attrgetter("name"),
    "ConfigHub.ResourceNameWithoutScope": attrgetter("short_name"),
    "ConfigHub.ResourceCategory": attrgetter("category"),
}
ATTRIBUTE = "ConfigHub.Attribute."


class OperandValue(NamedTuple):
    place: Place
    part: str
    value: Value  # None where the right side of a split path is absent
    entry: Entry | None = None  # knows how to cut out the part


Operand: TypeAlias = Callable[[AnyResource, Toolchain], Iterator[OperandValue]]


def operand(term: Term) -> Operand:
    if identity := IDENTITY_FIELDS.get(term.path):
        return lambda resource, _: iter([OperandValue((), "", identity(resource))])
    return _attribute(term) if term.path.startswith(ATTRIBUTE) else _path(term)


def split_path(term: Term) -> tuple[Path, Path]:
    """The path to the nodes, and the one that is read inside each."""
    try:
        path = parse_path(term.path)
    except EngineError as error:
        raise term.error(str(error)) from None
    segments = path.segments
    split = next((index for index, segment in enumerate(segments) if segment.guarded), len(segments))
    if any(segment.kind != "key" for segment in segments[split:]):
        raise term.error("only keys and indexes may follow .|")
    if any(segment.kind == "append" for segment in segments):
        raise term.error("the path segment - only adds elements")
    if path.part and not any(path.part in toolchain.registry.parts for toolchain in TOOLCHAINS.values()):
        raise term.error(f"no accessor is registered for #{path.part}; put a key that holds # in double quotes")
    return Path(segments[:split]), Path(segments[split:], path.part)


@cache
def attribute_names() -> list[str]:
    """The registry groups that hold one kind of setting, at places that their paths alone decide."""
    fit: dict[str, bool] = {}
    for toolchain in TOOLCHAINS.values():
        for group, by_type in toolchain.registry.groups.items():
            entries = [entry for paths in by_type.values() for entry in paths.values()]
            fit[group] = fit.get(group, True) and all(_is_plain(entry, group) for entry in entries)
    return sorted(group for group in fit if fit[group])


def _is_plain(entry: Entry, group: str) -> bool:
    conditional = entry.exceptions or any(setter.where for setter in entry.setters)
    return entry.attribute == group and entry.data_type != "JSON" and not conditional


def _path(term: Term) -> Operand:
    nodes, inside = split_path(term)

    def values(resource: AnyResource, toolchain: Toolchain) -> Iterator[OperandValue]:
        for place, node, _ in find(resource.data, nodes):
            if not inside.segments:
                yield OperandValue(place, inside.part, node)
            elif inner := find(node, inside):
                yield OperandValue(place + inner[0].place, inside.part, inner[0].value)
            else:
                yield OperandValue(place + tuple(segment.name for segment in inside.segments), inside.part, None)

    return _with_entries(values) if inside.part else values


def _attribute(term: Term) -> Operand:
    group = term.path.removeprefix(ATTRIBUTE)
    if group not in attribute_names():
        raise term.error(f"unknown attribute {group[:100]}; known here: {', '.join(attribute_names())}")

    def values(resource: AnyResource, toolchain: Toolchain) -> Iterator[OperandValue]:
        for place, entry, value in toolchain.registry.values(group, resource):
            yield OperandValue(place, entry.every.part, value, entry)

    return values


def _with_entries(plain: Operand) -> Operand:
    def values(resource: AnyResource, toolchain: Toolchain) -> Iterator[OperandValue]:
        describe = toolchain.registry.describer(resource)
        for place, part, value, _ in plain(resource, toolchain):
            site, entry = describe(place, part)
            yield OperandValue(place, part, site.view.read(resource.data) if site.view else value, entry)

    return values


def part_of(found: OperandValue) -> str:
    if not (found.entry and found.entry.accessor and isinstance(found.value, str)):
        raise EngineError(f"no accessor is registered for #{found.part} here")
    pieces: re.Match[str] | None = found.entry.accessor.match(found.value)
    return (pieces[found.part] or "") if pieces else ""
