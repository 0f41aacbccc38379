"""One operation in a worker's hands, and the order in which those of a batch reach their targets."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from heapq import heapify, heappop, heappush
from typing import Any

from functions.errors import EngineError
from units.common.errors import DomainError
from units.delivery.drivers import driver_of, takes_many
from units.delivery.jobs.journal import Cancelled
from units.models import Batch, Operation, OperationKind, Revision, Unit, UnitState
from units.models.errors import Damaged
from units.providers.errors import CheckError, OccupiedError, ProviderError, StalePlanError
from units.providers.parts import LeftError, Part, PartOutcome
from units.providers.records import Live, State
from units.queue.failures import DATABASE_TROUBLE, internal_failure
from units.queue.leases import LeaseLost

LEFT = "Left as it is, because another unit failed"


@dataclass(eq=False)
class Turn:
    """No other operation on the unit is under way, and none will be until this one is recorded."""

    operation: Operation
    retrying: bool  # an earlier attempt may have done some of it
    after: list["Turn"] = field(default_factory=list)  # those of the batch that it waits for
    # Set by admission:
    stored: UnitState = field(init=False)
    revision: Revision | None = None  # None if there is nothing on the target to refresh or remove
    part: Part | None = None
    planned: Operation | None = None  # the unit's part in the plan that is being carried out
    # Set by the work:
    outcome: PartOutcome | None = None  # once the driver has been asked to write or refresh
    ending: tuple[State, Live | None] | None = None  # the state after that, and its masked view
    error: str = ""
    left: bool = False  # its error is only that another failed
    occupied: bool = False  # the destination holds something that the unit did not put there

    @property
    def unit(self) -> Unit:
        return self.operation.unit

    @property
    def removes(self) -> bool:
        return self.operation.action == OperationKind.DESTROY

    def fail(self, error: Exception) -> None:
        if isinstance(error, LeftError):
            self.left = True
            relation = "depends on it" if self.removes else "it depends on"
            self.error = f"{self.unit.slug} was left as it is, because a unit that {relation} failed."
        elif isinstance(error, Cancelled):
            self.error = "The run was cancelled. What was done until then is recorded."
        elif isinstance(error, Damaged):
            self.error = error.told_in(self.unit.space_id)
        elif isinstance(error, ProviderError | DomainError | EngineError):
            self.error = str(error) or type(error).__name__
        else:
            self.error = internal_failure(self.unit, error).message
        # The text passed its checks when it was planned, so a failed check means that the target has moved too.
        if isinstance(error, StalePlanError | CheckError) and self.planned:
            self.planned.stale = True
        self.occupied = isinstance(error, OccupiedError)
        if isinstance(error, CheckError):
            self.operation.plan = {"Steps": [], "Warnings": [], **self.operation.plan, "Failures": error.failures}


@contextmanager
def failing(*turns: Turn) -> Iterator[None]:
    """An error in the block becomes that of each of these that has none yet."""
    try:
        yield
    except (LeaseLost, *DATABASE_TROUBLE):
        raise
    except Exception as error:
        for turn in sound(turns):
            turn.fail(error)


def sound(turns: Sequence[Turn]) -> list[Turn]:
    return [turn for turn in turns if not turn.error]


def leave(turns: Sequence[Turn], culprit: str) -> None:
    """Stop the rest of a whole run."""
    for turn in (each for each in turns if each.left or not each.error):
        turn.left, turn.error = True, f"{LEFT}: {culprit}."


def load_turns(batch: Batch) -> list[Turn]:
    """Those that have not ended, in link order."""
    operations = Operation.objects.filter(lead=batch.operation_id).order_by("pk")
    turns = {each.pk: Turn(each, retrying=each.state_serial is not None) for each in operations}
    for turn in turns.values():
        turn.operation.run = batch.run
    edge: Any = Operation.after.through
    within = edge.objects.filter(from_operation__lead=batch.operation_id, to_operation__lead=batch.operation_id)
    for later, earlier in within.values_list("from_operation", "to_operation") if len(turns) > 1 else ():
        turns[later].after.append(turns[earlier])
    return list(turns.values())


def in_calls(turns: Sequence[Turn]) -> list[list[Turn]]:
    """Those that one call to a driver takes, in link order. Within that, foundations go first and removals last."""
    by_key = defaultdict(list)
    for turn in turns:
        by_key[turn.unit.target if takes_many(turn.unit.target) else turn].append(turn)
    calls = list(by_key.values())
    index = {turn: at for at, call in enumerate(calls) for turn in call}

    def rank(at: int) -> tuple[bool, bool, int]:
        first, driver = calls[at][0], driver_of(calls[at][0].unit.target)
        founds = bool(driver and first.part and not first.removes and driver.is_foundation(first.part.desired))
        return all(turn.removes for turn in calls[at]), not founds, at

    waits = {at: {index[other] for turn in call for other in turn.after} - {at} for at, call in enumerate(calls)}
    return [calls[at] for at in _by_rank(waits, {at: rank(at) for at in waits})]


def _by_rank(waits: dict[int, set[int]], ranks: dict[int, tuple[bool, bool, int]]) -> Iterator[int]:
    """A target that takes all at once can make a cycle of what is none between units. The lowest rank breaks it."""
    followers = defaultdict(list)
    for at, others in waits.items():
        for other in others:
            followers[other].append(at)
    ready = [ranks[at] for at, others in waits.items() if not others]
    heapify(ready)
    while waits:
        at = (heappop(ready) if ready else min(ranks[each] for each in waits))[-1]
        del waits[at]
        yield at
        for follower in (each for each in followers[at] if each in waits):
            waits[follower].remove(at)
            if not waits[follower]:
                heappush(ready, ranks[follower])
