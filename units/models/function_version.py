"""Saved functions. A function is the undeleted versions that share a slug."""

from typing import Any, Self

from django.db import models

from functions.api import SAVED_PREFIX, versioned_name
from units.models.base import SLUG_LENGTH, JSONTextField, Record
from units.models.organization import Organization
from units.models.user import User


class FunctionKind(models.TextChoices):
    CHANGE = "Change", "Change"
    CHECK = "Check", "Check"
    READ = "Read", "Read"


class FunctionVersionQuerySet(models.QuerySet["FunctionVersion"]):
    def undeleted(self) -> Self:
        return self.filter(deleted_at=None)


class FunctionVersion(Record):
    """Only redaction changes one. It outlasts its function's deletion, so a name and a number never mean another."""

    organization = models.ForeignKey(Organization, models.PROTECT, related_name="function_versions", db_index=False)
    slug = models.CharField(max_length=SLUG_LENGTH)
    number = models.PositiveIntegerField()
    kind = models.CharField(max_length=16, choices=FunctionKind.choices)
    description = models.TextField(blank=True)
    program = models.TextField()
    parameters = JSONTextField(default=list, help_text="As in a signature, and each may have a Default.")
    toolchains = models.JSONField(default=list, blank=True, help_text="Empty for all of them.")
    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    writers = models.JSONField(default=list, help_text="The IDs of its author and of those of the versions before it.")
    redacted = models.BooleanField(default=False, help_text="It is no longer what was saved, and does not run.")
    deleted_at = models.DateTimeField(null=True, blank=True)

    objects = FunctionVersionQuerySet.as_manager()

    class Meta:
        constraints = (
            models.UniqueConstraint(fields=["organization", "slug", "number"], name="one_function_version_per_number"),
        )

    def __str__(self) -> str:
        return versioned_name({"FunctionName": self.name, "FunctionVersion": self.number})

    @property
    def name(self) -> str:
        return SAVED_PREFIX + self.slug

    @property
    def definition(self) -> dict[str, Any]:
        """What its author chose."""
        return {name: getattr(self, name) for name in ("kind", "description", "program", "parameters", "toolchains")}
