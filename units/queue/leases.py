"""Leases: the right, for a while, to work on a batch and store its results."""

import logging
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

from django.conf import settings
from django.db import DatabaseError, connection
from django.db.models import Expression, F, Q, QuerySet
from django.db.models.functions import Now

from units.models import Batch
from units.queue.batches import WAITING

logger = logging.getLogger(__name__)

RENEWALS_PER_LEASE = 4


class LeaseLost(Exception):
    """The run was cancelled, or another worker has the batch."""


@dataclass(frozen=True)
class Lease:
    batch_id: int
    token: uuid.UUID

    @property
    def batch(self) -> QuerySet[Batch]:
        """The batch's row while this lease holds, and no row after."""
        return Batch.objects.filter(pk=self.batch_id, lease_token=self.token)

    def hold(self) -> None:
        """Renew the lease, or raise LeaseLost. In a transaction, nobody can take the lease until that ends."""
        if not self.batch.update(lease_expires_at=_expiry()):
            raise LeaseLost

    def release(self, *, count_attempt: bool) -> None:
        """Give the batch up, for another worker to take."""
        self.batch.update(
            lease_token=None, lease_expires_at=Now(), attempts=F("attempts") - (0 if count_attempt else 1)
        )


def unheld_batches() -> QuerySet[Batch]:
    return Batch.objects.filter(Q(lease_expires_at=None) | Q(lease_expires_at__lte=Now())).exclude(queue=WAITING)


def claim(batch_id: int) -> Lease | None:
    """Take the batch with one conditional UPDATE. None if it is done, or held under a lease that has not run out."""
    lease = Lease(batch_id, uuid.uuid4())
    free = unheld_batches().filter(pk=batch_id)
    taken = free.update(lease_token=lease.token, lease_expires_at=_expiry(), attempts=F("attempts") + 1)
    return lease if taken else None


@contextmanager
def kept_alive(lease: Lease) -> Iterator[None]:
    """Renew the lease from a thread, so that one slow unit is not mistaken for a dead worker."""
    stop = threading.Event()
    threading.Thread(target=_renew_until, args=(lease, stop), name="lease", daemon=True).start()
    try:
        yield
    finally:
        stop.set()


def _renew_until(lease: Lease, stop: threading.Event) -> None:
    while not stop.wait(settings.HEDGEROW_LEASE_SECONDS / RENEWALS_PER_LEASE):
        try:
            lease.hold()
        except LeaseLost:
            return
        except DatabaseError as error:
            logger.warning("Could not renew the lease on batch %s (%s).", lease.batch_id, type(error).__name__)
        finally:
            connection.close()


def _expiry() -> Expression:
    return Now() + timedelta(seconds=settings.HEDGEROW_LEASE_SECONDS)
