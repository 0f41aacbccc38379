"""The base of a unit's next merge: its file as last taken. Items carry it as JSON, for their merge to store."""

from collections.abc import Collection, Mapping
from typing import NotRequired, TypedDict
from uuid import UUID

from django.db.models import Q

from units.models import Revision, SourceFile, Unit
from units.models.sql import AmongIds
from units.store.files.names import PATH_ANNOTATION, is_executable
from units.store.queries.edits import IMPORTED_PATH

# These tell two states of a file apart. Its text is not among them, since a redaction may change that.
_MARKS = ("SourceID", "Digest", "Path", "Executable", "Removed")


class Taken(TypedDict):
    """A `SourceFile`."""

    SourceID: str | None
    Serial: int
    Key: str
    Path: str
    Digest: str
    Executable: bool
    Removed: bool
    Encoding: str
    Pins: list[list[str]]
    Text: str


class Move(TypedDict):
    """How a unit's base moves."""

    Before: Taken | None
    After: Taken
    Creates: NotRequired[bool]  # the unit is new
    Proposed: NotRequired[str]  # a digest of the item as a sync made it, which tells whether anyone has changed it


def stored_bases(unit_ids: Collection[UUID]) -> dict[UUID, Taken]:
    return {row.unit_id: _taken(row) for row in SourceFile.objects.filter(AmongIds("unit", unit_ids))}


def same_state(one: Taken | None, other: Taken | None) -> bool:
    if one is None or other is None:
        return one is other
    return all(one.get(name) == other.get(name) for name in _MARKS)


def standing_at(states: Mapping[UUID, Taken | None]) -> set[UUID]:
    """The units whose bases are still in these states."""
    stored = stored_bases(states)
    return {pk for pk, state in states.items() if same_state(stored.get(pk), state)}


def imported_bases(units: Collection[Unit]) -> dict[UUID, Taken]:
    """For units that no source keeps: the text that was last imported, or else the first, unless a later was taken."""
    by_id = {unit.pk: unit for unit in units}
    taken_at = dict(SourceFile.objects.filter(AmongIds("unit", by_id)).values_list("unit", "head_number"))
    imports = Q(number=1) | Q(details__contains=f'"{IMPORTED_PATH}"') | Q(description__startswith="Import ")
    rows = Revision.objects.filter(imports, AmongIds("unit", by_id)).order_by("number")
    last = {}
    for pk, unit_id, number, details, description in rows.values_list("pk", "unit", "number", "details", "description"):
        # Older releases left no mark but the description.
        marked = IMPORTED_PATH in details or description == f"Import {by_id[unit_id].annotations.get(PATH_ANNOTATION)}"
        if (marked or number == 1) and number > taken_at.get(unit_id, 0):
            last[unit_id] = pk
    texts = Revision.objects.filter(AmongIds("pk", last.values())).values_list("unit", "text", "encoding")
    return {pk: _imported(by_id[pk], text, encoding) for pk, text, encoding in texts}


def _imported(unit: Unit, text: str, encoding: str) -> Taken:
    path = unit.annotations.get(PATH_ANNOTATION, "")
    return Taken(
        SourceID=None,
        Serial=0,
        Key=path,
        Path=path,
        Digest="",
        Executable=is_executable(unit),
        Removed=False,
        Encoding=encoding,
        Pins=[],
        Text=text,
    )


def _taken(row: SourceFile) -> Taken:
    return Taken(
        SourceID=str(row.source_id) if row.source_id else None,
        Serial=row.serial,
        Key=row.key,
        Path=row.path,
        Digest=row.digest,
        Executable=row.executable,
        Removed=row.removed,
        Encoding=row.encoding,
        Pins=row.pins,
        Text=row.text,
    )
