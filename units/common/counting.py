"""Counting that stops early, so that its cost does not grow with the fleet."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self, TypeVar
from uuid import UUID

from django.db.models import Q, QuerySet

from units.models.sql import AmongIds

MOST_COUNTED = 1000

Rows = TypeVar("Rows", bound=QuerySet[Any])


@dataclass(frozen=True)
class Tally:
    """`count` rows, or with `more`, more than that."""

    count: int
    more: bool = False

    @classmethod
    def of(cls, found: int) -> Self:
        return cls(min(found, MOST_COUNTED), found > MOST_COUNTED)

    def __bool__(self) -> bool:
        return self.count > 0

    def __str__(self) -> str:
        return f"{self.count:,}{'+' if self.more else ''}"


def tally(rows: QuerySet[Any]) -> Tally:
    return Tally.of(rows.order_by().values("pk")[: MOST_COUNTED + 1].count())


def some_ids(rows: QuerySet[Any], ways: Iterable[Q]) -> set[UUID]:
    """The rows that meet any of the conditions: all of them, or else more than are counted.

    Each condition gets a query of its own, in which the database can use an index. For an OR it tries every row.
    """
    ids, found = rows.order_by().prefetch_related(None).values_list("pk", flat=True), set[UUID]()
    for way in ways:
        found.update(ids.filter(way)[: MOST_COUNTED + 1])
        if len(found) > MOST_COUNTED:
            break
    return found


def pinned_if_few(rows: Rows, condition: Q, ways: Iterable[Q]) -> Rows:
    """The rows that meet the condition, of which `ways` are the cases. If few, they are looked for only now."""
    ids = some_ids(rows, ways)
    if not ids:
        return rows.none()
    return rows.filter(condition if len(ids) > MOST_COUNTED else AmongIds("pk", ids))
