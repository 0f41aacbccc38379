"""Making and removing links, and queueing the runs that fill needs. `units.lineage.jobs.links` does the filling."""

from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from typing import Any
from uuid import UUID

from django.db import transaction

from functions.errors import EngineError
from functions.linking.value_links import Location, check_location
from functions.model import draft
from functions.toolchains.table import parse_config
from units.access import audit
from units.access.queries.roles import require_in_space
from units.access.services.organizations import lock_organization
from units.common import clean
from units.common.errors import Conflict, Invalid, NotFound
from units.common.records import unique
from units.lineage.queries.due_links import units_to_fill
from units.models import Actor, Ground, Link, Role, Run, Unit, User
from units.models.link import LinkKind
from units.queue.batches import QueuedUnit, not_yet_queued
from units.queue.services import store_follow_up
from units.store.services.after_write import Write

LINKS_RUN = "Links"


def create_link(
    *, actor: Actor, unit: Unit, to_unit: Unit, source: Location | None = None, destination: Location | None = None
) -> Link:
    """Link `unit` to a unit that the actor can read, and queue the filling.

    With a source and a destination the link carries that one value; without them it fills the unit's needs.
    """
    require_in_space(actor, unit.space, Role.EDITOR)
    require_in_space(actor, to_unit.space, Role.VIEWER)
    if to_unit.space.organization_id != unit.space.organization_id:
        raise NotFound("No such unit.")
    if to_unit.pk == unit.pk:
        raise Invalid("A unit cannot be linked to itself.", field="ToUnit")
    ends = _checked_ends(unit, to_unit, source, destination) if source or destination else {}
    with unique(f"{unit.slug} is already linked to {to_unit.full_name}."):
        # One link at a time in an organization, or two of them could each close half of a cycle.
        lock_organization(unit.space.organization_id)
        # With both ends locked, a write to either comes before the first filling or else sees the link.
        if len(Unit.objects.undeleted().filter(pk__in=[unit.pk, to_unit.pk]).lock()) != 2:
            raise NotFound("No such unit.")
        if way_back := _way(to_unit, unit):
            raise Conflict(f"This link would make a cycle: {_named(actor, [unit.pk, *way_back])}.")
        if ends and unit.links.filter(destination=ends["destination"]).exists():
            raise Conflict("Another link already writes to that place.")
        token = actor.token if actor.is_confined else None
        link = Link.objects.create(unit=unit, to_unit=to_unit, maker=actor.person, token=token, **ends)
        audit.record(actor, "link.create", unit, LinkID=str(link.pk))
        queue_links([unit.pk])
    return link


def _checked_ends(unit: Unit, to_unit: Unit, source: Location | None, destination: Location | None) -> dict[str, Any]:
    return {
        "kind": LinkKind.VALUE,
        "source": _checked_location(to_unit, source, "Source"),
        "destination": _checked_location(unit, destination, "Destination"),
    }


def _checked_location(unit: Unit, given: Location | None, field: str) -> Location:
    if not given:
        raise Invalid("A link that carries a value needs both Source and Destination.", field=field)
    location = Location(
        ResourceType=clean.line(given["ResourceType"], field),
        ResourceName=clean.line(given["ResourceName"], field),
        Path=clean.line(given["Path"], field, clean.NOTE_LENGTH),
    )
    try:
        check_location(draft.Unit(parse_config(unit.toolchain, unit.head.text), {}), location)
    except EngineError as error:
        raise Invalid(f"{field}, in {unit.slug}: {error}.", field=field) from None
    return location


@transaction.atomic
def delete_link(*, actor: Actor, link: Link) -> None:
    """The values that it wrote stay, as the unit's own."""
    require_in_space(actor, link.unit.space, Role.EDITOR)
    Unit.objects.filter(pk=link.unit_id).lock()
    if not Link.objects.filter(pk=link.pk).delete()[0]:
        raise NotFound("No such link.")
    audit.record(actor, "link.delete", link.unit, LinkID=str(link.pk))
    queue_links([link.unit_id])  # a need may have stopped being ambiguous


@transaction.atomic
def refill(*, actor: Actor, unit: Unit) -> list[Run]:
    """Have the unit's links look again, as after a stopped one can work once more."""
    require_in_space(actor, unit.space, Role.EDITOR)
    return queue_links([unit.pk])


def queue_links_after(write: Write) -> None:
    due = units_to_fill(write.revisions)
    if write.undeleted is not None:  # They have missed what changed while they were deleted.
        due.update(Link.objects.filter(unit__in=write.undeleted).values_list("unit", flat=True))
    if due:
        queue_links(due, join=True)


def after_live_change(unit_ids: Iterable[UUID]) -> None:
    """These units' live state changed, so what they offer through links may have."""
    if consumers := set(Link.objects.filter(to_unit__in=list(unit_ids)).values_list("unit", flat=True)):
        queue_links(consumers, join=True)


def queue_links(unit_ids: Iterable[UUID], *, join: bool = False) -> list[Run]:
    """Start a run for each maker of a working link from these units, since each authors what their own links write.

    With `join`, it leaves out the units that the maker's earlier runs have yet to reach.
    """
    links = Link.objects.filter(unit__in=Unit.objects.undeleted().filter(pk__in=list(unit_ids)).values("pk"))
    sizes = dict(links.values_list("unit", "unit__head_revision__size"))
    by_maker: defaultdict[User, dict[UUID, Unit]] = defaultdict(dict)
    for link in links.with_maker_rights():
        if link.unit_id in sizes and not link.stopped:
            by_maker[link.maker][link.unit_id] = link.unit
    runs = []
    for maker, by_id in by_maker.items():
        units = list(by_id.values())
        run = Run(
            organization_id=units[0].space.organization_id,
            **Actor(maker, ground=Ground.LINK).as_fields(),
            needed_role=Role.EDITOR,
            kind=LINKS_RUN,
            description="Fill needs from links",
        )
        queued = [QueuedUnit(unit.pk, sizes[unit.pk], unit.space_id) for unit in units]
        if queued := not_yet_queued(run, queued) if join else queued:
            runs.append(store_follow_up(run, queued))
    return runs


def _way(start: Unit, goal: Unit) -> list[UUID]:
    """The shortest chain of links from one unit to another, if any. Deleted units count: they can be brought back."""
    linked = defaultdict(list)
    links = Link.objects.filter(unit__space__organization=start.space.organization_id)
    for unit_id, to_unit_id in links.values_list("unit", "to_unit"):
        linked[unit_id].append(to_unit_id)
    came_from, frontier = {start.pk: start.pk}, deque([start.pk])
    while frontier and goal.pk not in came_from:
        here = frontier.popleft()
        for to_unit_id in linked[here]:
            if to_unit_id not in came_from:
                came_from[to_unit_id] = here
                frontier.append(to_unit_id)
    way = [goal.pk] if goal.pk in came_from else []
    while way and way[-1] != start.pk:
        way.append(came_from[way[-1]])
    return way[::-1]


def _named(actor: Actor, unit_ids: Sequence[UUID]) -> str:
    names = {
        unit.pk: f"{unit.full_name}{' (deleted)' if unit.deleted_at or unit.space.deleted_at else ''}"
        for unit in Unit.objects.filter(pk__in=unit_ids).open_to(actor).select_related("space")
    }
    return " → ".join(names.get(unit_id, "a unit that you cannot see") for unit_id in unit_ids)
