"""Upstream changes that an upgrade held back."""

from django.db import models

from units.models.base import JSONTextField, Record
from units.models.unit import Unit


class UpgradeConflict(Record):
    """One open conflict of a clone. Settling removes the row; the audit log keeps the choice."""

    unit = models.ForeignKey(Unit, models.PROTECT, related_name="conflicts")
    upstream_revision_number = models.PositiveIntegerField(help_text="The upstream revision that was being taken.")
    change = JSONTextField(help_text="A `functions.merge.conflicts.Conflict`.")

    def __str__(self) -> str:
        return f"Conflict in {self.unit}"
