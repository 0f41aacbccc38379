"""Keeping each unit's projection in step with its head."""

import time
from collections.abc import Iterable

from units.models import Projection, Revision, Unit
from units.models.bulk import insert_rows
from units.models.sql import AmongIds
from units.store.queries.projections import project_text

REBUILD_SECONDS = 2  # in each sweep
REBUILT_AT_ONCE = 2000


def store(written: Iterable[tuple[Revision, str]]) -> None:
    """Take new revisions, oldest first, each with its projection, or "" if the writer had not parsed the text."""
    heads = {
        revision.unit_id: projection or project_text(revision.unit.toolchain, revision.text)
        for revision, projection in written
    }
    Projection.objects.filter(AmongIds("pk", heads)).delete()
    insert_rows([Projection(unit_id=unit_id, size=len(text), resources=text) for unit_id, text in heads.items()])


def rebuild_outdated() -> None:
    """Project again some of the heads that an earlier release read otherwise. A migration marks them."""
    deadline = time.monotonic() + REBUILD_SECONDS
    outdated = Projection.objects.filter(outdated=True)
    for unit_id in list(outdated.values_list("pk", flat=True)[:REBUILT_AT_ONCE]):
        unit = Unit.objects.select_related("head_revision").get(pk=unit_id)
        text = project_text(unit.toolchain, unit.head.text)
        # A write meanwhile has stored a projection of its own, which is not marked and so stays.
        outdated.filter(pk=unit_id).update(resources=text, size=len(text), outdated=False)
        if time.monotonic() >= deadline:
            break
