"""Reading many units' projections, with a bound on how much is in memory at once."""

import operator
from collections.abc import Callable, Iterable, Mapping
from functools import reduce
from typing import TypeVar
from uuid import UUID

from django.db.models import Case, F, Q, QuerySet, TextField, Value, When
from django.db.models.functions import StrIndex
from django.db.models.lookups import GreaterThan
from more_itertools import constrained_batches

from functions.errors import ParseError
from functions.languages.where.clues import AnyCase
from functions.model.projection import NO_RESOURCES, project
from functions.toolchains.table import parse_config
from units.models import LiveProjection, Projection, Revision, Unit
from units.models.errors import Damaged
from units.models.sql import AmongIds, AsciiLike, IdText
from units.models.unit import UnitQuerySet

CHUNK_UNITS = 500
CHUNK_BYTES = 8 * 1024 * 1024
TEXTS_AT_ONCE = 20

# IDs stay text here: making 10,000 UUID objects takes a third as long as searching those units.
KEY = IdText("pk")

T = TypeVar("T")


def holds_any(pieces: Iterable[str | AnyCase]) -> Q:
    return reduce(operator.or_, map(_holds, pieces))


def _holds(piece: str | AnyCase) -> Q:
    if isinstance(piece, AnyCase):
        return Q(AsciiLike("resources", Value(f"%{piece.text}%")))
    return Q(GreaterThan(StrIndex("resources", Value(piece)), 0))


def read_each(toolchains: Mapping[str, str], read: Callable[[str, str], T], *conditions: Q) -> dict[str, T]:
    """What `read` makes of the toolchain and projection of each unit that meets the conditions, by its KEY.

    The small projections of a chunk come in one query. The others follow, as many at a time as fit.
    One that waits to be rebuilt is made afresh from its text, so that the answer is right meanwhile.
    """
    if_small = Case(When(size__lte=CHUNK_BYTES // CHUNK_UNITS, then="resources"))
    found, large = {}, {}
    wanted = Projection.objects.filter(
        AmongIds("pk", toolchains), Q(*conditions) | Q(outdated=True) if conditions else Q()
    )
    for key, size, outdated, text in wanted.values_list(KEY, "size", "outdated", if_small):
        if outdated:
            found[key] = read(toolchains[key], project_text(toolchains[key], Unit.objects.get(pk=key).head.text))
        elif text is None:
            large[key] = size
        else:
            found[key] = read(toolchains[key], text)
    for keys in constrained_batches(large, CHUNK_BYTES, get_len=large.__getitem__, strict=False):
        rows = Projection.objects.filter(AmongIds("pk", keys)).values_list(KEY, "resources")
        found |= {key: read(toolchains[key], text) for key, text in rows}
    return found


def read_each_live(toolchains: Mapping[str, str], read: Callable[[str, str], T]) -> dict[str, T]:
    """As `read_each`, for the live revisions. One that the sweeper has yet to project is parsed."""
    stored = LiveProjection.objects.filter(AmongIds("pk", toolchains), revision_number=F("unit__live_revision_number"))
    rows = stored.values_list(KEY, "resources").iterator(TEXTS_AT_ONCE)
    found = {key: read(toolchains[key], resources) for key, resources in rows}
    missing = live_revisions(toolchains.keys() - found).values_list(IdText("unit"), "text")
    for key, text in missing.iterator(TEXTS_AT_ONCE):
        found[key] = read(toolchains[key], project_text(toolchains[key], text))
    return found


def with_head_projections(units: UnitQuerySet) -> UnitQuerySet:
    """For `stored_config`. One statement reads a head and its projection, so the two belong together.

    It is left out if it is outdated, or if aliases make it far larger than the text.
    """
    usable = Q(projection__outdated=False, projection__size__lte=(F("head_revision__size") + 1000) * 4)
    projection = Case(When(usable, then="projection__resources"), default=Value(""), output_field=TextField())
    return units.select_related("head_revision").annotate(head_projection=projection)  # type: ignore[no-redef]


def projection_of(revision: Revision) -> str:
    """The projection of a revision's text if its unit's head has that text, and else ""."""
    rows = Projection.objects.filter(
        pk=revision.unit_id, outdated=False, unit__head_revision__content_hash=revision.content_hash
    )
    return rows.values_list("resources", flat=True).first() or ""


def live_revisions(unit_ids: Iterable[UUID | str]) -> QuerySet[Revision]:
    return Revision.objects.filter(AmongIds("unit", unit_ids), number=F("unit__live_revision_number"))


def project_text(toolchain: str, text: str) -> str:
    try:
        return project(parse_config(toolchain, text))
    except (ParseError, Damaged):
        return NO_RESOURCES  # A limit was lowered since the text was first saved, or it is lost.
