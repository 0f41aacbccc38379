"""Reading the few rows that many rows point to."""

from collections.abc import Collection, Iterable
from typing import Any

from django.db import models


def attach(rows: Collection[models.Model], *names: str) -> None:
    """Load these foreign keys afresh, with one query each. `prefetch_related` would cost as much as the rows did."""
    for name in names if rows else ():
        field: Any = next(iter(rows))._meta.get_field(name)
        keys = [getattr(row, field.attname) for row in rows]
        found = field.related_model._base_manager.in_bulk(set(keys) - {None})
        for row, key in zip(rows, keys, strict=True):
            field.set_cached_value(row, found.get(key))


def keep_prefetched(row: Any, name: str, found: Iterable[models.Model]) -> None:
    """Have `row.NAME.all()` give these without a query, as after `prefetch_related`."""
    rows = getattr(row, name).get_queryset()
    rows._result_cache, rows._prefetch_done = list(found), True
    vars(row).setdefault("_prefetched_objects_cache", {})[name] = rows
