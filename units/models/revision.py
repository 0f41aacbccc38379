"""Revisions."""

from collections.abc import Sequence
from typing import Any

from django.db import models

from functions.text.encoding import is_guess
from units.models.base import JSONTextField, Record, where_set
from units.models.errors import Damaged
from units.models.packed import Frame, PackedJSONField, RevisionTextField
from units.models.trigger_set import TriggerFinding
from units.models.unit import Unit
from units.models.user import User


class RevisionSource(models.TextChoices):
    """What kind of action wrote a revision."""

    CREATE = "Create"
    EDIT = "Edit"
    RESTORE = "Restore"
    FUNCTION = "Function"
    REVERT = "Revert"
    TRIGGER = "Trigger"
    CLONE = "Clone"
    UPGRADE = "Upgrade"
    LINK = "Link"
    ADOPT = "Adopt"
    SYNC = "Sync"


class Revision(Record):
    """An immutable, numbered version of a unit. Only `units.store.services.revisions.append_revisions` makes them."""

    unit = models.ForeignKey(Unit, models.PROTECT, related_name="revisions", db_index=False)
    number = models.PositiveIntegerField()
    # No constraints on the author, run and change set: none is ever deleted, and a fleet run would pay for each unit.
    author = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False, db_constraint=False)
    source = models.CharField(max_length=32, choices=RevisionSource.choices)
    run = models.ForeignKey(
        "units.Run",
        models.PROTECT,
        null=True,
        blank=True,
        related_name="revisions",
        db_index=False,
        db_constraint=False,
    )
    change_set = models.ForeignKey(
        "units.ChangeSet",
        models.PROTECT,
        null=True,
        blank=True,
        related_name="revisions",
        db_index=False,
        db_constraint=False,
    )
    encoding = models.CharField(max_length=32, help_text="How the text was encoded when it came in.")
    size = models.PositiveIntegerField(help_text="The text's length in UTF-8 bytes.")
    content_hash = models.IntegerField()
    redacted = models.BooleanField(default=False, help_text="The text holds the marker of a redacted value.")
    description = models.TextField(blank=True)
    details = JSONTextField(default=dict, help_text="Which functions, triggers, upstream or link made the mutations.")
    contributions = JSONTextField(
        default=list, help_text="The sorted IDs of the users whose doing it adds to the text."
    )
    # The large columns come last, so that SQLite need not page through them to reach the others.
    mutations = PackedJSONField(default=list)
    text: str = RevisionTextField(blank=True)  # type: ignore[assignment]
    keyframe = models.PositiveIntegerField(
        null=True, help_text="The number of the revision that its text is packed against, or null if it is plain."
    )

    frame: Frame  # its text as the column takes it; see `units.store.services.packing`

    class Meta:
        indexes = (
            models.Index(fields=["id"], condition=models.Q(redacted=True), name="redacted_revisions"),
            models.Index(fields=["unit", "number"], condition=models.Q(keyframe=None), name="revisions_to_pack"),
            where_set("run", "revisions_by_run"),
            where_set("change_set", "revisions_by_change_set"),
        )
        constraints = (models.UniqueConstraint(fields=["unit", "number"], name="one_revision_per_number"),)

    def __str__(self) -> str:
        return f"{self.unit} revision {self.number}"

    def is_sound(self, column: str = "text") -> bool:
        """Whether a packed column can be read. Using it otherwise raises `Damaged`."""
        try:
            getattr(self, column)
        except Damaged:
            return False
        return True

    @property
    def encoding_guessed(self) -> bool:
        return is_guess(self.text, self.encoding)

    @property
    def origin(self) -> dict[str, str] | None:
        """The commit, or the chart's version and digest, that a sync took it from."""
        origin: dict[str, str] | None = self.details.get("Origin")
        return origin

    @property
    def approved_by(self) -> list[str]:
        return [approval.user.username for approval in self.approvals.all()]

    @property
    def fully_approved_by(self) -> list[str]:
        return covering([(approval.user.username, approval.partial) for approval in self.approvals.all()])

    @property
    def trigger_findings(self) -> list[TriggerFinding]:
        """What today's triggers have found on it, in the order in which they did."""
        found = {
            row.trigger_id: TriggerFinding(
                row.trigger_id, row.version, row.run_id, row.finding, row.trigger.present_fields
            )
            for row in self.trigger_results.all()
        }
        for check in self.checks.all():
            for entry in check.trigger_set.current_entries:
                own = found.pop(entry.trigger_id, None)
                if entry.shared:
                    found[entry.trigger_id] = TriggerFinding(
                        entry.trigger_id, entry.version, check.run_id, entry.finding, entry.trigger.present_fields
                    )
                elif own:
                    found[entry.trigger_id] = own
        return list(found.values())

    @property
    def validation_results(self) -> list[dict[str, Any]]:
        """The ValidationResults recorded for this text, each with the invocation and run that gave it."""
        return [each.validation_result for each in self.trigger_findings] + [
            {**result, **validation.invocation, "RunID": str(validation.run_id)}
            for validation in self.validations.all()
            for result in validation.results
        ]


def covering(approvers: Sequence[tuple[str, int]]) -> list[str]:
    """The approvers' names, less the first whose approval is partial: those who approve that contributor's part."""
    left_out = next((name for name, partial in approvers if partial), None)
    return [name for name, _ in approvers if name != left_out]
