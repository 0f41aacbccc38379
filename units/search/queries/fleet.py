"""One attribute or path across units and spaces, read from the stored projections."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, groupby
from operator import attrgetter
from typing import Any

from django.db.models import Case, F, Q, QuerySet, TextField, When
from more_itertools import chunked

from functions.engine.attribute_reader import AttributeReader, FoundValue
from functions.errors import EngineError
from functions.languages.where.operands import ATTRIBUTE
from functions.languages.where.syntax import WhereError
from functions.values import canonical
from units.common.errors import Invalid
from units.models import Actor, Organization, Space, Unit
from units.models.sql import ByCodePoint
from units.search.queries.selection import Selection
from units.store.queries.projections import CHUNK_UNITS, KEY, read_each
from units.store.queries.upstreams import upgrade_available

DEFAULT_ATTRIBUTE = "container-image"
GENERATIONS = 5


@dataclass
class Cell:
    """One unit in the grid. A space can have several in a row, when it holds several clones of one upstream."""

    row: str
    space: str
    unit: str
    revision_number: int
    is_clone: bool
    upgrade_available: bool
    found_values: list[FoundValue]
    usual: tuple[str, ...] = ()

    @property
    def signature(self) -> tuple[str, ...]:
        """The values without their places, since a clone often renames its resources."""
        return tuple(canonical(found.value) for found in self.found_values)

    @property
    def differs(self) -> bool:
        return self.signature != self.usual

    @property
    def marked(self) -> list[tuple[FoundValue, bool]]:
        """Each value, with whether it departs from what is usual in the row."""
        own, usual = self.signature, set(self.usual)
        if len(own) == len(self.usual):
            odd = [mine != theirs for mine, theirs in zip(own, self.usual, strict=True)]
        else:
            odd = [mine not in usual for mine in own]
        return list(zip(self.found_values, odd, strict=True))


class Row:
    """The units that line up. Usual is what most of them have; in a tie, what the upstream or the first one has."""

    def __init__(self, name: str, cells: list[Cell]) -> None:
        self.name, self.cells = name, cells
        signatures = Counter(cell.signature for cell in sorted(cells, key=attrgetter("is_clone")))
        self.differs = len(signatures) > 1
        [(usual, _)] = signatures.most_common(1)
        for cell in cells:
            cell.usual = usual


class Fleet:
    """A `path` takes the place of the `attribute`. A fault in either, or in the selection, raises Invalid."""

    def __init__(
        self, *, actor: Actor, organization: Organization, selection: Selection, attribute: str = "", path: str = ""
    ) -> None:
        try:
            self.reader = AttributeReader(
                path or ATTRIBUTE + (attribute or DEFAULT_ATTRIBUTE), selection.resource_type.strip()
            )
        except EngineError as error:
            reason = error.reason if isinstance(error, WhereError) else str(error)
            raise Invalid(reason, field="path" if path else "attribute") from error
        self.actor = actor
        self.visible = Space.objects.undeleted().filter(organization=organization).open_to(actor)
        self.units = selection.apply(Unit.objects.filter(space__in=self.visible.values("pk"), deleted_at=None), actor)

    def spaces(self) -> QuerySet[Space]:
        """The columns: the spaces that hold a selected unit, each with `actor_role`."""
        return self.visible.filter(pk__in=self.units.values("space")).order_by("slug")

    def rows(self, *, after: str = "", only_different: bool = False) -> Iterator[Row]:
        """By name, without those that hold no value. No more is read than the caller takes, give or take a chunk."""
        lined_up = (list(units) for _, units in groupby(self._units(after), key=attrgetter("row")))
        # A unit that is alone in its row differs from nothing, so it need not be read.
        wanted = chain.from_iterable(units for units in lined_up if len(units) > 1 or not only_different)
        for name, cells in groupby(self._cells(wanted), key=attrgetter("row")):
            row = Row(name, list(cells))
            if row.differs or (not only_different and row.cells[0].found_values):
                yield row

    def _units(self, after: str) -> Iterator[Any]:
        found = self.units.annotate(key=KEY, row=ByCodePoint(self._row_name()), behind=upgrade_available(self.actor))
        ordered = found.filter(Q(row__gt=after) if after else Q()).order_by("row", "space__slug", "slug")
        columns = (
            "key",
            "toolchain",
            "row",
            "space__slug",
            "slug",
            "head_number",
            "upstream_revision_number",
            "behind",
        )
        return ordered.values_list(*columns, named=True).iterator(CHUNK_UNITS)

    def _cells(self, units: Iterable[Any]) -> Iterator[Cell]:
        for chunk in chunked(units, CHUNK_UNITS):
            found_values = read_each({unit.key: unit.toolchain for unit in chunk}, self.reader.read)
            for key, _, row, space, slug, number, taken, behind in chunk:
                yield Cell(row, space, slug, number, bool(taken), bool(behind), found_values[key])

    def _row_name(self) -> Case:
        """The slug of the furthest upstream reached through units that the actor can see, each in another space."""
        stops, unit = [], ""
        for _ in range(GENERATIONS):
            above = f"{unit}upstream__"
            stop = (
                Q(**{f"{unit}upstream": None})
                | Q(**{f"{above}deleted_at__isnull": False})
                | Q(**{f"{above}space": F(f"{unit}space")})
                | ~Q(**{f"{above}space__in": self.visible.values("pk")})
            )
            stops.append(When(stop, then=F(f"{unit}slug")))
            unit = above
        return Case(*stops, default=F(f"{unit}slug"), output_field=TextField())
