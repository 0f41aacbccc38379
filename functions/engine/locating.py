"""Find the line of the text that each failure of a validation refers to."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, pairwise
from typing import NamedTuple

from functions.api import AttributeValue, ResourceInfo
from functions.errors import EngineError
from functions.model.config import Config
from functions.model.resource import Resource
from functions.paths import format_path
from functions.values import Place

LONGEST_PLACE = 2000
MOST_POINTED_AT = 20
_POINTER = "; look at "


class Objection(NamedTuple):
    message: str
    line: int | None
    path: str = ""


def pointing(detail: str, places: Sequence[Place]) -> str:
    """A detail that names a resource, with the paths in it at which a `Locator` will report it."""
    return detail + _POINTER + ", ".join(map(format_path, places[:MOST_POINTED_AT])) if places else detail


class Locator:
    def __init__(self, config: Config) -> None:
        self._by_name = {str(resource): resource for resource in reversed(config.resources)}

    def line(self, info: ResourceInfo, path: str = "") -> int | None:
        if resource := self._by_name.get(f"{info['ResourceType']} {info['ResourceName']}"):
            with suppress(EngineError):  # a plug-in's path may be one that cannot be read
                return resource.line(path)
            return resource.line()
        return None

    def objections(self, details: Sequence[str], attributes: Sequence[AttributeValue]) -> Iterator[Objection]:
        """The failures of one ValidationResult, each with its line.

        A detail that begins with a failed attribute's resource and path is taken to describe that attribute.
        """
        places = {f"{each['ResourceType']} {each['ResourceName']}: {each['Path']}": each for each in attributes}
        explained = set()
        for detail in details:
            starts = accumulate(detail[:LONGEST_PLACE].split(": "), lambda start, more: f"{start}: {more}")
            if place := next((start for start in starts if start in places), None):
                explained.add(place)
                path = places[place]["Path"]
                yield Objection(path + detail.removeprefix(place), self.line(places[place], path), path)
            elif (resource := self.named_in(detail)) and _POINTER in detail:
                message, _, paths = detail.rpartition(_POINTER)
                for path in paths.split(", "):
                    explained.add(f"{resource}: {path}")
                    yield Objection(message + _POINTER + path, self.line(resource.info(), path), path)
            else:
                yield Objection(detail, resource.line() if resource else None)
        for place, attribute in places.items():
            if place not in explained:
                path = attribute["Path"]
                yield Objection(f"does not accept {path}", self.line(attribute, path), path)

    def named_in(self, detail: str) -> Resource | None:
        words = [word.strip(":,;") for word in detail.split()]
        pairs = (f"{first} {second}" for first, second in pairwise(words))
        return next((self._by_name[pair] for pair in pairs if pair in self._by_name), None)
