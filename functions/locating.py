"""The line of each thing that a validation objects to."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from functions.api import AttributeValue, ResourceInfo
from functions.config import Config, Resource
from functions.errors import EngineError


class Objection(NamedTuple):
    message: str
    line: int | None
    path: str = ""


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
        """Of one ValidationResult. Details and attributes that are equal in number describe the same faults."""
        paired = len(details) == len(attributes)
        for position, attribute in enumerate(attributes):
            path, name = attribute["Path"], f"{attribute['ResourceType']} {attribute['ResourceName']}"
            message = details[position].removeprefix(f"{name}: ") if paired else f"{path} is not accepted"
            yield Objection(message, self.line(attribute, path), path)
        for detail in () if paired else details:
            resource = self._named_in(detail)
            yield Objection(detail, resource.line() if resource else None)

    def _named_in(self, detail: str) -> Resource | None:
        words = [word.strip(":,;") for word in detail.split()]
        pairs = (f"{first} {second}" for first, second in pairwise(words))
        return next((self._by_name[pair] for pair in pairs if pair in self._by_name), None)
