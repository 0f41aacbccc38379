"""Saving, changing and deleting filters and invocation lists. That takes the editor role in the organization."""

from typing import Any

from django.db import transaction
from django.utils import timezone

from functions.limits import LIMITS
from units.access import audit
from units.access.queries.roles import require_in_organization
from units.common import clean
from units.common.errors import NotFound
from units.common.records import unique
from units.functions.queries import checked_pipeline, pinned
from units.models import Actor, Filter, InvocationList, Organization, Role
from units.models.saved import SavedRecord
from units.search.queries.saved import S
from units.search.queries.selection import Selection


def create_saved(kind: type[S], *, actor: Actor, organization: Organization, **values: Any) -> S:
    require_in_organization(actor, organization, Role.EDITOR)
    record = kind(organization=organization, **values)
    with unique(_taken(kind, values.get("slug"))):
        _store(actor, record, "create")
    return record


def update_saved(*, actor: Actor, record: S, **values: Any) -> S:
    require_in_organization(actor, record.organization, Role.EDITOR)
    with unique(_taken(type(record), values.get("slug"))):
        stored = _lock(record)
        for name, value in values.items():
            setattr(stored, name, value)
        _store(actor, stored, "update")
    return stored


@transaction.atomic
def delete_saved(*, actor: Actor, record: SavedRecord) -> None:
    """Runs that used it keep their own copy."""
    require_in_organization(actor, record.organization, Role.EDITOR)
    _lock(record).delete()
    _audit(actor, record, "delete")


def _taken(kind: type[SavedRecord], slug: object) -> str:
    return f"Another {kind.noun()} is already named {slug}."


def _lock(record: S) -> S:
    stored = type(record)._default_manager.select_for_update().filter(pk=record.pk).first()
    if stored is None:
        raise NotFound(f"No such {record.noun()}.")
    return stored


def _store(actor: Actor, record: SavedRecord, verb: str) -> None:
    clean.slug(record.slug)
    clean.line(record.display_name, "DisplayName")
    if isinstance(record, Filter):
        Selection.of_filter(record).check(actor)
        clean.line(record.resource_type, "ResourceType")
    elif isinstance(record, InvocationList):
        num_filters = clean.count(record.num_filters, "NumFilters", LIMITS.invocations)
        record.invocations = pinned(record.organization_id, record.invocations)
        checked_pipeline(record.organization_id, record.invocations, num_filters, None)
    record.author, record.updated_at = actor.person, timezone.now()
    record.save()
    _audit(actor, record, verb)


def _audit(actor: Actor, record: SavedRecord, verb: str) -> None:
    audit.record(actor, f"{record.noun().replace(' ', '-')}.{verb}", record.organization, Slug=record.slug)
