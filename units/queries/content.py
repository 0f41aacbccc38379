"""Searching the content of units, in their stored projections."""

import operator
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import islice
from typing import NamedTuple, TypeVar
from uuid import UUID

from django.db.models import Q, QuerySet, TextField, Value
from django.db.models.functions import Cast, StrIndex
from django.db.models.lookups import GreaterThan

from functions.opentofu import OPENTOFU
from functions.projection import NO_RESOURCES, ProjectedResource, as_projected, read_projection
from functions.registry import ANY_TYPE
from functions.toolchains import get_toolchain
from functions.where.clues import clues
from functions.where.content import Hit, content_finder
from functions.where.syntax import parse_where
from units.models import Projection, Unit
from units.queries.sql import AmongIds

CHUNK_UNITS = 500
CHUNK_BYTES = 8 * 1024 * 1024

T = TypeVar("T")
Key = TypeVar("Key", UUID, str)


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
        # IDs stay text until a unit matches: making 10,000 UUID objects takes a third as long as the search.
        key = Cast("pk", TextField())
        candidates = units.prefetch_related(None).values_list(key, "toolchain", "projection__size")
        for chunk in chunks(candidates.iterator(CHUNK_UNITS)):
            rows = Projection.objects.filter(AmongIds("pk", (unit_id for unit_id, _ in chunk)), *self.prefilter)
            projections = dict(rows.values_list(key, "resources"))
            for unit_id, toolchain in chunk:
                if (projection := projections.get(unit_id)) and (found := self._in_unit(toolchain, projection)):
                    yield UUID(unit_id), found

    def _in_unit(self, toolchain_name: str, projection: str) -> list[ResourceMatch]:
        toolchain = get_toolchain(toolchain_name)
        return [
            ResourceMatch(resource, hits)
            for resource in read_projection(projection)
            if self.resource_type in ("", resource.type) and (hits := self.finder(resource, toolchain)) is not None
        ]


def lacking_all(units: Sequence[Unit], texts: Sequence[str]) -> set[UUID]:
    """The units in whose data none of the texts occurs. HCL is never among them, as its data escapes some text."""
    plain = (unit.pk for unit in units if unit.toolchain != OPENTOFU.name)
    rows = Projection.objects.filter(AmongIds("pk", plain)).exclude(_holds_any(map(as_projected, texts)))
    return set(rows.exclude(resources=NO_RESOURCES).values_list("pk", flat=True))


def _holds_any(pieces: Iterable[str]) -> Q:
    return reduce(operator.or_, (Q(GreaterThan(StrIndex("resources", Value(piece)), 0)) for piece in pieces))


def chunks(candidates: Iterable[tuple[Key, T, int]]) -> Iterator[Sequence[tuple[Key, T]]]:
    """Groups of units whose projections can be read at once, given each one's ID, details and projection size."""
    chunk, total = [], 0
    for unit_id, details, size in candidates:
        chunk.append((unit_id, details))
        total += size
        if len(chunk) == CHUNK_UNITS or total >= CHUNK_BYTES:
            yield chunk
            chunk, total = [], 0
    if chunk:
        yield chunk
