"""What the worker asks of a kind of run."""

from collections.abc import Sequence
from typing import Protocol, TypeVar

from units.models import Run, RunResult, Unit

Product = TypeVar("Product")


class Handler(Protocol[Product]):
    """Made for each slice from the run and its units, so that it can read what it needs in bulk.

    Leases, roles, moved heads, retries and progress are not its concern.
    """

    def work(self, unit: Unit) -> Product:
        """Do the slow part for the unit's head, outside any transaction. Writes nothing, and may be repeated."""

    def store(self, done: Sequence[tuple[Unit, Product]]) -> list[RunResult]:
        """Write the effects, and return an unsaved result for each unit.

        Called in the transaction that holds the lease and the units' locks, for units whose head has not moved.
        """


def new_result(run: Run, unit: Unit, errors: Sequence[str] = ()) -> RunResult:
    """A result that leaves the unit as it is."""
    return RunResult(
        run=run,
        unit=unit,
        base_number=unit.head_number,
        revision_number=unit.head_number,
        success=not errors,
        error_messages=list(errors),
    )
