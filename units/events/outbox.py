"""Writing events. Callers are inside the transaction of the change, so neither is stored without the other.

Work that is done in pieces is `gathered`. Each piece stores a fragment with its change, and the end of the work joins
the fragments into one event of each kind.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import NamedTuple
from uuid import UUID, uuid4

from django.db import transaction

from functions.values import canonical
from units.events.positions import position_now
from units.models import Actor, Event, EventFragment, EventPart, EventType, Run
from units.models.actor import ACTOR_RELATIONS
from units.models.bulk import insert_rows

UNITS_NAMED = 10  # in each space; the rest are only counted
CONSEQUENCES = (EventType.REVIEW_REQUESTED, EventType.GATE_CLOSED)  # told after the deed that caused them

# Called with each new event, in its transaction, once its parts are stored. `units.wiring` lists the steps.
AFTER_EVENT: list[Callable[[Event], None]] = []

_occasion: ContextVar[UUID | None] = ContextVar("occasion", default=None)


class Place(NamedTuple):
    """A space that an event concerns, or a unit there, or a revision of that."""

    space_id: UUID
    unit: str = ""
    revision: int | None = None
    gate: str = ""


def emit(actor: Actor, kind: EventType, organization_id: UUID, places: Iterable[Place], **details: object) -> None:
    """One event, however many places. With none, only admins and the actor see it. Details take their REST names."""
    fields = {**actor.as_fields(), "organization_id": organization_id, "type": kind, "details": details}
    if occasion := _occasion.get():
        spelled = cache(str)  # A fleet run names the same few spaces for thousands of units.
        rows = [(spelled(space_id), *rest) for space_id, *rest in places]
        EventFragment.objects.create(occasion=occasion, places=rows, **fields)
    else:
        _store(Event(**fields), places)


@contextmanager
def gathered(run: Run | None = None) -> Iterator[None]:
    """Join what is emitted in this block: at the end of the run, or without one at the end of the outermost block."""
    outer = _occasion.get()
    occasion = run.pk if run else outer or uuid4()
    token = _occasion.set(occasion)
    try:
        yield
    finally:
        _occasion.reset(token)
    if not (run or outer):
        join_fragments(occasion)


@transaction.atomic(savepoint=False)
def join_fragments(occasion: UUID) -> None:
    fragments = EventFragment.objects.filter(occasion=occasion).select_related(*ACTOR_RELATIONS).order_by("pk")
    found = list(fragments.select_for_update(of=["self"]))
    alike, read_id = defaultdict(list), cache(UUID)
    for each in sorted(found, key=lambda each: each.type in CONSEQUENCES):
        alike[each.type, each.actor, canonical(each.details)].append(each)
    for (kind, actor, _), pieces in alike.items():
        first = pieces[0]
        event = Event(**actor.as_fields(), organization_id=first.organization_id, type=kind, details=first.details)
        _store(event, (Place(read_id(space_id), *rest) for each in pieces for space_id, *rest in each.places))
    if found:
        EventFragment.objects.filter(pk__in=[each.pk for each in found]).delete()


def _store(event: Event, places: Iterable[Place]) -> None:
    units: dict[UUID, dict[str, int | None]] = defaultdict(dict)
    gates: dict[UUID, set[str]] = defaultdict(set)
    for place in places:
        units[place.space_id].update({place.unit: place.revision} if place.unit else {})
        gates[place.space_id].update([place.gate] if place.gate else [])
    shares = {pk: (len(named), sorted(named.items())[:UNITS_NAMED], sorted(gates[pk])) for pk, named in units.items()}
    if len(shares) == 1:
        event.space_id, event.share = shares.popitem()
    event.position = position_now(event.organization_id)
    event.save(force_insert=True)
    insert_rows(
        [
            EventPart(event=event, space_id=pk, unit_count=count, units=first, gates=closed)
            for pk, (count, first, closed) in shares.items()
        ]
    )
    for step in AFTER_EVENT:
        step(event)
