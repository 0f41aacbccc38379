"""Working through a batch of a run that writes into a change set. Some of its units may not exist yet."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol
from uuid import UUID

from django.conf import settings
from django.db import transaction

from functions.errors import EngineError
from units.changesets.queries.sets import unit_of
from units.changesets.services.checks import loaded_items
from units.changesets.services.drafts import add_carried
from units.changesets.services.items import lock, put_items
from units.common.errors import DomainError
from units.events.outbox import gathered
from units.models import Batch, ChangeSet, Item, Run, RunResult, Unit
from units.models.errors import Damaged
from units.models.sql import AmongIds
from units.queue.failures import DATABASE_TROUBLE, gave_up, internal_failure, out_of_attempts, role_failure
from units.queue.kinds import Parameters
from units.queue.leases import Lease, LeaseLost
from units.queue.services import begin_work
from units.queue.watchdog import exiting_after
from units.runs.services.results import count_results, insert_results, new_result, permitted_ids


class Subject(NamedTuple):
    unit: Unit
    item: Item | None  # what the change set has for it


@dataclass
class Reworked:
    result: RunResult
    item: Item | None = None  # to put into the change set


class Reworker(Protocol):
    def work(self, unit: Unit, item: Item | None) -> Reworked:
        """The slow part, outside any transaction. Writes nothing, and may be repeated."""


def reworking(
    make: Callable[[Run, Parameters, Sequence[Subject]], Reworker],
) -> Callable[[Lease, Batch, Parameters], None]:
    """The executor of such a kind. A unit whose item changes while it is worked on is worked on again."""

    def execute(lease: Lease, batch: Batch, parameters: Parameters) -> None:
        run, remaining = batch.run, [*map(UUID, batch.unit_ids)]
        begin_work(lease, run)
        change_set = ChangeSet.objects.select_related("organization").get(runs=run)
        while remaining:
            subjects = _load(change_set, remaining)
            if out_of_attempts(batch):
                done = [Reworked(new_result(run, unit, [gave_up(unit.slug).message])) for unit, _ in subjects]
            else:
                reworker, permitted = make(run, parameters, subjects), permitted_ids(run, [u for u, _ in subjects])
                done = [
                    _guarded(run, reworker, each) if each.unit.pk in permitted else _barred(run, each)
                    for each in subjects
                ]
                add_carried([each.item for each in done if each.item])
            remaining = _store(lease, run, change_set, [*zip(subjects, done, strict=True)], len(remaining) - len(done))

    return execute


def _load(change_set: ChangeSet, keys: Sequence[UUID]) -> list[Subject]:
    items = {item.unit_key: item for item in loaded_items(change_set, keys)}
    others = Unit.objects.among(set(keys) - items.keys()).select_related("head_revision").prefetch_related("space")
    subjects = [Subject(unit_of(item), item) for item in items.values()] + [Subject(unit, None) for unit in others]
    return sorted(subjects, key=lambda each: each.unit.slug)


def _barred(run: Run, subject: Subject) -> Reworked:
    return Reworked(new_result(run, subject.unit, [role_failure(run).message]))


def _guarded(run: Run, reworker: Reworker, subject: Subject) -> Reworked:
    try:
        with exiting_after(settings.HEDGEROW_STALL_SECONDS):
            return reworker.work(*subject)
    except (LeaseLost, *DATABASE_TROUBLE):
        raise
    except Damaged as damage:
        return Reworked(new_result(run, subject.unit, [damage.told_in(subject.unit.space_id)]))
    except (DomainError, EngineError) as error:
        return Reworked(new_result(run, subject.unit, [str(error)]))
    except Exception as error:
        return Reworked(new_result(run, subject.unit, [internal_failure(subject.unit, error).message]))


@transaction.atomic
def _store(
    lease: Lease, run: Run, change_set: ChangeSet, done: Sequence[tuple[Subject, Reworked]], gone: int
) -> list[UUID]:
    """Returns the units to work on again. Locks are taken in the order batch, units, change set, run."""
    lease.hold()
    keys = [subject.unit.pk for subject, _ in done]
    stored = Unit.objects.among(keys).lock()
    lock(change_set)
    rows = change_set.items.filter(AmongIds("unit_key", keys)).values_list("unit_key", "digest", "conflicts")
    present = {key: state for key, *state in rows}
    permitted = permitted_ids(run, [subject.unit for subject, _ in done])
    again, results, items = [], [], []
    for subject, made in done:
        if not change_set.is_open:
            results.append(new_result(run, subject.unit, [f"The change set is {change_set.status.lower()}."]))
        elif present.get(subject.unit.pk) != (subject.item and [subject.item.digest, subject.item.conflicts]):
            again.append(subject.unit.pk)
        elif subject.unit.pk not in permitted:
            results.append(_barred(run, subject).result)
        else:
            results.append(made.result)
            items += [made.item] if made.item and not run.dry_run else []
    if items:
        with gathered(run):
            put_items(run.actor, change_set, items)
    insert_results(run, [result for result in results if result.unit_id in stored])
    _note_new(run, [result for result in results if result.unit_id not in stored])
    if again:
        lease.batch.update(unit_ids=[*map(str, again)])
    else:
        lease.batch.delete()
    count_results(run, results, gone)
    return again


def _note_new(run: Run, results: Sequence[RunResult]) -> None:
    """A unit that does not exist can have no stored result, so its errors go into the run's outcome."""
    if errors := {result.unit.full_name: result.error_messages for result in results if not result.success}:
        row = Run.objects.select_for_update(no_key=True).filter(pk=run.pk)
        outcome = row.values_list("outcome", flat=True).get()
        row.update(outcome={"NewUnitErrors": outcome.get("NewUnitErrors", {}) | errors})
