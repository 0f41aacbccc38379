"""Which stored text a redaction reaches. A test holds every text column of every model to these tables."""

from typing import Any

from django.db import models

from units.models import Delivery, Membership, Organization, Token
from units.models.base import JSONTextField
from units.models.packed import PackedField

# Long texts and JSON are found, not listed, so that a new one cannot be forgotten.
LONG_TEXTS = (models.TextField, models.JSONField, JSONTextField, PackedField)
# The short texts that users write freely.
SHORT_TEXTS = {"ChangeSet.title", "display_name", "Invitation.note", "Run.idempotency_key", "Token.name"}
# What stays as it is, by the reason. Each is a model, a model's column, or that column in every model.
KEPT = {
    "Changing it would cut live resources off from their units": {
        "Target.config",
        "Target.credential_names",
        "Target.ledger",
    },
    "It is made again from the redacted text": {"BlameCheckpoint", "Projection", "LiveProjection"},
    "It belongs to an account or to the server, and not to one organization": {
        "User",
        "SignOn",
        "Token.prefix",
        "Attempt",
        "Heartbeat",
        "Submission",
        "UnsharedRows",
    },
    "Addresses, scripts and other records refer to it": {
        "slug",
        "Batch.unit_ids",
        "EventFragment.places",
        "Run.listed_totals",
        "Source.editors",
        "FunctionVersion.writers",
        "Delivery.lane",
        "Webhook.url",
        "Token.space_ids",
        "Group.sign_on_group",
    },
    "It is a digest": {
        *("Claim.key", "Operation.version", "Run.request_digest", "Validation.key"),
        *("RunResult.group", "RunResult.triggers_digest", "digest", "uid"),
        *("Item.group", "Item.triggers_digest", "Item.approvers_digest", "text_digest"),
    },
    "It is one of a fixed set of words": {
        *(
            "ground",
            "toolchain",
            "AuditEvent.action",
            "Batch.queue",
            "Event.type",
            "EventFragment.type",
            "Operation.action",
            "Progress.action",
            "Progress.status",
        ),
        *("Revision.encoding", "Run.kind", "Target.provider", "Trigger.function_name"),
        *("Item.encoding", "Item.kind", "Source.kind", "Source.credential_names", "SourceFile.encoding"),
        "Freeze.time_zone",
        *("FunctionVersion.kind", "FunctionVersion.toolchains"),
        "Webhook.events",
    },
}


def is_kept(column: "models.Field[Any, Any]") -> bool:
    """Encrypted columns are kept too: nothing returns them."""
    return column.name.startswith("sealed_") or any(_is_among(column, names) for names in KEPT.values())


def redacted_columns(model: type[models.Model]) -> list[str]:
    texts = (each for each in model._meta.fields if isinstance(each, LONG_TEXTS) or _is_among(each, SHORT_TEXTS))
    return [each.name for each in texts if not is_kept(each)] if model is Token or _way_to_organization(model) else []


def rows_of(model: type[models.Model], organization: Organization) -> models.QuerySet[Any]:
    """A token is its account's, so it counts only if that account is in no other organization."""
    if model is Token:
        elsewhere = Membership.objects.exclude(organization=organization).values("user")
        return Token.objects.filter(user__in=organization.memberships.values("user")).exclude(user__in=elsewhere)
    return model._base_manager.filter(**{_way_to_organization(model): organization.pk})


def _way_to_organization(model: type[models.Model]) -> str:
    """The lookup from a row to its organization, through relations that every row has. Empty if there is none."""
    if model is Delivery:  # One for a person holds no text.
        return "webhook__organization__pk"
    ways: list[tuple[type[models.Model], list[str]]] = [(model, [])]
    for here, way in ways:
        if here is Organization:
            return "__".join([*way, "pk"])
        keys = (each for each in here._meta.fields if isinstance(each, models.ForeignKey) and not each.null)
        ways += [(key.remote_field.model, [*way, key.name]) for key in keys]
    return ""


def _is_among(column: "models.Field[Any, Any]", names: set[str]) -> bool:
    model = column.model.__name__
    return not names.isdisjoint([model, column.name, f"{model}.{column.name}"])
