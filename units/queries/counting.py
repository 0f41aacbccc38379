"""Counting that stops early, so that its cost does not grow with the fleet."""

from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet

MOST_COUNTED = 1000


@dataclass(frozen=True)
class Tally:
    """`count` rows, or with `more`, more than that."""

    count: int
    more: bool = False

    def __bool__(self) -> bool:
        return self.count > 0

    def __str__(self) -> str:
        return f"{self.count:,}{'+' if self.more else ''}"


def tally(rows: QuerySet[Any]) -> Tally:
    found = rows.order_by().values("pk")[: MOST_COUNTED + 1].count()
    return Tally(min(found, MOST_COUNTED), found > MOST_COUNTED)
