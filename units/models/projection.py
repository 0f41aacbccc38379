"""The searchable form of each unit's head, and of its live revision where that is another."""

from django.db import models

from units.models.unit import Unit


class Projection(models.Model):
    """Written with each new head; see `functions.model.projection`. Text, because jsonb refuses NUL escapes.

    PostgreSQL fills its pages only half, so that a new text fits beside the old one and frees that without a vacuum.
    """

    unit = models.OneToOneField(Unit, models.CASCADE, primary_key=True, related_name="projection")
    size = models.PositiveIntegerField(help_text="Of `resources`, so that a search can bound what it reads at once.")
    outdated = models.BooleanField(default=False, help_text="An earlier release read the text otherwise.")
    resources = models.TextField()

    class Meta:
        indexes = (models.Index(fields=["unit"], condition=models.Q(outdated=True), name="outdated_projections"),)

    def __str__(self) -> str:
        return f"projection of {self.unit}"


class LiveProjection(models.Model):
    """Only spares parsing: the sweeper writes it, and it counts while its revision is the live one."""

    unit = models.OneToOneField(Unit, models.CASCADE, primary_key=True, related_name="live_projection")
    revision_number = models.PositiveIntegerField()
    resources = models.TextField()

    def __str__(self) -> str:
        return f"live projection of {self.unit}"
