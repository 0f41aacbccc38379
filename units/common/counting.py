"""Counting that stops early, so that its cost does not grow with the fleet."""

from dataclasses import dataclass
from typing import Any, Self, TypeVar

from django.db.models import QuerySet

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


def pinned_if_few(rows: Rows) -> Rows:
    """The same rows. If they are few, they are looked for once, now, and not again by each query that follows."""
    ids = list(rows.order_by().prefetch_related(None).values_list("pk", flat=True)[: MOST_COUNTED + 1])
    return rows if len(ids) > MOST_COUNTED else rows.filter(AmongIds("pk", ids))
