"""Working through a batch unit by unit, and storing what is done every few seconds. Most kinds of run do so."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, Protocol, TypeVar
from uuid import UUID

from django.conf import settings
from django.db import connection, transaction
from django.db.models import QuerySet
from more_itertools import chunked

from units.models import Batch, Run, RunResult, Unit
from units.models.prepared import prepared
from units.models.related import attach
from units.queue.batches import add_batches
from units.queue.failures import DATABASE_TROUBLE, Failure, gave_up, internal_failure, out_of_attempts, role_failure
from units.queue.kinds import Parameters
from units.queue.leases import Lease, LeaseLost
from units.queue.services import begin_work
from units.queue.watchdog import exiting_after
from units.runs.services.results import count_results, insert_results, new_result, permitted_ids
from units.search.queries.selection import Selection
from units.store.queries.projections import with_head_projections
from units.store.services.revisions import locked_heads

MOST_PARTS = 16  # Two splits take a full batch down to single units.
CLAIM_SECONDS = 0.05  # at most, from storing one batch to holding the next
UNREAD_OF_HEADS = ("created_at", "run", "change_set", "description", "details", "contributions", "mutations")
Product = TypeVar("Product")


class Handler(Protocol[Product]):
    """Made for each slice from the run, its parameters and its units, so that it can read what it needs in bulk.

    Leases, roles, moved heads, retries and progress are not its concern.
    """

    def work(self, unit: Unit) -> Product:
        """Do the slow part for the unit's head, outside any transaction. Writes nothing, and may be repeated."""

    def store(self, done: Sequence[tuple[Unit, Product]]) -> list[RunResult]:
        """Write the effects, and return an unsaved result for each unit.

        Called in the transaction that holds the lease and the units' locks, for units whose head has not moved.
        """


@dataclass
class Slice:
    """What a worker got through in one go."""

    done: list[tuple[Unit, Any]]
    unreached: list[str]
    gone: int  # units that were deleted, or left the selection, since the run was queued


def in_slices(
    make_handler: Callable[[Run, Parameters, Sequence[Unit]], Handler[Any]],
) -> Callable[[Lease, Batch, Parameters], None]:
    """The executor of a kind that has a handler."""

    def execute(lease: Lease, batch: Batch, parameters: Parameters) -> None:
        run, remaining = batch.run, batch.unit_ids
        begin_work(lease, run)
        if batch.attempts > 1 and len(remaining) > 1:
            _split(lease, batch)
            return
        while remaining:
            units = _still_selected(run, _load(remaining))
            handler: Handler[Any] = _GiveUp() if out_of_attempts(batch) else make_handler(run, parameters, units)
            takes_turns = connection.vendor == "sqlite" and len(units) > settings.HEDGEROW_INTERACTIVE_UNITS
            with (
                _letting_others_pass(run) if takes_turns else nullcontext(),
                exiting_after(settings.HEDGEROW_BATCH_SECONDS + settings.HEDGEROW_STALL_SECONDS),
            ):
                done = _work_until_time_is_up(run, handler, units)
            unreached = [str(unit.pk) for unit in units[len(done) :]]
            remaining = finish_slice(lease, run, handler, Slice(done, unreached, gone=len(remaining) - len(units)))
            for unit in units:  # Each points to a head that points back, which only a search for cycles would free.
                unit._state.fields_cache.clear()

    return execute


@contextmanager
def _letting_others_pass(run: Run) -> Iterator[None]:
    """After the block, wait until any other worker that is storing, or has just stored, holds its next batch.

    Otherwise its claim would wait for this slice, the two would start together, and they would collide every time.
    """
    workers = sum(map(bool, _leases(run.pk)))
    yield
    with transaction.atomic():  # On SQLite, this waits for the lock.
        deadline = time.monotonic() + CLAIM_SECONDS
    while not all(leases := _leases(run.pk)) and sum(map(bool, leases)) < workers and time.monotonic() < deadline:
        time.sleep(CLAIM_SECONDS / 20)


