"""The path registry: where each known kind of setting is found in each type of resource."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, Protocol

from more_itertools import map_reduce

from functions.api import AttributeDetails, FunctionArgument, FunctionInvocation
from functions.model.matching import Bindings, find
from functions.model.resource import Resource
from functions.paths import Path, format_path, parse_path
from functions.values import Place, Value, lookup

ANY_TYPE = "*"
GENERAL_GROUP = "attribute-value"
NAME_GROUP = "default-name"
NEEDED_GROUP = "needed-value"
PROVIDED_GROUP = "provided-value"
DETAIL_GROUP = "detail"
IMMUTABLE_GROUP = "immutable"
DISRUPTION = "disruption"  # with -critical, -high, -medium or -low, a group
ITSELF = "."  # the path of a shape's entry for the very place where the shape was found

Guard = Callable[[Resource, Place], bool]


@dataclass(frozen=True)
class Call:
    """A function with the arguments that are known without looking at a resource."""

    function: str
    arguments: Bindings = ()
    where: Guard | None = None  # for a setter: it applies only at places where this holds
    suits: Guard | None = None  # for a setter: where this fails, it is listed but may not supply the value

    def invocation(self, bindings: Bindings) -> FunctionInvocation:
        arguments: list[FunctionArgument] = [
            {"ParameterName": name, "Value": value} for name, value in (*self.arguments, *bindings)
        ]
        return {"FunctionName": self.function, "Arguments": arguments}


SET_DEFAULT_NAMES = Call("set-default-names")


@dataclass(frozen=True)
class Exceptions:
    """The types that an entry for all types skips: the rule, and the types known to fall under it."""

    applies: Callable[[Resource], bool]
    listed: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Entry:
    path: str
    attribute: str
    data_type: str = "string"
    getter: Call | None = None
    setters: tuple[Call, ...] = ()
    accessor: re.Pattern[str] | None = None  # its named groups are the path's #part
    exceptions: Exceptions | None = None

    @cached_property
    def every(self) -> Path:
        """The path with nothing in its slots, so that they match everything."""
        return path_with_arguments(self.path, ())

    def covers(self, resource: Resource) -> bool:
        return not (self.exceptions and self.exceptions.applies(resource))

    def at(self, resource: Resource, place: Place) -> "Entry | None":
        """The entry with only the setters that apply at a place, or None if it has setters and none does."""
        setters = [setter for setter in self.setters if not setter.where or setter.where(resource, place)]
        if len(setters) == len(self.setters):
            return self
        return replace(self, setters=tuple(setters)) if setters else None

    def details(self, bindings: Bindings) -> AttributeDetails:
        details: AttributeDetails = {}
        if self.getter:
            details["GetterInvocation"] = self.getter.invocation(bindings)
        if self.setters:
            details["SetterInvocations"] = [setter.invocation(bindings) for setter in self.setters]
        return details

    def to_json(self) -> dict[str, Any]:
        result: dict[str, Any] = {"Path": self.path, "AttributeName": self.attribute, "DataType": self.data_type}
        if details := self.details(()):
            result["Info"] = details
        if self.exceptions:
            result["TypeExceptions"] = {name: {} for name in self.exceptions.listed}
        if self.accessor:
            result |= {"EmbeddedAccessorType": "Regexp", "EmbeddedAccessorConfig": self.accessor.pattern}
        return result


class Typed(Protocol):
    """A resource, parsed or projected."""

    @property
    def type(self) -> str: ...
    @property
    def data(self) -> Value: ...


class View(Protocol):
    """A string that a resource's data spells in some other way, such as in several fields."""

    def read(self, data: Value) -> str: ...
    def edits(self, data: Value, text: str) -> dict[Place, str]:
        """What to write so that it reads as this text. Raises EngineError if nothing would do."""


