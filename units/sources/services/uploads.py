"""Importing files into a change set, by the merge that a sync uses."""

from dataclasses import dataclass, field

from units.access.queries.roles import require_in_space
from units.common import clean
from units.common.errors import Invalid
from units.models import Actor, ChangeSet, Role, SourceFile, Space, Unit
from units.sources.backends.backend import File, Note, Snapshot
from units.sources.queries.sources import open_sync
from units.sources.services.intakes import take_in
from units.sources.services.plans import Intake, plan_sync
from units.store.files.names import EXECUTABLE_ANNOTATION, PATH_ANNOTATION, is_executable, known_path
from units.store.files.upload import Upload
from units.store.services.imports import FileResult, Import, Status


@dataclass
class ProposedImport(Import):
    change_set: ChangeSet | None = None
    moved: list[dict[str, str | None]] = field(default_factory=list)  # each with From and To
    removed: list[str] = field(default_factory=list)  # paths
    conflicted: list[str] = field(default_factory=list)  # slugs
    warnings: list[str] = field(default_factory=list)


def propose_files(
    *,
    actor: Actor,
    space: Space,
    upload: Upload,
    toolchain: str = "",
    encoding: str = "",
    description: str = "",
    others_as_text: bool = False,
    dry_run: bool = False,
    complete: bool | None = None,
) -> ProposedImport:
    """`complete` says whether a file that was imported before, and is missing now, has gone."""
    require_in_space(actor, space, Role.EDITOR)
    if not upload.files and not upload.skipped:
        raise Invalid("There are no files to import.")
    kept = SourceFile.objects.filter(source__space=space, removed=False, unit__deleted_at=None)
    keepers = {path: slug for path, slug in kept.values_list("path", "source__slug") if path in upload.files}
    skipped = [*upload.skipped, *((path, f"the source {slug} keeps it") for path, slug in keepers.items())]
    executables = upload.executables or _executables(space)  # a form, and many a zip, cannot tell
    files = [File(path, data, path, path in executables) for path, data in upload.files.items() if path not in keepers]
    intake = Intake(
        space=space,
        source=None,
        snapshot=Snapshot(
            {}, files, [Note(Kind="Skipped", Name=path, Message=f"Left out: {why}.") for path, why in skipped]
        ),
        toolchain=toolchain and clean.toolchain(toolchain),
        encoding=encoding and clean.encoding(encoding),
        others_as_text=others_as_text,
        description=clean.note(description, "Description"),
        complete=complete,
    )
    if dry_run:
        earlier = open_sync(space, None)
        plan, change_set = plan_sync(intake, earlier.change_set if earlier else None), None
    else:
        synced = take_in(actor, intake)
        plan, change_set = synced.plan, synced.change_set
    results = [*plan.files, *(FileResult(path, Status.SKIPPED, reason=reason) for path, reason in skipped)]
    items = [*plan.items, *plan.kept]
    return ProposedImport(
        dry_run=dry_run,
        files=sorted(results, key=lambda file: (file.path, file.reason or "")),
        change_set=change_set,
        moved=[move for item in items if (move := item.annotation_changes.get(PATH_ANNOTATION))],
        removed=sorted(item.extra["After"]["Path"] for item in plan.deletions),
        conflicted=sorted(item.slug for item in items if item.conflicted),
        warnings=plan.warnings(space),
    )


def _executables(space: Space) -> set[str]:
    marked = Unit.objects.undeleted().filter(space=space, annotations__has_key=EXECUTABLE_ANNOTATION)
    return {path for unit in marked if is_executable(unit) and (path := known_path(unit))}
