"""Taking a secret out of everything that an organization has stored: the one exception to immutability."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from secrets import token_hex
from typing import Any

from django.apps import apps
from django.db import models, transaction
from django.db.models import F, Q
from django.db.models.functions import Cast, Now

from functions.errors import EngineError
from functions.text.encoding import content_hash
from functions.toolchains.redaction import REDACTED, Secret
from units.access import audit
from units.access.queries.roles import require_in_organization
from units.common.errors import Conflict, Invalid
from units.common.sealing import seal
from units.models import (
    Actor,
    Batch,
    BlameCheckpoint,
    FunctionVersion,
    Item,
    LiveProjection,
    Organization,
    Revision,
    Role,
    Run,
    RunResult,
    SourceFile,
    Unit,
)
from units.models.packed import PackedField, Unreadable
from units.queue.batches import FLEET_QUEUE
from units.queue.kinds import KINDS
from units.queue.services import cancel_waiting
from units.queue.whole import UNWATCHED, Outcome, Watch, store_whole_run
from units.store.queries.text_columns import redacted_columns, rows_of
from units.store.services import projections
from units.store.services.packing import empty_log, replace_text
from units.store.services.redacted_values import remember

REDACT_RUN = "Redact"
PACKED_AT_ONCE = 20  # A row can hold a unit's whole text.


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
    damaged: list[str] = field(default_factory=list)  # the records that could not be searched whole

    @property
    def units(self) -> list[RedactedUnit]:
        return sorted(self.by_unit.values(), key=lambda each: each.unit.full_name)

    def as_outcome(self) -> Outcome:
        units = [
            {"Space": each.unit.space.slug, "Unit": each.unit.slug, "RevisionNums": each.revisions, "Head": each.head}
            for each in self.units
        ]
        damaged = {"Damaged": self.damaged} if self.damaged else {}
        return {"DryRun": self.dry_run, "Records": dict(self.counts), "Units": units, **damaged}


def start_redaction(*, actor: Actor, organization: Organization, value: str, dry_run: bool = False) -> Run:
    """The value goes to the worker encrypted, in the run's batch. That is deleted however the run ends."""
    require_in_organization(actor, organization, Role.ADMIN)
    _secret(value)
    run = Run(
        organization=organization,
        **actor.as_fields(),
        needed_role=Role.ADMIN,
        kind=REDACT_RUN,
        dry_run=dry_run,
        description="Find a value" if dry_run else "Redact a value",
    )
    return store_whole_run(run, FLEET_QUEUE, sealed_input=seal(value))


def redact(
    *, actor: Actor, organization: Organization, value: str, dry_run: bool = False, watch: Watch = UNWATCHED
) -> Redaction:
    """Replace the value everywhere or nowhere. A text that then holds the marker has a closed gate for good."""
    require_in_organization(actor, organization, Role.ADMIN)
    secret = _secret(value)
    # Tables are found, not listed, so that a new one cannot be forgotten.
    tables = [model for model in apps.get_app_config("units").get_models() if redacted_columns(model)]
    # The first pass only reads, so a text that would break is refused before any writer is stopped.
    redaction = _scrub_all(actor, organization, secret, watch.each(tables), dry_run=True)
    with watch.storing() as outcome:
        require_in_organization(actor, organization, Role.ADMIN)
        if not dry_run:
            _stop_writers(organization)
            remember(organization=organization, value=value)
            redaction = _scrub_all(actor, organization, secret, tables, dry_run=False)
            audit.record(actor, "redaction.create", organization, Records=dict(redaction.counts))
            for each in redaction.units:
                audit.record(actor, "revision.redact", each.unit, RevisionNums=each.revisions)
        outcome.update(redaction.as_outcome())
    return redaction


def _secret(value: str) -> Secret:
    try:
        return Secret(value)
    except EngineError as error:
        raise Invalid(f"Value {error}.", field="Value") from None


def _stop_writers(organization: Organization) -> None:
    """Take away running workers' leases, or one could store a result made from the text before its redaction."""
    repeatable = [kind.name for kind in KINDS.values() if kind.repeatable]
    batches = Batch.objects.filter(run__organization=organization, run__kind__in=repeatable)
    # The waiting ones are locked too, so that no worker starts on the old text meanwhile.
    list(batches.select_for_update(of=["self"]).order_by("pk").values_list("pk"))
    batches.exclude(lease_token=None).update(lease_token=None, lease_expires_at=Now(), attempts=F("attempts") - 1)
    Unit.objects.filter(space__organization=organization).lock()
    transaction.on_commit(empty_log, robust=True)


