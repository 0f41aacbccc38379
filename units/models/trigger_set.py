"""Passes that many revisions and run results share, in place of a row for each trigger on each of them."""

from collections.abc import Sequence
from typing import Any, NamedTuple
from uuid import UUID

from django.db import models
from django.utils.functional import cached_property

from units.models.base import JSONTextField
from units.models.organization import Organization


class TriggerFinding(NamedTuple):
    """What a trigger found on a revision, however that is stored."""

    trigger_id: UUID
    version: int
    run_id: UUID
    finding: dict[str, Any]
    present: dict[str, Any]  # the trigger's `present_fields`

    @property
    def validation_result(self) -> dict[str, Any]:
        return {**self.finding, **self.present, "RunID": str(self.run_id)}


class TriggerSet(models.Model):
    """The triggers that ran together on a text, in their order. Only redaction changes one."""

    organization = models.ForeignKey(Organization, models.PROTECT, related_name="+", db_index=False)
    # Not unique: two workers may store the same set at once, and neither should wait for the other.
    digest = models.CharField(max_length=64)

    class Meta:
        indexes = (models.Index(fields=["digest"], name="trigger_sets_by_digest"),)

    def __str__(self) -> str:
        return f"Trigger set {self.pk}"

    @cached_property
    def current_entries(self) -> list["TriggerSetEntry"]:
        return list(TriggerSetEntry.current.filter(trigger_set=self))

    def around(self, own: Sequence[Any]) -> list[Any]:
        """Its passes, with these findings in the places that it leaves for them."""
        rest = iter(own)
        return [entry.finding if entry.shared else next(rest) for entry in self.entries.all()]


class CurrentEntryManager(models.Manager["TriggerSetEntry"]):
    def get_queryset(self) -> models.QuerySet["TriggerSetEntry"]:
        current = super().get_queryset().filter(version=models.F("trigger__version"), trigger__disabled=False)
        return current.select_related("trigger")


class TriggerSetEntry(models.Model):
    """A pass that says nothing about the text. If not `shared`, only the place of a finding that is stored apart."""

    trigger_set = models.ForeignKey(TriggerSet, models.CASCADE, related_name="entries", db_index=False)
    # It outlives its trigger, since a run's results go on showing what was found.
    trigger = models.ForeignKey(
        "units.Trigger", models.DO_NOTHING, related_name="+", db_constraint=False, db_index=False
    )
    version = models.PositiveIntegerField()
    shared = models.BooleanField()
    finding = JSONTextField(default=dict)

    objects = models.Manager["TriggerSetEntry"]()
    current = CurrentEntryManager()

    class Meta:
        ordering = ("id",)
        indexes = (models.Index(fields=["trigger_set", "trigger", "version", "shared"], name="entries_by_trigger"),)

    def __str__(self) -> str:
        return f"Entry {self.pk} of trigger set {self.trigger_set_id}"


class RevisionCheck(models.Model):
    """A run put a set of triggers to a revision. Those whose entries are `shared` have passed there."""

    # No constraints: nothing that these name is ever deleted, and a fleet run would pay for each unit.
    revision = models.ForeignKey("units.Revision", models.PROTECT, related_name="checks", db_constraint=False)
    run = models.ForeignKey("units.Run", models.PROTECT, related_name="+", db_index=False, db_constraint=False)
    trigger_set = models.ForeignKey(TriggerSet, models.PROTECT, related_name="+", db_index=False, db_constraint=False)

    class Meta:
        ordering = ("id",)

    def __str__(self) -> str:
        return f"A check of {self.revision}"


class UnsharedRows(models.Model):
    """The rows of a table that are from before trigger sets, and that the sweeper has yet to convert."""

    model = models.CharField(max_length=32, primary_key=True)
    last_id = models.BigIntegerField()

    def __str__(self) -> str:
        return f"{self.model} up to {self.last_id}"


def checks_with_entries() -> list["models.Prefetch[Any]"]:
    """What to prefetch for the `trigger_findings` of many revisions."""
    return [
        models.Prefetch("trigger_results"),
        models.Prefetch("checks", RevisionCheck.objects.select_related("trigger_set")),
        models.Prefetch("checks__trigger_set__entries", TriggerSetEntry.current.all(), to_attr="current_entries"),
    ]
