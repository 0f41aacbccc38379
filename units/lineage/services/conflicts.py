"""Settling the changes that an upgrade held back."""

from django.db import models, transaction

from functions.errors import EngineError
from functions.merge.conflicts import take_upstream
from functions.model.projection import project
from functions.mutations.diff import diff
from units.access import audit
from units.access.queries.roles import require_in_space
from units.common import clean
from units.common.errors import Conflict, Forbidden, Invalid, NotFound
from units.lineage.services.upstreams import origin
from units.models import Actor, RevisionSource, Role, Unit, UpgradeConflict
from units.store.queries.upstreams import upstream_readable
from units.store.services.revisions import Change, append_revisions


class Choice(models.TextChoices):
    UPSTREAM = "Upstream"
    LOCAL = "Local"


def settle_conflict(*, actor: Actor, unit: Unit, conflict: UpgradeConflict, choice: str) -> None:
    """Keep the local side, or write a revision that takes upstream's."""
    require_in_space(actor, unit.space, Role.EDITOR)
    if choice not in Choice.values:
        raise Invalid("Choice must be Upstream or Local.", field="Choice")
    changes = [_taking(actor, unit, conflict)] if choice == Choice.UPSTREAM else []
    with transaction.atomic():
        Unit.objects.filter(pk=unit.pk).lock()
        if not UpgradeConflict.objects.filter(pk=conflict.pk, unit=unit).delete()[0]:
            raise NotFound("No such conflict.")
        append_revisions(actor=actor, changes=changes, source=RevisionSource.UPGRADE)
        audit.record(actor, "conflict.settle", unit, ConflictID=str(conflict.pk), Choice=choice)


def _taking(actor: Actor, unit: Unit, conflict: UpgradeConflict) -> Change:
    if not (unit.upstream and Unit.objects.filter(upstream_readable(actor), pk=unit.pk).exists()):
        raise Forbidden("Taking upstream's side needs an upstream that you can read.")
    before = clean.config(unit.toolchain, unit.head.text)
    try:
        after = take_upstream(before, conflict.change)
    except EngineError as error:
        raise Conflict(f"Upstream's side cannot be taken: {error}. Edit the text, or keep the local side.") from error
    return Change(
        unit=unit,
        base=unit.head,
        text=after.text,
        encoding=unit.head.encoding,
        mutations=diff(before, after),
        description=f"Take a held-back change of upstream revision {conflict.upstream_revision_number}",
        details=origin(unit.upstream, conflict.upstream_revision_number),
        projection=project(after),
    )