def _scrub_all(
    actor: Actor, organization: Organization, secret: Secret, tables: Iterable[type[models.Model]], *, dry_run: bool
) -> Redaction:
    redaction = Redaction(dry_run)
    for model in tables:
        columns = redacted_columns(model)
        for row in _suspects(rows_of(model, organization), columns, secret):
            sound = [name for name in columns if not isinstance(row.__dict__[name], Unreadable)]
            if sound != columns:
                redaction.damaged.append(_name(row))
            if changes := _scrubbed(row, sound, secret):
                redaction.counts[model.__name__] += 1
                if isinstance(row, Revision) and "text" in changes:
                    redaction.by_unit.setdefault(row.unit, RedactedUnit(row.unit)).revisions.append(row.number)
                if not dry_run:
                    _store(actor, row, changes)
    for each in redaction.by_unit.values():
        each.revisions.sort()
    return redaction


def _suspects(rows: models.QuerySet[Any], columns: list[str], secret: Secret) -> Iterator[models.Model]:
    """The rows that may hold the secret, one at a time, since each can be large."""
    packed = [name for name in columns if isinstance(rows.model._meta.get_field(name), PackedField)]
    texts = {f"{name}_as_text": Cast(name, models.TextField()) for name in columns if name not in packed}
    hints = Q(*(Q(**{f"{text}__contains": clue}) for text in texts for clue in secret.clues), _connector=Q.OR)
    found = set(rows.alias(**texts).filter(hints).values_list("pk", flat=True) if texts else ())
    # SQL cannot search what is packed, so every row of it is read.
    for pk, *values in rows.values_list("pk", *packed).iterator(PACKED_AT_ONCE) if packed else ():
        if any(_may_hold(value, secret) for value in values):
            found.add(pk)
    for pk in sorted(found):
        yield from rows.filter(pk=pk)


def _may_hold(value: object, secret: Secret) -> bool:
    if isinstance(value, Unreadable):
        return True
    text = value if isinstance(value, str) else json.dumps(value)
    return any(clue in text for clue in secret.clues)


def _name(row: models.Model) -> str:
    return f"Revision {row.number} of {row.unit.full_name}" if isinstance(row, Revision) else str(row)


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
    if isinstance(row, SourceFile) and "text" in changes:
        with suppress(EngineError):  # spelled as in its unit, or the next merge would see an edit there
            changes["text"] = secret.scrub_config(row.unit.toolchain, row.text)
    if isinstance(row, FunctionVersion) and not changes.keys().isdisjoint(["program", "parameters"]):
        changes["redacted"] = True  # or one version would stand for two programs
    if isinstance(row, RunResult) and "proposal" in changes:
        changes["triggers_digest"] = REDACTED  # the preview is no longer what was previewed, so it goes stale
    if isinstance(row, Item) and not changes.keys().isdisjoint(["text", "proposal", "record"]):
        changes |= _scrubbed_item(row, changes, secret)
    for column in row._meta.fields:
        if column.name in changes and column.max_length and len(changes[column.name]) > column.max_length:
            changes[column.name] = REDACTED
    if "idempotency_key" in changes:
        changes["idempotency_key"] = ""  # or two keys could become the same
    return changes


def _scrubbed_item(item: Item, changes: dict[str, Any], secret: Secret) -> dict[str, Any]:
    """It is no longer what was approved, so its digest changes. Its texts stay readable, for someone to mend."""

    def scrubbed(text: str) -> str:
        try:
            return secret.scrub_config(item.toolchain, text)
        except EngineError:
            return str(secret.scrub(text))

    proposal: dict[str, Any] = changes.get("proposal") or item.proposal
    text = scrubbed(item.text)
    for step, before in zip(proposal.get("steps", ()), item.proposal.get("steps", ()), strict=True):
        step["text"] = scrubbed(before["text"])
    digests = {name: token_hex(32) for name in ("digest", "text_digest")}
    return {"text": text, "proposal": proposal, "redacted": REDACTED in text, **digests}


def _store(actor: Actor, row: models.Model, changes: dict[str, Any]) -> None:
    stored = dict(changes)
    if isinstance(row, Revision) and "text" in changes:
        stored["keyframe"], stored["text"] = replace_text(row, changes["text"])
    type(row)._base_manager.filter(pk=row.pk).update(**stored)
    if isinstance(row, Run) and "parameters" in changes:
        cancel_waiting(actor, row, "It would have run with a redacted value.")
    if isinstance(row, Revision) and "text" in changes:
        LiveProjection.objects.filter(unit=row.unit_id).delete()
        BlameCheckpoint.objects.filter(unit=row.unit_id).delete()
        if row.number == row.unit.head_number:
            row.text = changes["text"]
            projections.store(projections.projected([(row, "")]))
