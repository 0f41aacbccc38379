"""Starting the runs that write into a change set: functions, an update, and the filling of a revert."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet

from functions.api import FunctionInvocation
from functions.model.projection import project
from units.changesets.queries.sets import MOVED, require_visible, spaces_open_to, unit_of
from units.changesets.services.checks import as_queued_items
from units.changesets.services.drafts import prepare_items
from units.changesets.services.items import require_editor, require_open
from units.changesets.services.merges import require_merger
from units.changesets.services.reversal import Reversal
from units.changesets.services.sets import open_change_set
from units.common import clean
from units.common.errors import Conflict, Forbidden, NotFound
from units.models import Actor, ChangeSet, ChangeSetStatus, Item, ItemAction, Role, Run, Space, Unit
from units.models.base import NAME_LENGTH
from units.models.sql import AmongIds
from units.queue.batches import QueuedUnit, as_queued
from units.runs.services.runs import function_run, start_run, units_in_scope
from units.search.queries.selection import EVERYTHING, Selection

FUNCTIONS_RUN, UPDATE_RUN, REVERT_RUN = "ChangeSetFunctions", "ChangeSetUpdate", "ChangeSetRevert"


def run_into(
    *,
    actor: Actor,
    change_set: ChangeSet,
    invocations: Sequence[FunctionInvocation],
    space: Space | None = None,
    slug: str | None = None,
    selection: Selection = EVERYTHING,
    **options: Any,
) -> Run:
    """Queue functions that select by, read and write the change set's texts. `options` are those of `function_run`."""
    require_visible(actor, change_set)
    require_open(change_set)
    unit = Unit.objects.undeleted().filter(space=space, slug=clean.line(slug, "Unit")).first() if slug else None
    run, toolchains = function_run(
        actor=actor,
        organization=change_set.organization,
        invocations=invocations,
        space=space,
        unit=unit,
        selection=selection,
        **options,
    )
    run.kind, run.change_set, run.parameters["ChangeSet"] = FUNCTIONS_RUN, change_set, change_set.number
    units = units_in_scope(run).filter(toolchain__in=toolchains)
    spaces = spaces_open_to(actor, Role(run.needed_role)).filter(deleted_at=None, **{"pk": space.pk} if space else {})
    items = change_set.items.filter(space__in=spaces.values("pk")).exclude(action=ItemAction.DELETE)
    if slug is not None:
        units, items = units.filter(slug=slug), items.filter(slug=slug)
        if not (unit or items.exists()):
            raise NotFound("No such unit.")
    others = selection.apply(units.exclude(pk__in=change_set.items.values("unit_key")), actor)
    own = _selected(items.filter(toolchain__in=toolchains), selection, actor)
    return start_run(run, [*as_queued(others, "slug", "space"), *own], Number=change_set.number)


def update_change_set(*, actor: Actor, change_set: ChangeSet) -> Run:
    """Queue the merging of moved heads into their items, in the spaces that the actor can edit."""
    require_editor(actor, change_set, [])
    require_open(change_set)
    editable = spaces_open_to(actor, Role.EDITOR).filter(change_sets=change_set)
    if not editable.exists():
        raise Forbidden("This needs the editor role in a space in which the change set has items.")
    moved = change_set.items.filter(MOVED, space__in=editable.values("pk"))
    return _start(actor, change_set, UPDATE_RUN, f"Update {change_set}", as_queued_items(moved))


def revert_change_set(
    *, actor: Actor, change_set: ChangeSet, title: str = "", description: str = ""
) -> tuple[ChangeSet, Run | None]:
    """Open a change set that undoes a merged one. A large one gets its items from the run that is returned with it."""
    require_merger(actor, change_set)
    if change_set.status != ChangeSetStatus.MERGED:
        raise Conflict(f"Only a merged change set can be reverted, and this one is {change_set.status.lower()}.")
    title = title or f"Revert “{change_set.title[: NAME_LENGTH - 10]}”"
    opened = partial(open_change_set, actor, change_set.organization, title, description, reverts=change_set)
    merged = as_queued_items(change_set.items.all())
    if len(merged) <= settings.HEDGEROW_INTERACTIVE_UNITS:
        units = Unit.objects.among(each.id for each in merged).select_related("head_revision", "space")
        drafts = map(Reversal(change_set, [each.id for each in merged]).draft, units)
        return opened(prepare_items([*filter(None, drafts)])), None
    with transaction.atomic():
        revert = opened()
        return revert, _start(actor, revert, REVERT_RUN, f"Revert {change_set}", merged)


def _start(actor: Actor, change_set: ChangeSet, kind: str, description: str, units: Sequence[QueuedUnit]) -> Run:
    run = Run(organization=change_set.organization, change_set=change_set, kind=kind, **actor.as_fields())
    run.needed_role, run.description = Role.EDITOR if actor.user else Role.NONE, description
    return start_run(run, units, Number=change_set.number)


def _selected(items: QuerySet[Item], selection: Selection, actor: Actor) -> list[QueuedUnit]:
    if selection.where:
        # Only the database can answer a question about records, so the new units are stored for the moment.
        with transaction.atomic():
            new = [unit_of(item) for item in items.filter(unit=None).select_related("space")]
            Unit.objects.bulk_create(new, ignore_conflicts=True)
            matching = selection.on_records(Unit.objects.filter(pk__in=items.values("unit_key")), actor)
            items = items.filter(AmongIds("unit_key", list(matching.values_list("pk", flat=True))))
            transaction.set_rollback(True)
    if search := selection.content_search():
        rows = items.values_list("unit_key", "toolchain", "text", "proposal").iterator()
        found = [
            key
            for key, toolchain, text, proposal in rows
            if search.in_projection(
                toolchain,
                proposal["steps"][-1]["projection"] if proposal["steps"] else project(clean.config(toolchain, text)),
            )
        ]
        items = items.filter(AmongIds("unit_key", found))
    return as_queued_items(items)
