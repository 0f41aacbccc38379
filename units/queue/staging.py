"""Preparing a large write before its transaction, since on SQLite every other writer waits for that to end."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from operator import attrgetter
from typing import Any, Generic, TypeVar
from uuid import UUID

from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, connection, transaction
from django.db.models import Max, QuerySet, Sum
from django.db.models.functions import Length
from more_itertools import constrained_batches

from functions.model.collector import no_collections
from units.models import AuditEvent, Space, Unit
from units.queue.batches import QueuedUnit
from units.queue.failures import DATABASE_TROUBLE

logger = logging.getLogger(__name__)

GROUP_UNITS = 1000  # Each group costs some thirty queries under the lock.

Piece = TypeVar("Piece")
T = TypeVar("T")
Group = Sequence[UUID]  # of units
Basis = Iterable[QuerySet[Any, Any]]


class RedactionWatch:
    """Make it before reading what a redaction could change."""

    def __init__(self) -> None:
        # Only on SQLite do audit rows appear in the order of their keys.
        self._last = AuditEvent.objects.aggregate(last=Max("pk", default=0))["last"] if _is_sqlite() else None

    def saw_none(self) -> bool:
        """In a transaction: whether it is certain that there has been none since."""
        if self._last is None:
            return False
        return not AuditEvent.objects.filter(pk__gt=self._last, action="redaction.create").exists()


class Staging(Generic[Piece]):
    """A piece of the write for each group of units. Pieces are only in memory, so nobody sees them, even after a crash.

    `prepare` writes nothing, and `basis` selects all that it reads, but for what only a redaction changes. A piece is
    used only if those rows are the same under the locks, and no redaction came between. Otherwise it is prepared again
    there, so staging never changes an outcome.
    """

    def __init__(self, prepare: Callable[[Group], Piece], basis: Callable[[Group], Basis]) -> None:
        self._prepare, self._basis = prepare, basis
        self._redactions: RedactionWatch | None = None  # from staging until the transaction has asked it
        self._staged: dict[tuple[UUID, ...], tuple[int, Piece]] = {}

    def stage(self, groups: Sequence[Group], stored_bytes: Callable[[Group], int]) -> None:
        """Call it before the transaction. It does nothing on PostgreSQL, which locks only the rows concerned."""
        if not _is_sqlite():
            return
        self._redactions = RedactionWatch()
        room = settings.HEDGEROW_STAGED_BYTES
        for group in groups:
            room -= stored_bytes(group)
            if room < 0:
                return
            try:
                # The rows are read first, so that a change between the two is noticed.
                self._staged[tuple(group)] = hash(frozenset(self._rows(group))), self._prepare(group)
            except DATABASE_TROUBLE:
                raise
            except Exception as error:
                # Nothing has been checked yet. The transaction refuses the write, or meets the same fault.
                logger.info("Staging ended early (%s).", type(error).__name__)
                return

    def take(self, group: Group) -> Piece:
        """Call it in the transaction, once for each group."""
        if self._redactions and not self._redactions.saw_none():
            self._staged.clear()
        self._redactions = None
        staged = self._staged.get(tuple(group))
        if staged and staged[0] == hash(frozenset(self._rows(group))):
            return staged[1]
        return self._prepare(group)

    def _rows(self, group: Group) -> Iterator[tuple[Any, ...]]:
        """As the database gives them. Decoding them would cost a good part of what staging saves."""
        for rows in self._basis(group):
            for chunk in rows.order_by().query.get_compiler(DEFAULT_DB_ALIAS).execute_sql(chunked_fetch=False):
                yield from chunk


@contextmanager
def large_transaction() -> Iterator[None]:
    """One search for cycles among the staged rows would hold the lock for a quarter of a second."""
    with no_collections() if _is_sqlite() else nullcontext(), transaction.atomic():
        yield


def groups_of(units: Iterable[QueuedUnit]) -> list[Group]:
    return [[unit.id for unit in group] for group in grouped(units, attrgetter("size"))]


def grouped(things: Iterable[T], size: Callable[[T], int]) -> Iterator[Sequence[T]]:
    """In groups that are small enough to be prepared at once."""
    return constrained_batches(things, settings.HEDGEROW_BATCH_BYTES, GROUP_UNITS, get_len=size, strict=False)


def basis_of_units(group: Group) -> Basis:
    """The records and spaces of those units that have a revision."""
    units = Unit.objects.among(group).filter(head_number__gt=0)
    return units, Space.objects.filter(pk__in=units.values("space"))


def lock_units(unit_ids: Iterable[UUID]) -> None:
    """A transaction on SQLite has locked everything already, so this spares reading the units there."""
    if not _is_sqlite():
        Unit.objects.among(unit_ids).lock()


def bytes_in(rows: QuerySet[Any, Any], column: str) -> int:
    total: int = rows.aggregate(total=Sum(Length(column), default=0))["total"]
    return total


def _is_sqlite() -> bool:
    return connection.vendor == "sqlite"
