"""Upstream changes that an upgrade held back."""

from typing import Any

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

    @property
    def shown(self) -> dict[str, Any]:
        """The change, without upstream's values if the viewer cannot read them. `list_conflicts` sets the viewer."""
        return self.change if getattr(self, "reads_upstream", False) else without_upstream(self.change)


def without_upstream(change: dict[str, Any]) -> dict[str, Any]:
    """A conflict for someone who cannot read the upstream."""
    return {**change, "Base": None, "Upstream": None, "UpstreamHidden": True}
