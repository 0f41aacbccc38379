"""Updating, deleting and undeleting, which work alike for spaces and units."""

from collections.abc import Mapping

from django.db import transaction
from django.utils import timezone

from units.access import audit
from units.common import clean
from units.common.errors import NotFound
from units.common.records import unique
from units.models import Actor, Space, Unit


def update(actor: Actor, record: Space | Unit, values: Mapping[str, object]) -> set[str]:
    """Store the values that differ, audit each with what it was, and return their names."""
    noun = _noun(record)
    with unique(f"A {noun} named {values.get('slug')} already exists."):
        stored = _lock(record, deleted=False)
        changed = {name: value for name, value in values.items() if getattr(stored, name) != value}
        if changed:
            _store(record, changed)
            audit.record(actor, f"{noun}.update", record, **audit.changes(stored, changed))
    return set(changed)


@transaction.atomic
def delete(actor: Actor, record: Space | Unit) -> None:
    _lock(record, deleted=False)
    _store(record, {"deleted_at": timezone.now()})
    audit.record(actor, f"{_noun(record)}.delete", record, Slug=record.slug)


def undelete(actor: Actor, record: Space | Unit, slug: str | None) -> None:
    noun = _noun(record)
    slug = record.slug if slug is None else clean.slug(slug)
    with unique(f"Another {noun} is now named {slug}. Rename or delete it, or bring this one back under a new slug."):
        _lock(record, deleted=True)
        _store(record, {"deleted_at": None, "slug": slug})
        audit.record(actor, f"{noun}.undelete", record, Slug=slug)


def _noun(record: Space | Unit) -> str:
    return type(record).__name__.lower()


def _lock(record: Space | Unit, *, deleted: bool) -> Space | Unit:
    rows = type(record).objects.filter(pk=record.pk, deleted_at__isnull=not deleted)
    stored = rows.select_for_update(no_key=True).first()
    if stored is None:
        raise NotFound(f"No such {'deleted ' if deleted else ''}{_noun(record)}.")
    return stored


def _store(record: Space | Unit, values: Mapping[str, object]) -> None:
    # Update the row before the object, so that a refused write leaves the caller's object as it was.
    values = {**values, "updated_at": timezone.now()}
    type(record).objects.filter(pk=record.pk).update(**values)
    for name, value in values.items():
        setattr(record, name, value)