class Site(NamedTuple):
    """Where a shape was found."""

    place: Place
    name: str = ""  # what the shape's parameter calls it; if empty, only * picks it
    view: View | None = None
    parameter: str = ""  # the shape fills this in

    @property
    def bindings(self) -> Bindings:
        return ((self.parameter, self.name),) if self.name else ()

    def is_picked_by(self, arguments: Sequence[str]) -> bool:
        return not (self.parameter and arguments) or arguments[0] in ("*", self.name)


WHOLE = Site(())


@dataclass(frozen=True, eq=False)
class Shape:
    """A structure that may stand anywhere in any type of resource. It takes the place of a type in `Registry.add`.

    The path of such an entry starts at the structure.
    """

    name: str  # listed where a type would be
    search: Callable[[Typed], Iterable[Site]]
    fixed: Mapping[str, str] = field(default_factory=dict)  # types that keep it at one path, and are not searched
    parameter: str = ""  # of the entries' functions: their first, which picks sites by name

    def sites(self, resource: Typed) -> list[Site]:
        return [site._replace(parameter=self.parameter) for site in self.search(resource)]


class _Plan(NamedTuple):
    """What a group has for one type."""

    own: list[tuple[Site, Entry]]
    shapes: list[Shape]
    shared: list[tuple[Site, Entry]]


