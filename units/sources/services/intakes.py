"""Taking files in hand into a change set."""

from dataclasses import dataclass
from datetime import datetime

from django.utils import timezone

from units.access.queries.roles import require_in_space
from units.access.services.organizations import lock_organization
from units.changesets.services.checks import queue_checks
from units.changesets.services.items import StagedItems, lock, stage_items
from units.changesets.services.renewals import renew_change_set
from units.changesets.services.sets import open_change_set
from units.common.errors import Conflict, NotFound
from units.models import Actor, ChangeSet, Ground, Item, Role, Run, Source, Space, Sync
from units.models.base import NAME_LENGTH
from units.queue.staging import lock_units
from units.queue.whole import UNWATCHED, Watch
from units.sources.queries.bases import standing_at
from units.sources.queries.sources import open_sync
from units.sources.services.bases import store_bases
from units.sources.services.plans import Intake, Plan, plan_sync
from units.store.queries.redacted_values import without_redacted

MOST_TRIES = 3
SCHEDULE = Actor(ground=Ground.SCHEDULE)


class Outdated(Conflict):
    def __init__(self, what: str = "The source was changed or synced") -> None:
        super().__init__(f"{what} while this sync fetched its files. Sync again.")


class _Overtaken(Exception):
    """The open change set, or a base, changed while the plan was being worked out."""


@dataclass(frozen=True)
class Synced:
    plan: Plan
    change_set: ChangeSet | None
    warnings: list[str]


def require_syncer(actor: Actor, space: Space) -> None:
    if actor != SCHEDULE:
        require_in_space(actor, space, Role.EDITOR)
    elif not Space.objects.undeleted().filter(pk=space.pk).exists():
        raise NotFound("No such space.")


def take_in(
    actor: Actor,
    intake: Intake,
    *,
    fetched_at: datetime | None = None,
    watch: Watch = UNWATCHED,
    run: Run | None = None,
) -> Synced:
    """Open the source's change set, or update the open one. Raises Outdated if the files need fetching again."""
    space, source = intake.space, intake.source
    for _try in range(MOST_TRIES):
        require_syncer(actor, space)
        before, earlier = _standing(intake), open_sync(space, source)
        idle = actor == SCHEDULE and _was_proposed(intake)
        plan = Plan() if idle else plan_sync(intake, earlier.change_set if earlier else None, watch)
        staged = stage_items(plan.items)
        try:
            with watch.storing() as outcome:
                _lock(intake, plan, earlier, fetched_at)
                bases = {unit.pk: move["Before"] for unit, move in plan.moves}
                bases |= {item.unit_key: item.extra["Before"] for item in plan.items}
                if _standing(intake) != before or len(standing_at(bases)) < len(bases):
                    raise _Overtaken
                require_syncer(actor, space)
                synced = Synced(plan, None, []) if idle else _store(actor, intake, plan, staged, earlier)
                _record(intake, None if idle else plan, fetched_at or timezone.now())
                change_set = synced.change_set
                outcome["ChangeSet"] = change_set and change_set.number
                outcome["Origin"] = without_redacted(space.organization_id, intake.snapshot.origin)
                outcome["Warnings"], outcome["Notes"] = synced.warnings, plan.notes
                if run:
                    _count(run, synced)
        except _Overtaken:
            continue
        return synced
    raise Conflict("The open change set kept changing meanwhile. Try again.")


def _standing(intake: Intake) -> object:
    sync = open_sync(intake.space, intake.source)
    items = Item.objects.filter(change_set=sync.change_set if sync else None).order_by("unit_key")
    last = intake.space.syncs.filter(source=intake.source).order_by("pk").values_list("pk").last()
    return last, sync, list(items.values_list("digest", "conflicts"))


def _was_proposed(intake: Intake) -> bool:
    """A schedule does not offer again what people have closed or taken out, until the source has something new."""
    last = intake.space.syncs.filter(source=intake.source).select_related("change_set").order_by("pk").last()
    if last is None or intake.source is None or last.change_set.merged_at:
        return False
    return (last.serial, last.origin) == (intake.source.serial, intake.snapshot.origin)


def _lock(intake: Intake, plan: Plan, earlier: Sync | None, fetched_at: datetime | None) -> None:
    # Syncs take turns. Opening a change set takes this lock too, and it comes before all others.
    lock_organization(intake.space.organization_id)
    if intake.source:
        stored = Source.objects.select_for_update(no_key=True).filter(pk=intake.source.pk)
        if not (row := stored.values_list("serial", "synced_at").first()):
            raise NotFound("The source was deleted.")
        if row[0] != intake.source.serial or (fetched_at and row[1] and row[1] > fetched_at):
            raise Outdated
    lock_units([*(item.unit_key for item in plan.items), *(unit.pk for unit, _ in plan.moves)])
    if earlier:
        lock(earlier.change_set)


def _store(actor: Actor, intake: Intake, plan: Plan, staged: StagedItems, earlier: Sync | None) -> Synced:
    space, source = intake.space, intake.source
    store_bases([(unit, move["After"]) for unit, move in plan.moves])
    if source and actor.user is None:
        for item in plan.items:
            item.author_id = source.author_id  # every revision names a person
    warnings = plan.warnings(space)
    ending = f", which deletes {len(plan.deletions):,} units" if warnings and len(plan.deletions) > 1 else ""
    title, origin = without_redacted(space.organization_id, [intake.title, intake.snapshot.origin])
    title = f"{title}"[: NAME_LENGTH - len(ending)] + ending
    if earlier:
        change_set = renew_change_set(
            actor,
            earlier.change_set,
            items=plan.items,
            dropped=plan.dropped,
            old_title=earlier.title,
            title=title,
            staged=staged,
        )
        if change_set is None:
            Sync.objects.filter(pk=earlier.pk).update(serial=0)  # nobody has turned it down
    elif plan.items:
        change_set = open_change_set(actor, space.organization, title, intake.description, plan.items, staged=staged)
    else:
        change_set = None
    if change_set:
        named = {"source": source, "slug": source.slug, "serial": source.serial} if source else {}
        values = {"space": space, "title": title, "origin": origin, "notes": plan.notes, **named}
        Sync.objects.update_or_create(change_set=change_set, defaults=values)
        queue_checks(change_set)
    return Synced(plan, change_set, warnings)


def _record(intake: Intake, plan: Plan | None, fetched_at: datetime) -> None:
    if intake.source:
        origin = without_redacted(intake.space.organization_id, intake.snapshot.origin)
        notes = {"notes": plan.notes} if plan else {}
        row = Source.objects.filter(pk=intake.source.pk)
        row.update(synced_at=fetched_at, failure="", origin=origin, branch=intake.snapshot.branch, **notes)


def _count(run: Run, synced: Synced) -> None:
    items = synced.plan.items
    Run.objects.filter(pk=run.pk).update(
        change_set=synced.change_set,
        changed=len(items),
        conflicted=sum(item.conflicted for item in items),
        warned=len(synced.plan.deletions) if synced.warnings else 0,
    )
