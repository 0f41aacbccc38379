"""Keeping each unit's projection in step with its head, and with its live revision."""

import time
from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter
from uuid import UUID

import zstandard
from django.db import transaction
from django.db.models import F
from more_itertools import chunked, constrained_batches

from units.models import LiveProjection, Projection, Revision, Unit
from units.models.bulk import insert_rows, new_row, replace_rows
from units.store.queries.projections import CHUNK_BYTES, TEXTS_AT_ONCE, live_revisions, project_text

REBUILD_SECONDS = 2  # in each sweep
REBUILT_AT_ONCE = 2000
COMPRESSED_AT_ONCE = 100


def projected(written: Iterable[tuple[Revision, str]]) -> list[Projection]:
    """Take new revisions, oldest first, each with its projection, or "" if the writer had not parsed the text."""
    heads = {
        revision.unit_id: projection or project_text(revision.unit.toolchain, revision.text)
        for revision, projection in written
    }
    return [_row(pk, text) for pk, text in heads.items()]


class Compressed:
    """Unsaved rows that wait for a transaction. Thousands may, and their texts are much alike."""

    def __init__(self, rows: Iterable[Projection]) -> None:
        self._frames = [  # JSON holds no NUL.
            ([row.unit_id for row in some], zstandard.compress("\0".join(row.resources for row in some).encode(), 1))
            for some in chunked(rows, COMPRESSED_AT_ONCE)
        ]

    def __iter__(self) -> Iterator[Projection]:
        for unit_ids, frame in self._frames:
            yield from map(_row, unit_ids, zstandard.decompress(frame).decode().split("\0"))


def _row(unit_id: UUID, text: str) -> Projection:
    return new_row(Projection, unit_id=unit_id, size=len(text), resources=text)


def store(rows: Sequence[Projection]) -> None:
    for some in constrained_batches(rows, CHUNK_BYTES, get_len=attrgetter("size"), strict=False):
        replace_rows(some)


def rebuild_outdated() -> None:
    """Project again some of the heads that an earlier release read otherwise. A migration marks them."""
    deadline = time.monotonic() + REBUILD_SECONDS
    outdated = Projection.objects.filter(outdated=True)
    for unit_id in list(outdated.values_list("pk", flat=True)[:REBUILT_AT_ONCE]):
        unit = Unit.objects.select_related("head_revision").get(pk=unit_id)
        if not unit.head.is_sound():  # It stays marked, so that a search says so instead of missing it.
            continue
        text = project_text(unit.toolchain, unit.head.text)
        # A write meanwhile has stored a projection of its own, which is not marked and so stays.
        outdated.filter(pk=unit_id).update(resources=text, size=len(text), outdated=False)
        if time.monotonic() >= deadline:
            break


def project_live_revisions() -> None:
    """Project some of the live revisions that are not their units' heads, for the fleet view."""
    deadline = time.monotonic() + REBUILD_SECONDS
    live = F("live_revision_number")
    behind = Unit.objects.undeleted().filter(live_revision_number__gt=0).exclude(head_number=live)
    missing = behind.exclude(live_projection__revision_number=live).values_list("pk", flat=True)
    for unit_ids in chunked(list(missing[:REBUILT_AT_ONCE]), TEXTS_AT_ONCE):
        revisions = live_revisions(unit_ids)
        made = {
            (unit_id, number, checksum): project_text(toolchain, text)
            for unit_id, number, checksum, toolchain, text in revisions.values_list(
                "unit", "number", "content_hash", "unit__toolchain", "text"
            )
        }
        with transaction.atomic():
            # A redaction may have changed a text meanwhile. It holds the same locks.
            Unit.objects.among(unit_ids).lock()
            unchanged = made.keys() & set(revisions.values_list("unit", "number", "content_hash"))
            LiveProjection.objects.filter(pk__in=unit_ids).delete()
            insert_rows(
                [LiveProjection(unit_id=key[0], revision_number=key[1], resources=made[key]) for key in unchanged]
            )
        if time.monotonic() >= deadline:
            break
