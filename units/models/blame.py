"""What blame remembers."""

from django.db import models

from units.models.packed import PackedJSONField
from units.models.unit import Unit

UNREADABLE = -1  # as a layout: a worker could not read the history up to here, and need not try again


class BlameCheckpoint(models.Model):
    """The blame of one revision. It only spares parsing, so any of them can be deleted, and it holds no text.

    A release that reads texts or follows values otherwise deletes them all in a migration.
    """

    unit = models.ForeignKey(Unit, models.CASCADE, related_name="+", db_index=False)
    number = models.PositiveIntegerField()
    layout = models.BigIntegerField(help_text="A checksum of the places of the values.")
    spans = PackedJSONField(help_text="For the values in order: how many in a row, their revision, and its invocation.")

    class Meta:
        constraints = (models.UniqueConstraint(fields=["unit", "number"], name="one_checkpoint_per_revision"),)

    def __str__(self) -> str:
        return f"blame of {self.unit} at revision {self.number}"
