"""The searchable form of each unit's head."""

from django.db import models

from units.models.unit import Unit


class Projection(models.Model):
    """Written with each new head; see `functions.model.projection`. Text, because jsonb refuses NUL escapes."""

    unit = models.OneToOneField(Unit, models.CASCADE, primary_key=True, related_name="projection")
    size = models.PositiveIntegerField(help_text="Of `resources`, so that a search can bound what it reads at once.")
    resources = models.TextField()

    def __str__(self) -> str:
        return f"projection of {self.unit}"
