"""Reading the few rows that many rows point to."""

from collections.abc import Collection, Iterable
from operator import attrgetter
from typing import Any

from django.db import models
from more_itertools import map_reduce


def attach(rows: Collection[models.Model], *names: str) -> None:
    """Load these foreign keys afresh, with one query each. `prefetch_related` would cost as much as the rows did."""
    for name in names if rows else ():
        field: Any = next(iter(rows))._meta.get_field(name)
        keys = [getattr(row, field.attname) for row in rows]
        found = field.related_model._base_manager.in_bulk(set(keys) - {None})
        for row, key in zip(rows, keys, strict=True):
            field.set_cached_value(row, found.get(key))


def keep_prefetched(rows: Iterable[Any], name: str, found: Iterable[models.Model], *, by: str) -> None:
    """As `prefetch_related(name)`, for related rows that are at hand. `by` is their column that names one of `rows`."""
    shares = map_reduce(found, attrgetter(by))
    for row in rows:
        related = getattr(row, name).get_queryset()
        related._result_cache, related._prefetch_done = shares.get(row.pk, []), True
        vars(row).setdefault("_prefetched_objects_cache", {})[name] = related
