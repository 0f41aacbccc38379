"""The sweeper: wakes workers again for work whose message was lost or whose worker died."""

from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import F, Q
from django.db.models.functions import Now

from units.models import Batch
from units.queue.batches import announce, count_messages
from units.queue.leases import unheld_batches

# Keeps one sweep short. The next one takes the rest.
MOST_PER_QUEUE = 500


def sweep() -> int:
    """Announce each batch whose lease has run out, or whose message is lost. Returns how many.

    Any number of sweepers may run at once.
    """
    queues = set(unheld_batches().values_list("queue", flat=True).distinct())
    return sum(_announce_again(due) for queue in queues if (due := _due(queue)))


def _due(queue: str) -> list[int]:
    """The batches to announce again: those whose worker died, and those whose message is lost.

    A queue is first in, first out. So if it holds n messages, those of all but the n newest batches are lost.
    """
    unheld = unheld_batches().filter(queue=queue).order_by("announced_at", "pk")
    abandoned = Q(announced_at__lte=F("lease_expires_at"))
    due = list(unheld.filter(abandoned).values_list("pk", flat=True)[:MOST_PER_QUEUE])
    announced = unheld.exclude(abandoned)
    overdue = announced.filter(announced_at__lte=Now() - timedelta(seconds=settings.HEDGEROW_LEASE_SECONDS))
    if overdue.exists():
        lost = max(0, announced.count() - count_messages(queue))
        due += overdue.values_list("pk", flat=True)[:lost]
    return due[:MOST_PER_QUEUE]


def _announce_again(batch_ids: list[int]) -> int:
    with transaction.atomic():
        # A locked batch is being stored or cancelled. Waiting for it, as for a long commit, would hold up all others.
        free = Batch.objects.filter(pk__in=batch_ids).select_for_update(skip_locked=True)
        batches = list(free.only("queue").order_by("pk"))
        Batch.objects.filter(pk__in=[batch.pk for batch in batches]).update(announced_at=Now())
    announce(batches)
    return len(batches)
