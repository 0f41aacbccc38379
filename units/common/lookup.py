"""Fetching one row by a key that came from a URL."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from django.core.exceptions import ValidationError
from django.db.models import Model, QuerySet

from units.common.errors import NotFound

M = TypeVar("M", bound=Model)


def find(rows: QuerySet[M], noun: str, **key: object) -> M:
    """The first row with this key. A key that no row could have (a NUL, a malformed UUID) is merely not found."""
    row = None
    if all(str(value).isprintable() for value in key.values()):
        try:
            row = rows.filter(**key).first()
        except (ValidationError, ValueError):
            row = None
    if row is None:
        raise NotFound(f"No such {noun}.")
    return row


def find_by(query: Callable[..., Sequence[M]], noun: str, *key: Any) -> M:
    """As `find`, for a prepared query and its arguments."""
    rows = query(*key) if all(part.isprintable() for part in key if isinstance(part, str)) else ()
    if not rows:
        raise NotFound(f"No such {noun}.")
    return rows[0]
