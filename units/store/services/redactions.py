"""Taking a secret out of everything that an organization has stored: the one exception to immutability."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from django.apps import apps
from django.db import connection, models, transaction
from django.db.models import F, Q
from django.db.models.functions import Cast, Now

from functions.errors import EngineError
from functions.text.encoding import content_hash
from functions.toolchains.redaction import REDACTED, Secret
from units.access import audit
from units.access.queries.roles import require_in_organization
from units.common.errors import Conflict, Invalid
from units.models import (
    Actor,
    Batch,
    Organization,
    Projection,
    Revision,
    Role,
    Run,
    RunResult,
    Target,
    Unit,
    UnitState,
)
from units.models.base import JSONTextField
from units.queue.kinds import KINDS
from units.queue.services import cancel_waiting
from units.store.services import projections

NAMES = ("display_name",)  # the only short texts that users write and that identify nothing
# Changing these would cut live resources off from their units.
KEPT: dict[type[models.Model], tuple[str, ...]] = {
    Target: ("config", "sealed_credentials"),
    UnitState: ("sealed_state",),
}


@dataclass
class RedactedUnit:
    unit: Unit
    revisions: list[int] = field(default_factory=list)

    @property
    def head(self) -> bool:
        return self.unit.head_number in self.revisions


@dataclass
class Redaction:
    """Where the value was: how many records of each kind, and the revisions whose text held it."""

    dry_run: bool
    counts: Counter[str] = field(default_factory=Counter)
    by_unit: dict[Unit, RedactedUnit] = field(default_factory=dict)

    @property
    def units(self) -> list[RedactedUnit]:
        return sorted(self.by_unit.values(), key=lambda each: each.unit.full_name)


def redact(*, actor: Actor, organization: Organization, value: str, dry_run: bool = False) -> Redaction:
    """Replace the value everywhere or nowhere. A text that then holds the marker has a closed gate for good."""
    require_in_organization(actor, organization, Role.ADMIN)
    try:
        secret = Secret(value)
    except EngineError as error:
        raise Invalid(f"Value {error}.", field="Value") from None
    redaction = Redaction(dry_run)
    if dry_run:
        _scrub_all(actor, organization, secret, redaction)
        return redaction
    with transaction.atomic():
        _stop_writers(organization)
        _scrub_all(actor, organization, secret, redaction)
        audit.record(actor, "redaction.create", organization, Records=dict(redaction.counts))
        for each in redaction.units:
            audit.record(actor, "revision.redact", each.unit, RevisionNums=each.revisions)
    return redaction


def _stop_writers(organization: Organization) -> None:
    """Take away running workers' leases, or one could store a result made from the text before its redaction."""
    repeatable = [kind.name for kind in KINDS.values() if kind.repeatable]
    held = Batch.objects.filter(run__organization=organization, run__kind__in=repeatable).exclude(lease_token=None)
    held.update(lease_token=None, lease_expires_at=Now(), attempts=F("attempts") - 1)
    Unit.objects.filter(space__organization=organization).lock()
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA secure_delete = ON")  # or freed pages would keep the old bytes


def _scrub_all(actor: Actor, organization: Organization, secret: Secret, redaction: Redaction) -> None:
    # Tables and columns are found, not listed, so that a new one cannot be forgotten.
    for model in apps.get_app_config("units").get_models():
        owner, columns = _way_to_organization(model), _text_columns(model)
        if owner is None or not columns or model is Projection:
            continue
        for row in _suspects(model._base_manager.filter(**{owner: organization.pk}), columns, secret):
            if changes := _scrubbed(row, columns, secret):
                redaction.counts[model.__name__] += 1
                if isinstance(row, Revision) and "text" in changes:
                    redaction.by_unit.setdefault(row.unit, RedactedUnit(row.unit)).revisions.append(row.number)
                if not redaction.dry_run:
                    _store(actor, row, changes)
    for each in redaction.by_unit.values():
        each.revisions.sort()


def _way_to_organization(model: type[models.Model]) -> str | None:
    """The lookup from a row to its organization, through relations that every row has."""
    ways: list[tuple[type[models.Model], list[str]]] = [(model, [])]
    for here, way in ways:
        if here is Organization:
            return "__".join([*way, "pk"])
        keys = (each for each in here._meta.fields if isinstance(each, models.ForeignKey) and not each.null)
        ways += [(key.remote_field.model, [*way, key.name]) for key in keys]
    return None


def _text_columns(model: type[models.Model]) -> list[str]:
    kinds = (models.TextField, models.JSONField, JSONTextField)
    names = [each.name for each in model._meta.fields if type(each) in kinds or each.name in NAMES]
    return [name for name in names if name not in KEPT.get(model, ())]


def _suspects(rows: models.QuerySet[Any], columns: list[str], secret: Secret) -> Iterator[models.Model]:
    """The rows that may hold the secret, one at a time, since each can be large."""
    texts = {f"{name}_as_text": Cast(name, models.TextField()) for name in columns}
    hints = Q(*(Q(**{f"{text}__contains": clue}) for text in texts for clue in secret.clues), _connector=Q.OR)
    for pk in list(rows.alias(**texts).filter(hints).values_list("pk", flat=True)):
        yield from rows.filter(pk=pk)


def _scrubbed(row: models.Model, columns: list[str], secret: Secret) -> dict[str, Any]:
    """The columns that change, with their new values."""
    clean = {name: secret.scrub(getattr(row, name)) for name in columns}
    changes = {name: value for name, value in clean.items() if value != getattr(row, name)}
    if isinstance(row, Revision) and "text" in changes:
        try:
            text = secret.scrub_config(row.unit.toolchain, row.text)
        except EngineError:
            raise Conflict(
                f"Revision {row.number} of {row.unit.full_name} would no longer parse, so nothing was redacted. "
                "Give the secret alone, without its key, quotes or other syntax."
            ) from None
        changes |= {"text": text, "size": len(text.encode()), "content_hash": content_hash(text), "redacted": True}
    if isinstance(row, RunResult) and "proposal" in changes:
        changes["triggers_digest"] = REDACTED  # the preview is no longer what was previewed, so it goes stale
    if "display_name" in changes:
        changes["display_name"] = REDACTED  # the column is short
    return changes


def _store(actor: Actor, row: models.Model, changes: dict[str, Any]) -> None:
    type(row)._base_manager.filter(pk=row.pk).update(**changes)
    if isinstance(row, Run) and "parameters" in changes:
        cancel_waiting(actor, row, "It would have run with a redacted value.")
    if isinstance(row, Revision) and "text" in changes and row.number == row.unit.head_number:
        row.text = changes["text"]
        projections.store([(row, "")])
