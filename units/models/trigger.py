"""Triggers, and what each found on a revision."""

from collections.abc import Mapping
from typing import Any, Self

from django.db import models
from django.utils import timezone

from functions.api import FunctionInvocation
from units.models.base import NAME_LENGTH, SLUG_LENGTH, JSONTextField, Record
from units.models.function_version import FunctionVersion
from units.models.organization import Organization
from units.models.revision import Revision
from units.models.space import Space

SPACE_GATE, ORGANIZATION_GATE = "trigger", "org-trigger"


class TriggerEvent(models.TextChoices):
    MUTATION = "Mutation", "Mutation"
    PRE_CLONE = "PreClone", "PreClone"
    POST_CLONE = "PostClone", "PostClone"


class TriggerQuerySet(models.QuerySet["Trigger"]):
    def in_force(self, event: TriggerEvent = TriggerEvent.MUTATION) -> Self:
        return self.filter(event=event, disabled=False)


class Trigger(Record):
    """A function that runs on an event in one space or, without a space, in those that it selects by label."""

    organization = models.ForeignKey(Organization, models.PROTECT, related_name="triggers")
    space = models.ForeignKey(Space, models.PROTECT, null=True, blank=True, related_name="triggers")
    space_labels = models.JSONField(default=dict, blank=True, help_text="It runs in the spaces that have all of them.")
    slug = models.CharField(max_length=SLUG_LENGTH)
    description = models.TextField(blank=True)
    event = models.CharField(max_length=16, choices=TriggerEvent.choices)
    toolchain = models.CharField(max_length=64)
    function_name = models.CharField(max_length=NAME_LENGTH)
    function_version = models.ForeignKey(FunctionVersion, models.PROTECT, null=True, blank=True, related_name="+")
    arguments = JSONTextField(default=list)
    where_resource = models.TextField(blank=True)
    warn = models.BooleanField(default=False, help_text="Not passing is a warning instead of a gate.")
    disabled = models.BooleanField(default=False)
    mutating = models.BooleanField(default=False)
    contextual = models.BooleanField(default=False, help_text="Its result can depend on more than the text.")
    version = models.PositiveIntegerField(default=1, help_text="Goes up whenever earlier results stop counting.")
    updated_at = models.DateTimeField(default=timezone.now)

    objects = TriggerQuerySet.as_manager()

    class Meta:
        constraints = (
            models.UniqueConstraint(fields=["space", "slug"], name="one_space_trigger_per_slug"),
            models.UniqueConstraint(
                fields=["organization", "slug"], condition=models.Q(space=None), name="one_org_trigger_per_slug"
            ),
        )

    def __str__(self) -> str:
        return self.slug

    def selects(self, labels: Mapping[str, str]) -> bool:
        """Whether it runs in a space with these labels. `MapWithin` says the same in SQL."""
        return bool(self.space_labels.items() <= labels.items())

    @property
    def gate_name(self) -> str:
        return f"{SPACE_GATE if self.space_id else ORGANIZATION_GATE}/{self.slug}"

    @property
    def present_fields(self) -> dict[str, Any]:
        """The parts of a finding that can change without a new version."""
        return {"Trigger": self.slug, "Gate": self.gate_name, "Warn": self.warn}

    @property
    def invocation(self) -> FunctionInvocation:
        invocation: FunctionInvocation = {
            "FunctionName": self.function_name,
            "Arguments": self.arguments,
            "WhereResource": self.where_resource,
        }
        if self.function_version:
            invocation["FunctionVersion"] = self.function_version.number
        return invocation


class TriggerResultManager(models.Manager["TriggerResult"]):
    def get_queryset(self) -> models.QuerySet["TriggerResult"]:
        # What an earlier version of a trigger found counts for nothing.
        current = super().get_queryset().filter(version=models.F("trigger__version"), trigger__disabled=False)
        return current.select_related("trigger")


class TriggerResult(models.Model):
    """What one version of a trigger found on one revision, unless a `RevisionCheck` holds that as a shared pass.

    With neither, the trigger is pending there.
    """

    revision = models.ForeignKey(Revision, models.PROTECT, related_name="trigger_results", db_index=False)
    # No constraint, so that deleting a trigger cannot clash with a worker that is storing its results.
    trigger = models.ForeignKey(Trigger, models.CASCADE, related_name="results", db_constraint=False)
    version = models.PositiveIntegerField()
    run = models.ForeignKey("units.Run", models.PROTECT, related_name="+", db_index=False)
    passed = models.BooleanField()
    checked_at = models.DateTimeField(default=timezone.now)
    finding = JSONTextField(help_text="The ValidationResult, with its Reason, Path and Line.")

    objects = TriggerResultManager()

    class Meta:
        ordering = ("id",)
        constraints = (
            models.UniqueConstraint(fields=["revision", "trigger", "version"], name="one_result_per_trigger_version"),
        )

    def __str__(self) -> str:
        return f"{self.trigger} on {self.revision}"
