"""The durable queue."""

from django.db import models
from django.db.models.functions import Now

from units.models.base import IdField, JSONTextField
from units.models.run import Run


class Batch(models.Model):
    """Units of a run that have no result yet. The row shrinks as results are stored, and goes with the last one.

    Its times come from the database's clock, so workers' clocks need not agree.
    """

    run = models.ForeignKey(Run, models.CASCADE, related_name="batches")
    queue = models.CharField(max_length=32)
    unit_ids = JSONTextField()
    operation = models.OneToOneField("units.Operation", models.CASCADE, null=True, related_name="batch")
    sealed_input = models.TextField(blank=True, help_text="Encrypted: what the worker needs and no record may keep.")
    attempts = models.PositiveIntegerField(default=0)
    lease_token = IdField(null=True)
    lease_expires_at = models.DateTimeField(null=True)  # Without a token: no worker takes the batch before then.
    announced_at = models.DateTimeField(db_default=Now())

    def __str__(self) -> str:
        return f"Batch {self.pk} of {self.run}"
