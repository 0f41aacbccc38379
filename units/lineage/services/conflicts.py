"""Settling the changes that an upgrade or a revert held back."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from uuid import UUID

from django.db import models, transaction

from functions.errors import EngineError
from functions.merge.conflicts import is_moot, take_upstream
from functions.model.config import Config
from functions.model.projection import project
from functions.mutations.diff import diff
from functions.toolchains.table import parse_config
from units.access import audit
from units.access.queries.roles import require_in_space
from units.common import clean
from units.common.errors import Conflict, DomainError, Forbidden, Invalid, NotFound, StaleHead, UnitRefusal
from units.common.outcomes import BulkOutcome
from units.lineage.queries.conflicts import list_run_conflicts, with_local_values
from units.lineage.services.upstreams import origin
from units.models import Actor, RevisionSource, Role, Run, Unit, UpgradeConflict
from units.models.bulk import insert_rows
from units.models.run import COMMIT_RUN
from units.models.sql import AmongIds
from units.runs.queries.changes import writing_run
from units.runs.services.runs import require_role_in_scope
from units.store.queries.carried import carried_contributors
from units.store.queries.units import conflicts_of
from units.store.queries.upstreams import upstream_readable
from units.store.services.after_write import Write
from units.store.services.revisions import Change, append_revisions


class Choice(models.TextChoices):
    UPSTREAM = "Upstream"
    LOCAL = "Local"


def settle_conflicts(
    *, actor: Actor, unit: Unit, conflicts: Sequence[UpgradeConflict], choice: str, base_number: int | None = None
) -> None:
    """Keep the local side of each, or write one revision that takes the other; all or none.

    `base_number` is the head whose values the actor was shown.
    """
    require_in_space(actor, unit.space, Role.EDITOR)
    _check_choice(choice)
    if base_number not in (None, unit.head_number):
        raise StaleHead(unit.head)
    changes = [_taking(actor, unit, conflicts)] if choice == Choice.UPSTREAM and conflicts else []
    source = RevisionSource.REVERT if all(each.of_revert for each in conflicts) else RevisionSource.UPGRADE
    with transaction.atomic():
        Unit.objects.filter(pk=unit.pk).lock()
        if unit.conflicts.filter(AmongIds("pk", (each.pk for each in conflicts))).delete()[0] != len(conflicts):
            raise NotFound("No such conflict.")
        append_revisions(actor=actor, changes=changes, source=source)
        insert_rows(
            [audit.event(actor, "conflict.settle", unit, ConflictID=str(each.pk), Choice=choice) for each in conflicts]
        )


def settle_run_conflicts(*, actor: Actor, run: Run, choice: str) -> BulkOutcome:
    """Settle what the run held back, unit by unit. A unit whose values are no longer those that it shows is refused."""
    require_role_in_scope(actor, run, Role.EDITOR)
    _check_choice(choice)
    by_unit: defaultdict[UUID, list[UpgradeConflict]] = defaultdict(list)
    for conflict in list_run_conflicts(actor=actor, run=writing_run(actor=actor, run=run)).order_by("created_at", "id"):
        by_unit[conflict.unit_id].append(conflict)
    refused = []
    for unit_id, conflicts in by_unit.items():
        unit = Unit.objects.select_related("space", "head_revision").get(pk=unit_id)
        try:
            if any(each.local_now != each.change["Local"] for each in with_local_values(unit, conflicts)):
                raise Conflict("A conflicting value has been edited since. Settle it on the unit's own page.")
            settle_conflicts(actor=actor, unit=unit, conflicts=conflicts, choice=choice)
        except DomainError as refusal:
            refused.append(UnitRefusal(unit.space.slug, unit.slug, str(refusal)))
    return BulkOutcome(len(by_unit) - len(refused), sorted(refused, key=lambda each: each.name))


def _check_choice(choice: str) -> None:
    if choice not in Choice.values:
        raise Invalid("Choice must be Upstream or Local.", field="Choice")


def _taking(actor: Actor, unit: Unit, conflicts: Sequence[UpgradeConflict]) -> Change:
    changes = "a held-back change" if len(conflicts) == 1 else f"{len(conflicts)} held-back changes"
    description, details = f"Take {changes} of a revert", {}
    if number := max(each.upstream_revision_number for each in conflicts):
        if not (unit.upstream and Unit.objects.filter(upstream_readable(actor), pk=unit.pk).exists()):
            raise Forbidden("Taking upstream's side needs an upstream that you can read.")
        description, details = f"Take {changes} of upstream revision {number}", origin(unit.upstream, number)
    before = after = clean.config(unit.toolchain, unit.head.text)
    for conflict in conflicts:
        try:
            after = take_upstream(after, conflict.change)
        except EngineError as error:
            raise Conflict(
                f"Upstream's side cannot be taken: {error}. Edit the text, or keep the local side."
            ) from error
    return Change(
        unit=unit,
        base=unit.head,
        text=after.text,
        encoding=unit.head.encoding,
        mutations=diff(before, after),
        description=description,
        details=details,
        projection=project(after),
        contributors=_held_back_authors(unit, conflicts),
    )


def _held_back_authors(unit: Unit, conflicts: Sequence[UpgradeConflict]) -> set[int]:
    """Whose work the upgrades and reverts behind these conflicts would have brought in."""
    found: set[int] = set()
    for number in {each.upstream_revision_number for each in conflicts if not each.of_revert}:
        upgraded = {"UpstreamRevisionNum": number}
        found |= carried_contributors(RevisionSource.UPGRADE, [(unit, upgraded)]).get(unit.pk, set())
    for run in Run.objects.filter(pk__in={each.run_id for each in conflicts if each.of_revert}):
        revert = run.origin if run.kind == COMMIT_RUN and run.origin else run
        reverted = {"RevertedRunID": revert.origin_id}
        found |= carried_contributors(RevisionSource.REVERT, [(unit, reverted)]).get(unit.pk, set())
    return found


def drop_moot_conflicts(write: Write) -> None:
    """Remove each conflict where the new head now has the value that was held back."""
    heads = {head.unit_id: head for head in write.revisions if head.number > 1}
    configs: dict[UUID, Config] = {}
    moot = []
    for conflict in conflicts_of(list(heads)) if heads else ():
        head = heads[conflict.unit_id]
        with suppress(EngineError):
            if head.pk not in configs:
                configs[head.pk] = parse_config(head.unit.toolchain, head.text)
            if is_moot(configs[head.pk], conflict.change):
                moot.append(conflict.pk)
    if moot:
        UpgradeConflict.objects.filter(pk__in=moot).delete()
