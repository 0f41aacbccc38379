"""Keeping what Hedgerow itself has pushed from coming back through a source."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from uuid import UUID

from django.db import transaction
from more_itertools import chunked

from functions.text.encoding import encode
from units.access.services.organizations import lock_organization
from units.models import Revision, Source, SourceFile, Unit
from units.models.sql import AmongIds
from units.sources.backends.backend import File, Note, Snapshot
from units.sources.queries.bases import Taken
from units.sources.queries.echoes import (
    Descent,
    Push,
    folder_of,
    has_written_since,
    inside,
    pushes_into,
    targets_into,
)
from units.sources.services.bases import store_bases
from units.sources.services.intakes import Outdated
from units.sources.services.reading import file_digest
from units.store.files.names import is_executable
from units.store.queries.revisions import revision_ids_at

CHUNK_FILES = 200


def without_echoes(source: Source, snapshot: Snapshot, fetched_at: datetime) -> Snapshot:
    """The snapshot less Hedgerow's own output, for a fetch that began at `fetched_at`.

    A file that the source keeps stays in it. What was pushed there becomes its base instead, so that a merge brings
    only what people have done since.
    """
    if not (targets := targets_into(source)):
        return snapshot
    with transaction.atomic():
        lock_organization(source.space.organization_id)  # as syncs do to store bases
        if not Source.objects.filter(pk=source.pk, serial=source.serial, synced_at=source.synced_at).exists():
            raise Outdated
        pushes = pushes_into(source, targets)
        if has_written_since([each for each in targets if each.config["Branch"] == snapshot.branch], fetched_at):
            raise Outdated("A Git target was writing to the branch")
        echoes = _Echoes(source, snapshot)
        echoes.sort(pushes)
    if not (dropped := echoes.dropped):
        return snapshot
    name = min(dropped) + (f" and {len(dropped) - 1:,} more" if len(dropped) > 1 else "")
    note = Note(Kind="Echo", Name=name, Message="Left out: written by a Git target, from this space or a later one.")
    files = [file for file in snapshot.files if file.path not in dropped]
    return replace(snapshot, files=files, notes=[*snapshot.notes, note])


class _Echoes:
    def __init__(self, source: Source, snapshot: Snapshot) -> None:
        self.source, self.branch = source, snapshot.branch
        self.files = {file.path: file for file in snapshot.files}
        rows = SourceFile.objects.filter(unit__space=source.space_id).exclude(source=None).defer("text", "pins")
        self.rows = {row.unit_id: row for row in rows.order_by("-removed")}
        self.by_path = {row.path: row for row in self.rows.values() if row.source_id == source.pk}
        self.dropped: set[str] = set()

    def sort(self, pushes: Sequence[Push]) -> None:
        """Move the bases of the files that the source keeps, and name the others in `dropped`."""
        descent, synced_at = Descent(self.source.space), self.source.synced_at
        # Where two branches have a file, the source's own has the last word.
        last = {push.path: push for push in sorted(pushes, key=self._is_on_branch)}
        news = []
        for push in (each for each in last.values() if descent.includes(each.unit)):
            keeper = self._keeper(push)
            if not self._is_on_branch(push):
                news += [(push, keeper)] if self._may_have_been_merged(push, keeper) else []
            elif keeper is None:
                self.dropped |= {push.path} & self.files.keys() if push.number else set()
            elif synced_at is None or push.at > synced_at:
                news.append((push, keeper))
        for chunk in chunked(news, CHUNK_FILES):
            bases = dict(self._bases(chunk))
            units = Unit.objects.among(bases)
            units.lock()
            store_bases([(unit, bases[unit.pk]) for unit in units])

    def _is_on_branch(self, push: Push) -> bool:
        return bool(push.target.config["Branch"] == self.branch)

    def _is_aimed_at(self, push: Push) -> bool:
        """Whether the source reads the target's folder itself, and not one that merely holds it."""
        return inside(folder_of(push.target), folder_of(self.source)) is not None

    def _keeper(self, push: Push) -> UUID | None:
        """The unit of the source's space that takes people's changes to the file."""
        own, there = self.rows.get(push.unit.pk), self.by_path.get(push.path)
        if own and own.source_id == self.source.pk and own.path == push.path:
            return own.unit_id
        if push.unit.space_id == self.source.space_id and self._is_aimed_at(push):
            # It was made here, or was moved here.
            free = own is None or (own.source_id == self.source.pk and own.path not in self.files)
            if free and push.path in self.files and (there is None or there.removed):
                return push.unit.pk
        return there.unit_id if there and not there.removed else None

    def _may_have_been_merged(self, push: Push, keeper: UUID | None) -> bool:
        """From the target's branch into the source's. Only the very bytes that were pushed can show that."""
        if not push.number or push.path not in self.files:
            return False
        if keeper is None:
            return not self._is_aimed_at(push)
        return keeper == push.unit.pk and (keeper not in self.rows or self.rows[keeper].head_number < push.number)

    def _bases(self, news: Sequence[tuple[Push, UUID | None]]) -> Iterator[tuple[UUID, Taken]]:
        texts = _texts({push.unit.pk: push.number or push.unit.head_number for push, _ in news})
        for push, keeper in news:
            text, encoding = texts[push.unit.pk]
            pushed, found = File(push.path, encode(text, encoding), push.path), self.files.get(push.path)
            if not self._is_on_branch(push) and not (found and found.data == pushed.data):
                continue
            if keeper is None:
                self.dropped.add(push.path)
                continue
            row = self.rows.get(keeper)
            # The bit is our doing only if the unit agrees with the file. Otherwise the sync is to bring it.
            agreed = found is not None and found.executable == is_executable(push.unit)
            base = Taken(
                SourceID=str(self.source.pk),
                Serial=row.serial if row else self.source.serial,
                Key=push.path,
                Path=push.path,
                Digest=file_digest(pushed),
                Executable=row.executable if row and not agreed else is_executable(push.unit),
                Removed=not push.number,
                Encoding=encoding,
                Pins=[],
                Text=text,
            )
            marks = push.path, base["Digest"], base["Executable"], base["Removed"]
            if row is None or marks != (row.path, row.digest, row.executable, row.removed):
                yield keeper, base


def _texts(numbers: Mapping[UUID, int]) -> dict[UUID, tuple[str, str]]:
    keys = revision_ids_at(numbers).values()
    rows = Revision.objects.filter(AmongIds("pk", keys)).values_list("unit", "text", "encoding")
    return {pk: (text, encoding) for pk, text, encoding in rows}
