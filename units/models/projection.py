"""The searchable form of each unit's head."""

from django.db import models

from units.models.unit import Unit


class Projection(models.Model):
    """Written with each new head; see `functions.model.projection`. Text, because jsonb refuses NUL escapes."""

    unit = models.OneToOneField(Unit, models.CASCADE, primary_key=True, related_name="projection")
    size = models.PositiveIntegerField(help_text="Of `resources`, so that a search can bound what it reads at once.")
    outdated = models.BooleanField(default=False, help_text="An earlier release read the text otherwise.")
    resources = models.TextField()

    class Meta:
        indexes = (models.Index(fields=["unit"], condition=models.Q(outdated=True), name="outdated_projections"),)

    def __str__(self) -> str:
        return f"projection of {self.unit}"
