"""One attribute or path across units and spaces, read from the stored projections."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, groupby
from operator import attrgetter
from typing import Any

from django.db.models import Case, F, Q, QuerySet, TextField, When
from more_itertools import chunked

from functions.engine.attribute_reader import AttributeReader, FoundValue
from functions.errors import EngineError
from functions.languages.where.operands import ATTRIBUTE
from functions.languages.where.syntax import WhereError
from units.common.errors import Invalid
from units.models import Actor, AuditEvent, Organization, Space, Unit
from units.models.sql import AmongIds, ByCodePoint, IdText
from units.search.queries.fleet_rows import Cell, Live, LiveStatus, Row
from units.search.queries.selection import Selection
from units.store.queries.projections import CHUNK_UNITS, KEY, read_each, read_each_live
from units.store.queries.spaces import pipeline_order
from units.store.queries.upstreams import upgrade_available

DEFAULT_ATTRIBUTE = "container-image"
GENERATIONS = 5


class Fleet:
    """A `path` takes the place of the `attribute`. A fault in either, or in the selection, raises Invalid."""

    def __init__(
        self,
        *,
        actor: Actor,
        organization: Organization,
        selection: Selection,
        attribute: str = "",
        path: str = "",
        live: bool = False,
    ) -> None:
        try:
            self.reader = AttributeReader(
                path or ATTRIBUTE + (attribute or DEFAULT_ATTRIBUTE), selection.resource_type.strip()
            )
        except EngineError as error:
            reason = error.reason if isinstance(error, WhereError) else str(error)
            raise Invalid(reason, field="path" if path else "attribute") from error
        self.actor, self.live = actor, live
        self.visible = Space.objects.undeleted().filter(organization=organization).open_to(actor)
        self.units = selection.apply(Unit.objects.filter(space__in=self.visible.values("pk"), deleted_at=None), actor)

    def spaces(self) -> QuerySet[Space]:
        """The columns: the spaces that hold a selected unit, each with `actor_role`."""
        return self.visible.filter(pk__in=self.units.values("space")).order_by(*pipeline_order())

    def rows(self, *, after: str = "", only_different: bool = False) -> Iterator[Row]:
        """By name, without those that hold no value. No more is read than the caller takes, give or take a chunk."""
        lined_up = (list(units) for _, units in groupby(self._units(after), key=attrgetter("row")))
        # A unit that is alone in its row differs from nothing, so it need not be read.
        wanted = chain.from_iterable(units for units in lined_up if len(units) > 1 or not only_different)
        for name, cells in groupby(self._cells(wanted), key=attrgetter("row")):
            row = Row(name, list(cells))
            if row.differs or (not only_different and any(cell.found_values or cell.head_values for cell in row.cells)):
                yield row

    def _units(self, after: str) -> Iterator[Any]:
        found = self.units.annotate(key=KEY, row=ByCodePoint(self._row_name()), behind=upgrade_available(self.actor))
        ordered = found.filter(Q(row__gt=after) if after else Q()).order_by("row", *pipeline_order("space__"), "slug")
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
        on_target = ("is_live", "live_revision_number", "drifted", "state__attempted_number") if self.live else ()
        return ordered.values_list(*columns, *on_target, named=True).iterator(CHUNK_UNITS)

    def _cells(self, units: Iterable[Any]) -> Iterator[Cell]:
        for chunk in chunked(units, CHUNK_UNITS):
            found_values = read_each({unit.key: unit.toolchain for unit in chunk}, self.reader.read)
            live = self._live(chunk, found_values) if self.live else {}
            for key, _, row, space, slug, number, taken, behind, *_ in chunk:
                yield Cell(row, space, slug, number, bool(taken), bool(behind), found_values[key], live.get(key))

    def _live(self, units: Sequence[Any], of_heads: Mapping[str, list[FoundValue]]) -> dict[str, Live]:
        older = {unit.key: unit.toolchain for unit in units if unit.live_revision_number not in (0, unit.head_number)}
        of_older = read_each_live(older, self.reader.read)
        # A unit's state goes when it leaves its target, so only the audit log tells that it was ever there.
        absent = AmongIds("unit", [unit.key for unit in units if not unit.live_revision_number])
        departures = AuditEvent.objects.filter(absent, action__in=("unit.destroy", "unit.abandon"))
        removed = set(departures.values_list(IdText("unit"), flat=True))
        found = {}
        for unit in units:
            number, attempted = unit.live_revision_number, unit.state__attempted_number or 0
            if number:
                status, values = (
                    LiveStatus.LIVE,
                    (of_older.get(unit.key, []) if unit.key in older else of_heads[unit.key]),
                )
            elif unit.is_live:
                status, values = LiveStatus.PARTIAL, []
            else:
                status, values = LiveStatus.REMOVED if unit.key in removed else LiveStatus.NEVER, []
            found[unit.key] = Live(status, number, values, unit.drifted, attempted if attempted != number else 0)
        return found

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
