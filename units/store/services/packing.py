"""Packing revisions' texts. Each stands alone as a keyframe, or holds only how it differs from its unit's last one.

So reading any revision takes two rows at most. Only a redaction changes a keyframe, and it holds the units' locks.
"""

import time
from collections.abc import Sequence
from contextlib import suppress
from operator import itemgetter
from typing import NamedTuple
from uuid import UUID

from django.db import connection, transaction
from django.db.models import F, OuterRef, Subquery
from more_itertools import constrained_batches

from units.models import Revision, Unit, frames
from units.models.bulk import update_rows
from units.models.packed import Frame, Stored, Unreadable
from units.models.sql import AmongIds
from units.queue.periodic import PAUSE_SECONDS, take_steps

# A new keyframe starts once the frames on the last one would add up to this many times its size, were all as large
# as the newest. That keeps the bytes for each revision low, however quickly a text drifts.
FRAMES_PER_KEYFRAME = 4

STEP_ROWS = 200
STEP_BYTES = 2**21
PACKING_SECONDS = 2  # in each sweep
EMPTYING_SECONDS = 5


class Packed(NamedTuple):
    keyframe: int
    frame: Frame


class _Keyframe(NamedTuple):
    number: int
    frame: str


Keyframes = dict[UUID, _Keyframe]  # by unit


def pack_revisions(revisions: Sequence[Revision], keyframes: Keyframes) -> None:
    """Ready new revisions, oldest first, to be inserted while their units have these keyframes."""
    texts = [(revision.unit_id, revision.number, revision.text) for revision in revisions]
    for revision, packed in zip(revisions, _pack_in_turn(texts, dict(keyframes)), strict=True):
        revision.keyframe, revision.frame = packed


def keyframes_for(revisions: Sequence[Revision]) -> Keyframes:
    """Those of the heads that these new revisions follow. They stay as they are only under the units' locks."""
    unit_ids = [revision.unit_id for revision in revisions if revision.number > 1]
    if not unit_ids:
        return {}
    keyframe = Revision.objects.filter(unit=OuterRef("pk"), number=OuterRef("head_revision__keyframe"))
    heads = Unit.objects.among(unit_ids).order_by()
    rows = heads.values_list("pk", "head_revision__keyframe", Subquery(keyframe.values(frame=Stored("text"))))
    return {unit_id: _Keyframe(number, frame) for unit_id, number, frame in rows if frame}


def _pack_in_turn(texts: Sequence[tuple[UUID, int, str]], keyframes: Keyframes) -> list[Packed]:
    packed = []
    for unit_id, number, text in texts:
        packed.append(each := _pack(number, text.encode(), keyframes.get(unit_id)))
        if each.keyframe == number:
            keyframes[unit_id] = _Keyframe(*each)
    return packed


def _pack(number: int, data: bytes, keyframe: _Keyframe | None) -> Packed:
    if keyframe:
        with suppress(frames.BrokenFrame):  # Nothing new rests on a damaged keyframe.
            frame = frames.pack(data, frames.unpack_keyframe(keyframe.frame))
            size = len(keyframe.frame)
            if len(frame) * 2 < size and len(frame) * (number - keyframe.number) < size * FRAMES_PER_KEYFRAME:
                return Packed(keyframe.number, Frame(frame))
    return Packed(number, Frame(frames.pack(data)))


def replace_text(revision: Revision, text: str) -> Packed:
    """For a redaction: repack what rests on the revision, and return its own frame, for the caller to store."""
    revisions, data = Revision.objects.filter(unit=revision.unit_id), text.encode()
    if revision.keyframe not in (None, revision.number):
        keyframe = revisions.values_list(Stored("text"), flat=True).get(number=revision.keyframe)
        return Packed(revision.keyframe, Frame(frames.pack(data, frames.unpack(keyframe))))
    resting = revisions.filter(keyframe=revision.number, number__gt=revision.number)
    for pk in list(resting.values_list("pk", flat=True)):
        row = revisions.filter(pk=pk)
        if not isinstance(later := row.values_list("text", flat=True).get(), Unreadable):
            row.update(text=Frame(frames.pack(later.encode(), data)))
    return Packed(revision.number, Frame(frames.pack(data)))


def empty_log() -> None:
    """Until SQLite's log is copied into its file and emptied, both hold old pages. Readers can put that off."""
    if connection.vendor == "sqlite":
        deadline = time.monotonic() + EMPTYING_SECONDS
        with connection.cursor() as cursor:
            while cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0] and time.monotonic() < deadline:
                time.sleep(PAUSE_SECONDS)


def pack_history_for_a_while() -> None:
    take_steps(pack_history, PACKING_SECONDS)


def pack_history() -> bool:
    """Pack a few of the revisions that an earlier release stored plain, and return whether it did.

    Each step is one short transaction, so the work can stop anywhere. Any number of sweepers may do it at once.
    """
    plain = Revision.objects.filter(keyframe=None).order_by("unit", "number")
    oldest = plain.values_list("pk", "unit", "size")[:STEP_ROWS]
    step = next(constrained_batches(oldest, STEP_BYTES, get_len=itemgetter(2), strict=False), None)
    if not step:
        return False
    with transaction.atomic():
        # A locked unit is being written or redacted. Waiting for it would hold up the sweeper's other jobs.
        units = Unit.objects.among(unit_id for _, unit_id, _ in step).select_for_update(skip_locked=True, no_key=True)
        free = set(units.values_list("pk", flat=True))
        rows = plain.filter(AmongIds("pk", (pk for pk, unit_id, _ in step if unit_id in free)))
        # The text is packed as it is stored. If it is damaged, its hash goes on saying so.
        revisions = list(rows.only("unit", "number", "mutations").annotate(plain=Stored("text")))
        texts = [(each.unit_id, each.number, each.plain) for each in revisions]
        for revision, packed in zip(revisions, _pack_in_turn(texts, _keyframe_before(revisions)), strict=True):
            revision.keyframe, revision.frame = packed
        update_rows(revisions, ["keyframe", "text"])
        update_rows([each for each in revisions if each.is_sound("mutations")], ["mutations"])
    return bool(revisions)


def _keyframe_before(revisions: Sequence[Revision]) -> Keyframes:
    """Steps go unit by unit, so a step's first unit may have been begun by the step before."""
    if not revisions:
        return {}
    first = revisions[0]
    earlier = Revision.objects.filter(unit=first.unit_id, number__lt=first.number, keyframe=F("number"))
    last = earlier.order_by("-number").values_list("number", Stored("text")).first()
    return {first.unit_id: _Keyframe(*last)} if last else {}
