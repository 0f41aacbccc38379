"""Read and write typed values at the places that a registry group or a user's path names."""

from collections.abc import Iterable
from dataclasses import dataclass

from functions.api import AttributeValue
from functions.errors import EngineError
from functions.model.draft import DraftResource, Unit
from functions.model.matching import Bindings, Match, bind, find, find_or_make
from functions.model.registry import GENERAL_GROUP, Call, Entry, Site, View, path_with_arguments
from functions.paths import Path, format_path
from functions.untyped import OWN_VALUE, read_as
from functions.values import Place, Scalar, Value, as_text, type_name


@dataclass(slots=True)
class Attribute:
    """A place in a resource, or a named part of the string there."""

    resource: DraftResource
    place: Place
    part: str = ""
    entry: Entry | None = None
    bindings: Bindings = ()
    live: bool = False  # the resource is from LiveState
    view: View | None = None

    @property
    def is_text(self) -> bool:
        return isinstance(self._stored(), str)

    def suitable_setters(self) -> list[Call]:
        """The setters that a `kind` beside the value does not rule out."""
        setters = self.entry.setters if self.entry else ()
        return [setter for setter in setters if not setter.suits or setter.suits(self.resource, self.place)]

    @property
    def value(self) -> Value:
        value = self._stored()
        if not self.part:
            return value
        start, end = self._span() or (0, 0)
        return value[start:end]

    def report(self, data_type: str = "") -> AttributeValue:
        """The value as a function's output. With a type, a value of another type is an error."""
        value = read_as(self.value, data_type) if self.resource.untyped else self.value
        if isinstance(value, str):
            value = self.resource.document.shown_text(value)
        found = type_name(value)
        if data_type and found != data_type:
            raise self._wrong_type(data_type, value)
        result: AttributeValue = {
            **self.resource.info(),  # type: ignore[typeddict-item]
            "Path": format_path(self.place, self.part),
            "AttributeName": self.entry.attribute if self.entry else GENERAL_GROUP,
            "DataType": found if found in ("string", "int", "bool") else "JSON",
            "Value": value,
            "Index": 0,
        }
        if self.live:
            result["InLiveState"] = True
        if self.entry and (details := self.entry.details(self.bindings)):
            result["Info"] = details
        if not self.view and (comment := self.resource.comment(self.place)):
            result["Comment"] = comment
        return result

    def write(self, value: Scalar) -> None:
        """A string may take the place of any scalar; an int or a bool only that of its own kind."""
        old, self.resource.visited = self._stored(), True
        if isinstance(value, str):
            value = self.resource.document.stored_text(value)
        if self.resource.untyped:
            old = None if isinstance(old, dict) else read_as(old, type_name(value))
        if self.part:
            span = self._span()
            if not isinstance(value, str):
                raise self._wrong_type(type_name(value), old)
            if span is None:
                raise self.resource.error(self.place, f"the value has no #{self.part} to replace")
            value = old[: span[0]] + value + old[span[1] :]
        elif isinstance(old, dict | list) or not (old is None or isinstance(value, str) or type(old) is type(value)):
            raise self._wrong_type(type_name(value), old)
        if self.view:
            self._write_through(self.view, as_text(value))
        elif type(old) is not type(value) or old != value:
            self.resource.set(self.place, value)

    def _write_through(self, view: View, text: str) -> None:
        try:
            edits = view.edits(self.resource.data, text)
        except EngineError as error:
            raise self.resource.error(self.place, str(error)) from None
        for place, value in edits.items():
            self.resource.set(place, value)

    def _stored(self) -> Value:
        if self.view:
            return self.view.read(self.resource.data)
        value = self.resource.get(self.place)
        return value.get(OWN_VALUE, value) if self.resource.untyped and isinstance(value, dict) else value

    def _span(self) -> tuple[int, int] | None:
        if not (self.entry and self.entry.accessor):
            raise self.resource.error(self.place, f"no accessor is registered for #{self.part} here")
        text = self._stored()
        if not isinstance(text, str):
            raise self._wrong_type("string", text)
        found = self.entry.accessor.match(text)
        return found.span(self.part) if found and found[self.part] is not None else None

    def _wrong_type(self, wanted: str, value: Value) -> EngineError:
        return self.resource.error(self.place, f"the value is of type {type_name(value)}, not {wanted}")


def in_group(unit: Unit, group: str, *arguments: str, create: bool = False) -> list[Attribute]:
    """Every place of a registry group. Arguments fill its `%s` slots; a slot without one matches everything."""
    found = []
    for resource in unit.resources:
        for site, entry in unit.toolchain.registry.entries(group, resource):
            if not (entry.covers(resource) and site.is_picked_by(arguments)):
                continue
            path = path_with_arguments(entry.path, arguments)
            for place, _, bindings in matches(resource, path, create=create, start=site.place):
                if narrowed := entry.at(resource, place):
                    bound = site.bindings + bindings
                    found.append(Attribute(resource, place, path.part, narrowed, bound, view=site.view))
    return found


def at_path(unit: Unit, resources: Iterable[DraftResource], path: Path, *, create: bool = False) -> list[Attribute]:
    """Every place that a user's path names, with what the registry knows about it."""
    registry = unit.toolchain.registry
    if path.part and path.part not in registry.parts:
        raise EngineError(f"no accessor is registered for #{path.part}; put a key that holds # in double quotes")
    found = []
    for resource in resources:
        describe = registry.describer(resource)
        for match in matches(resource, path, create=create):
            found.append(described(resource, match.place, path.part, *describe(match.place, path.part)))  # noqa: PERF401
    return found


def described(resource: DraftResource, place: Place, part: str, site: Site, entry: Entry | None) -> Attribute:
    # Without a #part, a path names what is written there, and not the string that a view makes of it.
    if not (entry and entry.covers(resource)) or (site.view and not part):
        return Attribute(resource, place, part)
    bindings = site.bindings
    for depth, segment in enumerate(entry.every.segments, len(site.place)):
        bindings = bind(bindings, segment, place[depth], resource.get(place[: depth + 1]))
    texts = tuple((name, as_text(value)) for name, value in bindings)
    return Attribute(resource, place, part, entry, texts, view=site.view)


def matches(resource: DraftResource, path: Path, *, create: bool = False, start: Place = ()) -> list[Match]:
    data = resource.get(start) if start else resource.data
    try:
        found = find_or_make(data, path, untyped=resource.untyped) if create and not path.part else find(data, path)
    except EngineError as error:
        raise resource.error(start, str(error)) from None
    return [match._replace(place=start + match.place) for match in found] if start else found


def read_group(unit: Unit, group: str, *arguments: str) -> list[AttributeValue]:
    return [attribute.report() for attribute in in_group(unit, group, *arguments)]


def write_group(unit: Unit, group: str, *arguments: str, value: Scalar, create: bool = False) -> None:
    for attribute in in_group(unit, group, *arguments, create=create):
        attribute.write(value)
