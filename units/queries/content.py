"""Searching the content of units, in their stored projections."""

import operator
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import islice
from typing import NamedTuple
from uuid import UUID

from django.db.models import Q, QuerySet, Value
from django.db.models.functions import StrIndex
from django.db.models.lookups import GreaterThan

from functions.projection import ProjectedResource, as_projected, read_projection
from functions.registry import ANY_TYPE
from functions.toolchains import get_toolchain
from functions.where.clues import clues
from functions.where.content import Hit, content_finder
from functions.where.syntax import parse_where
from units.models import Projection, Unit
from units.queries.sql import AmongIds

CHUNK_UNITS = 500
CHUNK_BYTES = 8 * 1024 * 1024


class ResourceMatch(NamedTuple):
    resource: ProjectedResource
    hits: list[Hit]


class ContentSearch:
    """One question, to ask of any units. A malformed expression raises EngineError."""

    def __init__(self, where_data: str, resource_type: str) -> None:
        self.finder = content_finder(where_data)
        self.resource_type = "" if resource_type == ANY_TYPE else resource_type
        type_clue = [{as_projected(self.resource_type)}] if self.resource_type else []
        self.prefilter = [_holds_any(clue) for clue in (*clues(parse_where(where_data)), *type_clue)]

    def matching_ids(self, units: QuerySet[Unit]) -> Iterator[UUID]:
        """In the order of `units`. No more is read than the caller takes, give or take a chunk."""
        return (unit_id for unit_id, _ in self.matches(units))

    def first(self, units: QuerySet[Unit], count: int) -> QuerySet[Unit]:
        return units.filter(AmongIds("pk", islice(self.matching_ids(units), count)))

    def matches(self, units: QuerySet[Unit]) -> Iterator[tuple[UUID, list[ResourceMatch]]]:
        candidates = units.prefetch_related(None).values_list("pk", "toolchain", "projection__size")
        for chunk in _chunks(candidates.iterator(CHUNK_UNITS)):
            rows = Projection.objects.filter(AmongIds("pk", (unit_id for unit_id, _ in chunk)), *self.prefilter)
            projections = dict(rows.values_list("pk", "resources"))
            for unit_id, toolchain in chunk:
                if (projection := projections.get(unit_id)) and (found := self._in_unit(toolchain, projection)):
                    yield unit_id, found

    def _in_unit(self, toolchain_name: str, projection: str) -> list[ResourceMatch]:
        toolchain = get_toolchain(toolchain_name)
        return [
            ResourceMatch(resource, hits)
            for resource in read_projection(projection)
            if self.resource_type in ("", resource.type) and (hits := self.finder(resource, toolchain)) is not None
        ]


def _holds_any(pieces: Iterable[str]) -> Q:
    return reduce(operator.or_, (Q(GreaterThan(StrIndex("resources", Value(piece)), 0)) for piece in pieces))


def _chunks(candidates: Iterable[tuple[UUID, str, int]]) -> Iterator[Sequence[tuple[UUID, str]]]:
    chunk, total = [], 0
    for unit_id, toolchain, size in candidates:
        chunk.append((unit_id, toolchain))
        total += size
        if len(chunk) == CHUNK_UNITS or total >= CHUNK_BYTES:
            yield chunk
            chunk, total = [], 0
    if chunk:
        yield chunk
