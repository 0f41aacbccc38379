"""Searching the content of units, in their stored projections."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple, TypeVar
from uuid import UUID

from django.db.models import QuerySet
from more_itertools import chunked

from functions.languages.where.clues import clues
from functions.languages.where.content import Hit, content_finder
from functions.languages.where.syntax import parse_where
from functions.model.projection import ProjectedResource, as_projected, read_projection
from functions.model.registry import ANY_TYPE
from functions.toolchains.table import get_toolchain
from units.models import Unit
from units.models.sql import AmongIds
from units.store.queries.projections import CHUNK_UNITS, KEY, holds_any, read_each

T = TypeVar("T")


class ResourceMatch(NamedTuple):
    resource: ProjectedResource
    hits: list[Hit]


class ContentSearch:
    """One question, to ask of any units. A malformed expression raises EngineError."""

    def __init__(self, where_data: str, resource_type: str) -> None:
        self.finder = content_finder(where_data)
        self.resource_type = "" if resource_type == ANY_TYPE else resource_type
        type_clue = [{as_projected(self.resource_type)}] if self.resource_type else []
        self.prefilter = [holds_any(clue) for clue in (*clues(parse_where(where_data)), *type_clue)]

    def matching_ids(self, units: QuerySet[Unit]) -> Iterator[UUID]:
        """In the order of `units`. No more is read than the caller takes, give or take a chunk."""
        return (unit_id for unit_id, _ in self._found(units, lambda *unit: bool(self.in_projection(*unit))))

    def first(self, units: QuerySet[Unit], count: int) -> QuerySet[Unit]:
        return units.filter(AmongIds("pk", islice(self.matching_ids(units), count)))

    def matches(self, units: QuerySet[Unit]) -> dict[UUID, list[ResourceMatch]]:
        """For a page of units, since each match holds its resource."""
        return dict(self._found(units, self.in_projection))

    def _found(self, units: QuerySet[Unit], read: Callable[[str, str], T]) -> Iterator[tuple[UUID, T]]:
        candidates = units.prefetch_related(None).values_list(KEY, "toolchain")
        for chunk in chunked(candidates.iterator(CHUNK_UNITS), CHUNK_UNITS):
            found = read_each(dict(chunk), read, *self.prefilter)
            yield from ((UUID(key), found[key]) for key, _ in chunk if found.get(key))

    def in_projection(self, toolchain_name: str, projection: str) -> list[ResourceMatch]:
        toolchain = get_toolchain(toolchain_name)
        return [
            ResourceMatch(resource, hits)
            for resource in read_projection(projection)
            if self.resource_type in ("", resource.type) and (hits := self.finder(resource, toolchain)) is not None
        ]
