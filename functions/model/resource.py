"""One resource of a unit: its identity, its data, and its place in the text."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from functions.api import ResourceInfo
from functions.formats.document import Document
from functions.formats.yaml.document import YamlDocument
from functions.formats.yaml.dump import to_yaml
from functions.model.matching import find
from functions.paths import Path, parse_path
from functions.values import Place, SourcedMap, Value, lookup


class Identity(NamedTuple):
    place: Place  # in the document
    type: str
    name: str  # with its scope
    short_name: str
    category: str


T = TypeVar("T")


class Resource:
    """One resource. `data` is shared with other trees and must not be changed in place."""

    def __init__(self, document: Document, identity: Identity, facts: dict[Any, Any]) -> None:
        self.document, self.identity, self.facts = document, identity, facts
        self.place, self.type, self.name, self.short_name, self.category = identity
        self.data: Value = lookup(document.roots, self.place)

    def __str__(self) -> str:
        return f"{self.type} {self.name}"

    def info(self) -> ResourceInfo:
        return {
            "ResourceName": self.name,
            "ResourceNameWithoutScope": self.short_name,
            "ResourceType": self.type,
            "ResourceCategory": self.category,
        }

    def get(self, place: Place) -> Value:
        return lookup(self.data, place)

    def swaps_since(self, old: "Resource") -> list[Place] | None:
        """The places that differ, in order, if an edit is known to have given only those scalars other values."""
        return self.document.swaps_between(old.data, self.data, int(self.place[0]))

    def comment(self, place: Place) -> str:
        return self.document.comment((*self.place, *place))

    def line(self, path: str = "") -> int:
        """The line of the first place that a path names, or else of the deepest part of it that exists."""
        segments = parse_path(path).segments if path else ()
        found = (find(self.data, Path(segments[:length])) for length in range(len(segments), -1, -1))
        return self.document.line((*self.place, *next(filter(None, found))[0].place))

    def source(self) -> str:
        """The resource's text in the unit's own format."""
        return self.document.source(self.place)

    def yaml(self, place: Place = ()) -> str:
        """The resource, or a value in it, as YAML; with its comments if that is the unit's format."""
        if isinstance(self.document, YamlDocument):
            return self.document.source((*self.place, *place))
        return to_yaml(self.get(place))

    def portable(self, place: Place = ()) -> Value:
        """The value at a place, in a form that keeps its comments and spelling when it is written elsewhere."""
        value, whole_place = self.get(place), (*self.place, *place)
        if isinstance(self.document, YamlDocument) and isinstance(value, dict):
            source = self.document.chunk(int(whole_place[0])).source(whole_place[1:])
            # If the value was edited since it was read, `source` is stale. Each write is read back, which corrects
            # that.
            return SourcedMap(value, source) if source else value
        return value

    def unit_fact(self, derive: Callable[[Document], T]) -> T:
        """Something derived from the whole unit, worked out once for all of its resources."""
        if derive not in self.facts:
            self.facts[derive] = derive(self.document)
        fact: T = self.facts[derive]
        return fact
