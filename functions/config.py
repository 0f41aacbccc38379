"""A unit's text, parsed into resources."""

from collections.abc import Callable
from typing import Any, TypeVar

from functions.api import ResourceInfo
from functions.collector import collector_paused
from functions.errors import ParseError
from functions.formats.document import Document
from functions.formats.fences import blame_fence, refuse_fence_keys
from functions.formats.yaml.document import YamlDocument
from functions.formats.yaml.dump import to_yaml
from functions.formats.yaml.scalars import CORE
from functions.limits import check_text
from functions.matching import find
from functions.paths import Path, parse_path
from functions.toolchain import Identity, Toolchain
from functions.toolchains import get_toolchain
from functions.values import Place, SourcedMap, Value, lookup

T = TypeVar("T")


class Config:
    """It never changes, so one parse can serve any number of functions."""

    def __init__(self, toolchain: Toolchain, document: Document) -> None:
        self.toolchain, self.document, self.text = toolchain, document, document.text
        facts: dict[Any, Any] = {}
        # Resources do not point back at their config, so that a parse is freed without the cycle collector.
        self.resources = [Resource(document, identity, facts) for identity in toolchain.identify(document)]

    @classmethod
    def parse(cls, toolchain_name: str, text: str) -> "Config":
        toolchain = get_toolchain(toolchain_name)
        check_text(text)
        with collector_paused(text):
            try:
                document = toolchain.parse(text)
            except ParseError as error:
                raise blame_fence(error, text) from None
            if toolchain.untyped:
                refuse_fence_keys(document)
            return cls(toolchain, document)

    @classmethod
    def from_yaml(cls, toolchain_name: str, text: str) -> "Config":
        """The resources of any toolchain, from the YAML form that get-resources gives."""
        toolchain = get_toolchain(toolchain_name)
        if toolchain.syntax == "yaml":
            return cls.parse(toolchain_name, text)
        check_text(text)
        return cls(toolchain, YamlDocument.parse(text, CORE))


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
        """A value that takes its comments and spelling along to wherever it is written."""
        value, whole_place = self.get(place), (*self.place, *place)
        if isinstance(self.document, YamlDocument) and isinstance(value, dict):
            source = self.document.chunk(int(whole_place[0])).source(whole_place[1:])
            # If the value was edited since it was read, the proof of the write mends the difference.
            return SourcedMap(value, source) if source else value
        return value

    def unit_fact(self, derive: Callable[[Document], T]) -> T:
        """Something derived from the whole unit, worked out once for all of its resources."""
        if derive not in self.facts:
            self.facts[derive] = derive(self.document)
        fact: T = self.facts[derive]
        return fact
