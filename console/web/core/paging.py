"""Pages of rows that never count the whole list: one row more than fits tells whether a next page exists."""

from collections.abc import Sequence
from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models import QuerySet

LAST_PAGE = 1_000_000


class UncountedPage(Page[Any]):
    def __init__(self, rows: list[Any], number: int, paginator: Paginator[Any]) -> None:
        super().__init__(rows[: paginator.per_page], number, paginator)
        self._more = len(rows) > paginator.per_page

    def has_next(self) -> bool:
        return self._more

    def next_page_number(self) -> int:
        return self.number + 1

    def previous_page_number(self) -> int:
        return self.number - 1

    def start_index(self) -> int:
        return (self.number - 1) * self.paginator.per_page + 1

    def end_index(self) -> int:
        return self.start_index() + len(self) - 1

    @property
    def total(self) -> int | None:
        """How many rows all pages have, where that costs nothing to know."""
        if not isinstance(self.paginator.object_list, QuerySet):
            return self.paginator.count
        return None if self._more else self.end_index()


def page_number(asked: str) -> int:
    return max(1, min(int(asked), LAST_PAGE)) if asked.isdecimal() and len(asked) < 20 else 1


def paginate(rows: QuerySet[Any] | Sequence[Any], asked: str, size: int) -> UncountedPage:
    """A number past the end gives the last page."""
    paginator, number = Paginator(rows, size), page_number(asked)

    def read(number: int) -> list[Any]:
        return list(rows[(number - 1) * size : number * size + 1])

    found = read(number)
    if not found and number > 1:
        number = paginator.num_pages
        found = read(number)
    return UncountedPage(found, number, paginator)