class Registry:
    def __init__(self, versionless: Callable[[str], Hashable] = str) -> None:
        """What is registered for a type holds for all types with the same `versionless` value."""
        self._versionless = versionless
        self._types: dict[Hashable, str] = {}
        self._shapes: defaultdict[str, dict[str, Shape]] = defaultdict(dict)  # by group
        self.groups: dict[str, dict[str, dict[str, Entry]]] = {}
        self._plans = lru_cache(maxsize=4096)(self._plan)
        self.parts: set[str] = set()
        self._by_outline: defaultdict[str, dict[tuple[Place, str], Entry]] = defaultdict(dict)

    def add(self, groups: Sequence[str], owners: Iterable[str | Shape], entry: Entry) -> None:
        """A path that a group already has for a type or shape gains the entry's setters."""
        for owner in owners:
            if isinstance(owner, str):
                self._add(groups, owner, entry)
                continue
            for resource_type, start in owner.fixed.items():
                self._add(groups, resource_type, replace(entry, path=f"{start}.{entry.path}"))
            self._add(groups, owner.name, entry)
            for group in groups:
                self._shapes[group][owner.name] = owner

    def _add(self, groups: Sequence[str], owner: str, entry: Entry) -> None:
        self._plans.cache_clear()
        path = entry.every
        outline = tuple(segment.name if segment.kind == "key" else 0 for segment in path.segments)
        self.parts.add(path.part)
        self._types.setdefault(self._versionless(owner), owner)
        for group in groups:
            entries = self.groups.setdefault(group, {}).setdefault(owner, {})
            known = entries.get(entry.path)
            entries[entry.path] = replace(known, setters=known.setters + entry.setters) if known else entry
            if group == GENERAL_GROUP:
                self._by_outline[owner][outline, path.part] = entries[entry.path]
            elif entry.accessor:  # so that a path with this #part can be handed back to a setter
                self._by_outline[owner].setdefault((outline, path.part), entry)

    def known_type(self, resource_type: str) -> str:
        """The version of a type under which its entries are registered."""
        return self._types.get(self._versionless(resource_type), resource_type)

    def add_reference(self, target: str, owners: Sequence[str | Shape], entry: Entry) -> None:
        """Register a field that names a resource of the target type.

        The group for that type leaves out the places where a `kind` beside the field names another type.
        """
        self.add((NEEDED_GROUP,), owners, entry)
        strict = tuple(replace(setter, where=setter.where or setter.suits) for setter in entry.setters)
        self.add((reference_group(target),), owners, replace(entry, setters=strict))

    def types_in(self, group: str) -> list[str]:
        return [ANY_TYPE] if group in self._shapes else [*self.groups.get(group, ())]

    def _plan(self, group: str, resource_type: str) -> _Plan:
        by_type, known = self.groups.get(group, {}), self.known_type(resource_type)
        own = by_type.get(known, {})
        shared = [entry for entry in by_type.get(ANY_TYPE, {}).values() if entry.path not in own]
        shapes = [shape for shape in self._shapes.get(group, {}).values() if known not in shape.fixed]
        return _Plan([(WHOLE, entry) for entry in own.values()], shapes, [(WHOLE, entry) for entry in shared])

    def entries(self, group: str, resource: Typed) -> list[tuple[Site, Entry]]:
        """Each entry of a group, with the site at which its path starts. Exceptions are not applied."""
        own, shapes, shared = self._plans(group, resource.type)
        for shape in shapes:
            if sites := shape.sites(resource):
                own = own + [(site, entry) for site in sites for entry in self.groups[group][shape.name].values()]
        return own + shared

    def values(self, group: str, resource: Typed) -> Iterator[tuple[Place, Entry, Value]]:
        """The values of a group, read from data alone. An entry's #part is not cut out."""
        for site, entry in self.entries(group, resource):
            if site.view:
                yield site.place, entry, site.view.read(resource.data)
                continue
            start = lookup(resource.data, site.place) if site.place else resource.data
            for place, value, _ in find(start, entry.every):
                yield site.place + place, entry, value

    def describer(self, resource: Typed) -> Callable[[Place, str], tuple[Site, Entry | None]]:
        """Tells what is known about a place and #part that a user's own path has found. Exceptions are not applied."""
        sites: dict[Place, list[tuple[str, Site]]] | None = None

        def describe(place: Place, part: str) -> tuple[Site, Entry | None]:
            nonlocal sites
            outline = tuple(0 if isinstance(step, int) else step for step in place)
            for owner in (self.known_type(resource.type), ANY_TYPE):
                if entry := self._by_outline.get(owner, {}).get((outline, part)):
                    return WHOLE, entry
            if sites is None:
                shapes = self._plans(GENERAL_GROUP, resource.type).shapes
                found = ((shape.name, site) for shape in shapes for site in shape.sites(resource))
                sites = map_reduce(found, lambda each: each[1].place)
            for depth in range(len(place), -1, -1) if sites else ():
                for name, site in sites.get(place[:depth], ()):
                    if entry := self._by_outline[name].get((outline[depth:], part)):
                        return site, entry
            return WHOLE, None

        return describe

    def to_json(self) -> dict[str, Any]:
        return {
            group: {name: {path: e.to_json() for path, e in entries.items()} for name, entries in by_type.items()}
            for group, by_type in sorted(self.groups.items())
        }


def name_registry(name_place: Place, versionless: Callable[[str], Hashable] = str) -> Registry:
    """A registry that knows only where resources keep their names."""
    registry = Registry(versionless)
    entry = Entry(format_path(name_place), "resource-name", setters=(SET_DEFAULT_NAMES,))
    registry.add((NAME_GROUP, GENERAL_GROUP), (ANY_TYPE,), entry)
    return registry


def getter_setter_entry(
    path: str, attribute: str, name: str, data_type: str = "string", accessor: re.Pattern[str] | None = None
) -> Entry:
    """An entry that the functions get-<name> and set-<name> visit."""
    return Entry(path, attribute, data_type, Call(f"get-{name}"), (Call(f"set-{name}"),), accessor)


def reference_group(target: str) -> str:
    return f"resource-name/{target}"


def reference_setter(target: str, where: Guard | None = None, suits: Guard | None = None) -> Call:
    return Call("set-references-of-type", (("resource-type", target),), where, suits)


@lru_cache(maxsize=4096)
def path_with_arguments(pattern: str, arguments: tuple[str, ...]) -> Path:
    if pattern.partition("#")[0] == ITSELF:
        return Path((), pattern.partition("#")[2])
    return parse_path(pattern).with_arguments(arguments)
