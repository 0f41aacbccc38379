"""Keeping each unit's projection in step with its head."""

from collections.abc import Iterable

from functions.errors import ParseError
from functions.model.projection import NO_RESOURCES, project
from functions.toolchains.table import parse_config
from units.models import Projection, Revision
from units.models.bulk import insert_rows
from units.models.sql import AmongIds


def store(written: Iterable[tuple[Revision, str]]) -> None:
    """Take new revisions, oldest first, each with its projection, or "" if the writer had not parsed the text."""
    heads = {revision.unit_id: projection or _of_text(revision) for revision, projection in written}
    Projection.objects.filter(AmongIds("pk", heads)).delete()
    insert_rows([Projection(unit_id=unit_id, size=len(text), resources=text) for unit_id, text in heads.items()])


def _of_text(revision: Revision) -> str:
    try:
        return project(parse_config(revision.unit.toolchain, revision.text))
    except ParseError:
        return NO_RESOURCES  # A limit was lowered since the text was first saved.
