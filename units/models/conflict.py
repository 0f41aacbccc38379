"""Changes that an upgrade or a revert held back."""

from typing import Any

from django.db import models

from units.models.base import JSONTextField, Record
from units.models.unit import Unit


class UpgradeConflict(Record):
    """One open conflict of a unit. Settling removes the row; the audit log keeps the choice.

    In a revert's conflict, the side called upstream is the value from before the run that was reverted.
    """

    unit = models.ForeignKey(Unit, models.PROTECT, related_name="conflicts")
    upstream_revision_number = models.PositiveIntegerField(help_text="The one being taken; 0 for a revert.")
    run = models.ForeignKey("units.Run", models.PROTECT, null=True, related_name="+", help_text="Which opened it.")
    since_number = models.PositiveIntegerField(default=0, help_text="The unit's first revision that lacks the change.")
    change = JSONTextField(help_text="A `functions.merge.conflicts.Conflict`.")

    local_now: str | None  # set by `with_local_values`

    def __str__(self) -> str:
        return f"Conflict in {self.unit}"

    @property
    def of_revert(self) -> bool:
        return not self.upstream_revision_number

    @property
    def shown(self) -> dict[str, Any]:
        """The change, without upstream's values if the viewer cannot read them. `list_conflicts` sets the viewer."""
        return (
            self.change if self.of_revert or getattr(self, "reads_upstream", False) else without_upstream(self.change)
        )


def without_upstream(change: dict[str, Any]) -> dict[str, Any]:
    """A conflict for someone who cannot read the upstream."""
    return {**change, "Base": None, "Upstream": None, "UpstreamHidden": True}
