"""Working out the items that bring a source's files to its space. Nothing here writes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from uuid import UUID

from more_itertools import chunked

from functions.errors import EngineError, ParseError
from functions.text.encoding import is_guess
from functions.text.storable import storable_text
from units.changesets.queries.warnings import most_deleted
from units.changesets.services.drafts import prepare_items
from units.models import ChangeSet, Item, ItemAction, Source, Space, Unit
from units.queue.whole import UNWATCHED, Watch
from units.sources.backends.backend import File, Note, Snapshot
from units.sources.backends.helm.steady import keep_steady
from units.sources.queries.bases import Move
from units.sources.queries.holdings import Held, Holdings, Known, fingerprint
from units.sources.queries.sources import SYNC_RUN
from units.sources.services.drafts import Drafter, Verdict
from units.sources.services.pairing import Pairing
from units.sources.services.reading import Reader, file_digest
from units.store.files.names import usable_path
from units.store.queries.origins import origin_words
from units.store.queries.redacted_values import Redactor
from units.store.services.imports import FileResult, Status

CHUNK_FILES = 50  # few enough to finish well within the time after which a worker counts as stalled
BAD_PATH = "its path is too long, is not plain text, or belongs to version control or a tool"

Step = tuple[File | None, Known | None]  # without a file it has gone, and without the other it is new


@dataclass(frozen=True, kw_only=True)
class Intake:
    """Files to take into a space. Without a source they are an upload, and the rest are that import's options."""

    space: Space
    source: Source | None
    snapshot: Snapshot
    toolchain: str = ""
    encoding: str = ""
    others_as_text: bool = True
    description: str = ""
    # Whether a file that is missing has gone. With None it has not, but it may have moved.
    complete: bool | None = True

    @property
    def title(self) -> str:
        if self.source is None:
            return f"Import files into {self.space.slug}"
        at = origin_words(self.snapshot.origin, short=True)
        return f"Sync {self.space.slug} from {self.source.slug}" + (f" at {at}" if at else "")


@dataclass
class Plan:
    """What to do to the source's open change set, or to a new one. An item's `extra` is a `Move`."""

    items: list[Item] = field(default_factory=list)
    kept: list[Item] = field(default_factory=list)  # from an earlier sync, and still right
    dropped: list[Item] = field(default_factory=list)  # from an earlier sync, and no longer wanted
    moves: list[tuple[Unit, Move]] = field(default_factory=list)  # of units that need no change, and so no review
    notes: list[Note] = field(default_factory=list)
    files: list[FileResult] = field(default_factory=list)  # less those that are as they were last taken

    @property
    def deletions(self) -> list[Item]:
        return [item for item in (*self.items, *self.kept) if item.action == ItemAction.DELETE]

    def warnings(self, space: Space) -> list[str]:
        return [warning] if (warning := most_deleted(space, len(self.deletions))) else []


def plan_sync(intake: Intake, change_set: ChangeSet | None = None, watch: Watch = UNWATCHED) -> Plan:
    """It builds on the items of `change_set`, so that what reviewers did to them is kept."""
    return _Planner(intake, change_set, watch).plan()


