"""The sweeper: wakes workers again for work whose message was lost or whose worker died."""

from datetime import timedelta

from django.conf import settings
from django.db.models import F, Q
from django.db.models.functions import Now

from units.models import Batch
from units.work.leases import unheld_batches
from units.work.queue import announce

# Bounds the duplicates that pile up in a queue while its workers are busy or away.
MOST_PER_QUEUE = 500


def sweep() -> int:
    """Announce each batch whose lease has run out, or that has waited a lease's length. Returns how many.

    Any number of sweepers may run at once.
    """
    long_ago = Now() - timedelta(seconds=settings.HEDGEROW_LEASE_SECONDS)
    due = unheld_batches().filter(Q(announced_at__lte=long_ago) | Q(announced_at__lte=F("lease_expires_at")))
    batches = [
        batch
        for queue in set(due.values_list("queue", flat=True).distinct())
        for batch in due.filter(queue=queue).only("queue").order_by("announced_at", "pk")[:MOST_PER_QUEUE]
    ]
    for batch in batches:
        # A row at a time: holding several could deadlock with a cancel, which removes them in its own order.
        Batch.objects.filter(pk=batch.pk).update(announced_at=Now())
    announce(batches)
    return len(batches)