@prepared
def _leases(run_id: UUID) -> QuerySet[Batch, UUID | None]:
    return Batch.objects.filter(run=run_id).values_list("lease_token", flat=True)


@transaction.atomic
def finish_slice(lease: Lease, run: Run, handler: Handler[Any], work: Slice) -> list[str]:
    """Store the slice, and return the units that the batch still holds: those not reached, and those that moved.

    Locks are taken in the order batch, units, run.
    """
    lease.hold()
    units = [unit for unit, _ in work.done]
    heads = dict(locked_heads([unit.pk for unit in units]))
    permitted = permitted_ids(run, units)
    remaining = list(work.unreached)
    results, sound = [], []
    for unit, product in work.done:
        if heads.get(unit.pk) != unit.head_number:
            remaining.append(str(unit.pk))
        elif isinstance(product, Failure):
            results.append(new_result(run, unit, [product.message]))
        elif unit.pk not in permitted:
            results.append(new_result(run, unit, [role_failure(run).message]))
        else:
            sound.append((unit, product))
    results += handler.store(sound)
    insert_results(run, results)
    if remaining:
        lease.batch.update(unit_ids=remaining)
    else:
        lease.batch.delete()
    count_results(run, results, work.gone)
    return remaining


@transaction.atomic
def _split(lease: Lease, batch: Batch) -> None:
    """After a worker died on this batch, split it, so that a unit which kills workers ends up in a batch alone."""
    lease.hold()
    lease.batch.delete()
    size = math.ceil(len(batch.unit_ids) / MOST_PARTS)
    parts = chunked(batch.unit_ids, size)
    add_batches([Batch(run=batch.run, queue=batch.queue, unit_ids=part) for part in parts])


def _load(unit_ids: Sequence[str]) -> list[Unit]:
    """The units that still exist, with their present heads. The database would sort their texts along with them."""
    units = sorted(_with_heads([*unit_ids]), key=attrgetter("slug"))
    attach(units, "space")
    return units


@prepared
def _with_heads(unit_ids: list[str]) -> QuerySet[Unit]:
    present = with_head_projections(Unit.objects.undeleted_among(unit_ids).order_by())
    return present.defer("created_at", "updated_at", *(f"head_revision__{name}" for name in UNREAD_OF_HEADS))


def _still_selected(run: Run, units: list[Unit]) -> list[Unit]:
    """Drop the units that no longer match. A head that moves after this is noticed on storing, and worked again."""
    selection = Selection.from_json(run.parameters)
    if not selection:
        return units
    loaded = Unit.objects.among(unit.pk for unit in units)
    selected = set(selection.apply(loaded, run.actor).values_list("pk", flat=True))
    return [unit for unit in units if unit.pk in selected]


def _work_until_time_is_up(run: Run, handler: Handler[Any], units: Sequence[Unit]) -> list[tuple[Unit, Any]]:
    """Always works on at least one unit."""
    permitted = permitted_ids(run, units)
    deadline = time.monotonic() + settings.HEDGEROW_BATCH_SECONDS
    done = []
    for unit in units:
        done.append((unit, _guarded(handler, unit) if unit.pk in permitted else role_failure(run)))
        if time.monotonic() >= deadline:
            break
    return done


def _guarded(handler: Handler[Any], unit: Unit) -> object:
    try:
        return handler.work(unit)
    except (LeaseLost, *DATABASE_TROUBLE):
        raise
    except Exception as error:
        return internal_failure(unit, error)


class _GiveUp:
    """The handler for a unit that is out of attempts. It runs none of the code that may have killed the workers."""

    def work(self, unit: Unit) -> Failure:
        return gave_up(unit.slug)

    def store(self, done: Sequence[tuple[Unit, Failure]]) -> list[RunResult]:
        return []