class _Planner:
    def __init__(self, intake: Intake, change_set: ChangeSet | None, watch: Watch) -> None:
        space, source = intake.space, intake.source
        self.intake, self.watch, self.redactor = intake, watch, Redactor(space.organization_id)
        self.holdings = Holdings(space, source, change_set)
        self.reader = Reader(space.organization_id, intake.toolchain, intake.encoding, intake.others_as_text)
        description, origin = (
            self.redactor(intake.description or intake.title),
            self.redactor(dict(intake.snapshot.origin)),
        )
        self.drafter = Drafter(space, source, self.holdings, self.reader, description, origin)
        self.made = Plan(notes=list(intake.snapshot.notes))
        self.outdated: set[UUID] = set()  # the units whose earlier items no longer hold

    def plan(self) -> Plan:
        made, items = self.made, self.holdings.items
        for chunk in chunked(self.watch.each(self._steps()), CHUNK_FILES):
            with self.watch.guarded():
                self._work(chunk)
        self.outdated |= items.keys() - self.holdings.known.keys()
        renewed = {item.unit_key for item in made.items}
        for key, item in items.items():
            if item.kind == SYNC_RUN and key not in renewed:
                (made.dropped if key in self.outdated else made.kept).append(item)
        made.notes = self.redactor(made.notes)
        return made

    def _steps(self) -> list[Step]:
        """For each file that needs a closer look."""
        files, complete = list(self._usable_files()), self.intake.complete
        unread = {note["Name"] for note in self.intake.snapshot.notes}
        pairing = Pairing(self.holdings, files, unread, self.reader)
        moves = pairing.moves() if complete is not False else {}
        # A few files that resemble earlier ones may be copies. With most of the rest, they are taken to have moved.
        if complete or len(pairing.pairs) + len(moves) > len(pairing.gone) - len(moves):
            pairing.follow(moves)
        paired = [(file, pairing.pairs.get(file.path)) for file in self._steadied(files, pairing)]
        steps: list[Step] = [(file, known) for file, known in paired if not (known and self._is_taken(file, known))]
        return steps + [(None, known) for known in pairing.gone.values() if complete]

    def _usable_files(self) -> Iterator[File]:
        for file in sorted(self.intake.snapshot.files, key=lambda each: each.path):
            path, key = self.redactor([file.path, file.key])
            if usable_path(path) != path:
                self._skip(storable_text(path), EngineError(BAD_PATH))
            else:
                yield file if (path, key) == (file.path, file.key) else replace(file, path=path, key=key)

    def _steadied(self, files: list[File], pairing: Pairing) -> list[File]:
        """With the values that a chart makes up at random as they were last taken."""
        if not any(file.unsteady for file in files):
            return files
        keys = {pairing.pairs[file.path].unit_key: file.key for file in files if file.path in pairing.pairs}
        return keep_steady(files, {keys[pk]: held.latest["Text"] for pk, held in self.holdings.load(keys).items()})

    def _is_taken(self, file: File, known: Known) -> bool:
        same = known == Known(known.unit_key, file.key, file.path, file_digest(file), file.executable)
        return same and known.unit_key not in self.holdings.items

    def _work(self, steps: Sequence[Step]) -> None:
        loaded = self.holdings.load([known.unit_key for _, known in steps if known])
        drafted = []
        for file, known in steps:
            held = loaded[known.unit_key] if known else None
            path = file.path if file else known.path if known else ""
            try:
                verdict = self._verdict(file, held)
            except EngineError as error:  # a file that cannot be read has not gone, so its unit and item stay
                self._skip(path, error)
                continue
            if held and not verdict.keeps_item:
                self.outdated.add(held.unit.pk)
            if held and verdict.move:
                self.made.moves.append((held.unit, verdict.move))
            if verdict.note:
                self.made.notes.append(Note(Kind="Unit", Name=path, Message=verdict.note))
            if verdict.draft:
                drafted.append((verdict.draft, verdict.fresh))
            if file:
                self.made.files.append(_result(path, verdict, held))
        for item, (_, fresh) in zip(prepare_items([draft for draft, _ in drafted]), drafted, strict=True):
            item.extra["Proposed"] = fingerprint(item) if fresh else ""
            self.made.items.append(item)

    def _verdict(self, file: File | None, held: Held | None) -> Verdict:
        if held:
            return self.drafter.present(file, held) if file else self.drafter.gone(held)
        return self.drafter.added(file) if file else Verdict()

    def _skip(self, path: str, error: EngineError) -> None:
        line, column = (error.line, error.column) if isinstance(error, ParseError) else (None, None)
        self.made.files.append(FileResult(path, Status.SKIPPED, reason=str(error), line=line, column=column))
        self.made.notes.append(Note(Kind="Skipped", Name=path, Message=f"Left out: {error}."))


def _result(path: str, verdict: Verdict, held: Held | None) -> FileResult:
    draft = verdict.draft
    unit = draft.unit if draft else held.unit if held else None
    if unit is None or (unit.deleted_at and not draft and not verdict.keeps_item):
        return FileResult(path, Status.SKIPPED, reason=verdict.note)
    taken = draft.extra["After"] if draft else verdict.move["After"] if verdict.move else held and held.latest
    changed = Status.UPDATED if unit.head_number and not unit.deleted_at else Status.CREATED
    status = changed if draft or verdict.keeps_item else Status.UNCHANGED
    encoding = taken["Encoding"] if taken else "utf-8"
    guessed = is_guess(taken["Text"] if taken else "", encoding)
    return FileResult(path, status, unit.slug, unit.toolchain, unit.head_number or None, encoding, guessed)
