"""Validation results, attached to the revision whose text was checked."""

from django.db import models
from django.utils import timezone

from units.models.base import JSONTextField
from units.models.revision import Revision


class Validation(models.Model):
    """The latest verdict of one validating invocation on one revision."""

    revision = models.ForeignKey(Revision, models.PROTECT, related_name="validations", db_index=False)
    run = models.ForeignKey("units.Run", models.PROTECT, related_name="validations")
    key = models.CharField(max_length=64, help_text="Identifies the check, so that repeating it replaces the verdict.")
    passed = models.BooleanField()
    checked_at = models.DateTimeField(default=timezone.now)
    invocation = JSONTextField()
    results = JSONTextField()

    class Meta:
        ordering = ("id",)
        constraints = (models.UniqueConstraint(fields=["revision", "key"], name="one_verdict_per_check"),)

    def __str__(self) -> str:
        return f"{self.invocation['FunctionName']} on {self.revision}"
