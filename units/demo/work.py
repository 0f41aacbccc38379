"""Carrying out the demo's runs, since it is loaded before any worker starts."""

from units.models import Batch, Organization
from units.queue.worker import work_batch


def finish_runs(organization: Organization) -> None:
    """Those that they set off too. Each batch is tried once, and what is left falls to the workers."""
    last, batches = 0, Batch.objects.filter(run__organization=organization).order_by("pk")
    batches.filter(lease_token=None).update(lease_expires_at=None)  # No further trigger is coming to join these checks.
    while batch := batches.filter(pk__gt=last).first():
        work_batch(last := batch.pk)
