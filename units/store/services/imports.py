"""Importing files: each becomes a unit, or a revision of the unit that the same path made before."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

from functions.errors import EngineError, ParseError
from functions.formats.text import TOOLCHAIN as TEXT
from functions.model.projection import project
from functions.mutations.diff import diff
from functions.text.encoding import encode, is_guess
from units.access.queries.roles import require_in_space
from units.common import clean
from units.common.errors import Conflict, Invalid, StaleHead
from units.events.outbox import gathered
from units.models import Actor, RevisionSource, Role, Space, Unit
from units.queue.staging import grouped, large_transaction
from units.store.files.names import EXECUTABLE_ANNOTATION, PATH_ANNOTATION, default_path, free_slug, known_path
from units.store.files.reading import file_text, parse_new_file, stated_for
from units.store.files.upload import Upload
from units.store.queries.edits import IMPORTED_PATH, ReplacedEdit, replaced_edits
from units.store.services.revisions import Change, StagedRevisions, changes_nothing, parse_against
from units.store.services.units import StagedUnits


class Status(StrEnum):
    SKIPPED = "Skipped"
    CREATED = "Created"
    UPDATED = "Updated"
    UNCHANGED = "Unchanged"


@dataclass(frozen=True)
class FileResult:
    path: str
    status: Status
    slug: str | None = None
    toolchain: str | None = None
    revision_number: int | None = None
    encoding: str | None = None
    encoding_guessed: bool = False
    reason: str | None = None
    line: int | None = None
    column: int | None = None
    replaced_edits: Sequence[ReplacedEdit] = ()


@dataclass
class Import:
    """What becomes of each file, and the changes that bring it about."""

    dry_run: bool = True
    files: list[FileResult] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)

    @property
    def counts(self) -> dict[str, int]:
        found = Counter(file.status for file in self.files)
        return {status.value: found[status] for status in Status}

    @property
    def guessed(self) -> list[FileResult]:
        return [file for file in self.files if file.encoding_guessed]

    @property
    def replacing(self) -> list[FileResult]:
        return [file for file in self.files if file.replaced_edits]

    @property
    def edits_digest(self) -> str:
        """Stands for the edits that are replaced. Empty if there are none."""
        last = [(file.slug, file.replaced_edits[-1].number) for file in self.replacing]
        return hashlib.sha256(repr(last).encode()).hexdigest() if last else ""


def import_files(
    *,
    actor: Actor,
    space: Space,
    upload: Upload,
    toolchain: str = "",
    encoding: str = "",
    description: str = "",
    others_as_text: bool = False,
    dry_run: bool = False,
    edits_seen: str | None = None,
) -> Import:
    """Write every file that is not skipped, or none. Without a toolchain or an encoding, each file's is detected.

    With `others_as_text`, a new file that no toolchain reads becomes plain text, and is not skipped.
    With `edits_seen`, a dry run's `edits_digest`, an import that would replace other edits stays a dry run.
    """
    require_in_space(actor, space, Role.EDITOR)
    # Parsing comes before the transaction, so that it holds up no other writer.
    planned = plan_import(
        space=space,
        upload=upload,
        toolchain=toolchain,
        encoding=encoding,
        description=description,
        others_as_text=others_as_text,
    )
    unseen = edits_seen is not None and planned.edits_digest not in ("", edits_seen)
    if not (dry_run or unseen):
        _write(actor, space, planned.changes)
        planned.dry_run = False
    return planned


def plan_import(
    *,
    space: Space,
    upload: Upload,
    toolchain: str = "",
    encoding: str = "",
    description: str = "",
    others_as_text: bool = False,
) -> Import:
    """The import as a dry run, with no check of roles. The space need not be stored yet."""
    if not upload.files and not upload.skipped:
        raise Invalid("There are no files to import.")
    toolchain, encoding = toolchain and clean.toolchain(toolchain), encoding and clean.encoding(encoding)
    planner = _Planner(space, toolchain, encoding, clean.note(description, "Description"), others_as_text)
    files = [planner.plan(path, upload.files[path], upload.former_path(path)) for path in sorted(upload.files)]
    for unit in (change.unit for change in planner.changes if not change.base):
        if unit.annotations[PATH_ANNOTATION] in upload.executables:
            unit.annotations[EXECUTABLE_ANNOTATION] = "true"
    files += [FileResult(path, Status.SKIPPED, reason=reason) for path, reason in upload.skipped]
    return Import(files=sorted(files, key=lambda file: (file.path, file.reason or "")), changes=planner.changes)


class _Planner:
    def __init__(self, space: Space, toolchain: str, encoding: str, description: str, others_as_text: bool) -> None:
        self.others_as_text = others_as_text
        self.space, self.toolchain, self.encoding, self.description = space, toolchain, encoding, description
        self.changes: list[Change] = []
        stored = Unit.objects.undeleted().filter(space_id=space.pk).select_related("space", "head_revision")
        units = list(stored.defer("head_revision__mutations").order_by("-created_at", "-slug"))
        self.slugs = {unit.slug for unit in units}
        self.imported = {path: unit for unit in units if (path := known_path(unit))}
        self.others = {default_path(unit): unit for unit in units if not known_path(unit)}

    def plan(self, path: str, data: bytes, former_path: str) -> FileResult:
        unit = self.imported.get(path) or self.imported.get(former_path)
        try:
            if unit and not self._allows(unit):
                raise EngineError(f"its unit {unit.slug} is {unit.toolchain}; delete that to change the toolchain")
            # A unit that was made by hand is recognised in its own export, but is never written to.
            same = unit or self.others.get(path)
            stated = stated_for(data, self.encoding)
            if same and self._allows(same) and encode(same.head.text, same.head.encoding) == data:
                head = same.head
                if not (unit and stated) or changes_nothing(head, *file_text(data, stated)):
                    return _result(path, Status.UNCHANGED, same, head.number, head.text, head.encoding)
            return self._change(path, *file_text(data, stated, unit.head.encoding if unit else ""), unit)
        except EngineError as error:
            line, column = (error.line, error.column) if isinstance(error, ParseError) else (None, None)
            return FileResult(path, Status.SKIPPED, reason=str(error), line=line, column=column)

    def _allows(self, unit: Unit) -> bool:
        return self.toolchain in ("", unit.toolchain) or (self.others_as_text and unit.toolchain == TEXT)

    def _change(self, path: str, text: str, encoding: str, unit: Unit | None) -> FileResult:
        if unit:
            config, mutations = parse_against(unit.head, unit.toolchain, text)
        else:
            config = parse_new_file(path, text, encoding, self.toolchain, others_as_text=self.others_as_text)
            mutations = diff(None, config)
        base = unit.head if unit else None
        if unit is None:
            slug = free_slug(path, self.slugs, keep_extension=not config.toolchain.extension)
            self.slugs.add(slug)
            annotations = {PATH_ANNOTATION: path}
            unit = Unit(space=self.space, slug=slug, toolchain=config.toolchain.name, annotations=annotations)
            unit.target = clean.default_target_for(self.space, unit.toolchain)
        description = self.description or f"Import {path}"
        self.changes.append(
            Change(
                unit=unit,
                base=base,
                text=text,
                encoding=encoding,
                mutations=mutations,
                description=description,
                projection=project(config),
                details={IMPORTED_PATH: path},
            )
        )
        status = Status.UPDATED if base else Status.CREATED
        result = _result(path, status, unit, unit.head_number + 1, text, encoding)
        return replace(result, replaced_edits=replaced_edits(unit, path, config)) if base else result


def _result(path: str, status: Status, unit: Unit, number: int, text: str, encoding: str) -> FileResult:
    return FileResult(path, status, unit.slug, unit.toolchain, number, encoding, is_guess(text, encoding))


def _write(actor: Actor, space: Space, changes: Sequence[Change]) -> None:
    # Each list is in the order in which all writers take their locks.
    updates = sorted((change for change in changes if change.base), key=lambda change: change.unit.pk)
    new = sorted((change for change in changes if not change.base), key=lambda change: change.unit.slug)
    staged_updates = [StagedRevisions(actor, [(RevisionSource.EDIT, batch)]) for batch in _batches(updates)]
    staged_new = [StagedUnits(actor, space, batch) for batch in _batches(new)]
    with large_transaction(), gathered():
        try:
            for revisions in staged_updates:
                revisions.append()
        except StaleHead as stale:
            raise Conflict(f"{stale.head.unit.slug} changed meanwhile, so nothing was imported. Try again.") from stale
        for units in staged_new:
            units.store()


def _batches(changes: Sequence[Change]) -> Iterator[Sequence[Change]]:
    return grouped(changes, lambda change: len(change.text))
