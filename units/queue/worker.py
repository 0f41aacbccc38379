"""What a worker does with a message: claim the batch, hand it to its run's kind, and give it back on a fault."""

import logging
import time

from django.conf import settings
from django.db import connection

from units.common.log_context import add_ids
from units.models import Batch
from units.queue.batches import WAITING, announce
from units.queue.failures import DATABASE_TROUBLE
from units.queue.kinds import KINDS
from units.queue.leases import Lease, LeaseLost, claim, kept_alive

logger = logging.getLogger(__name__)

PASS_ON_SECONDS = 0.05


def work_batch(batch_id: int) -> None:
    """Safe to call at any time, any number of times, from any number of workers."""
    lease = claim(batch_id)
    if lease is None:
        _pass_on_if_put_off(batch_id)
        return
    try:
        with kept_alive(lease):
            _work(lease)
    except LeaseLost:
        logger.info("Batch %s was cancelled or taken over; its unsaved work is dropped.", batch_id)
    except DATABASE_TROUBLE:
        # A restart or a full disk is not the units' fault, so it uses up none of their attempts.
        logger.exception("The database failed during batch %s; the sweeper will announce it again.", batch_id)
        _release_after_outage(lease)
    except Exception:
        logger.exception("Batch %s failed, and will be tried again.", batch_id)
        batches = list(lease.batch)
        lease.release(count_attempt=True)
        announce(batches)


def _pass_on_if_put_off(batch_id: int) -> None:
    """Its message goes to the back of the queue, so that other work need not wait."""
    if batches := list(Batch.objects.filter(pk=batch_id, lease_token=None).exclude(queue=WAITING).only("queue")):
        time.sleep(PASS_ON_SECONDS)
        announce(batches)


def _release_after_outage(lease: Lease) -> None:
    """Wait for the database. A lease that merely ran out would count as a crash."""
    deadline = time.monotonic() + settings.HEDGEROW_STALL_SECONDS
    while time.monotonic() < deadline:
        try:
            lease.release(count_attempt=False)
        except DATABASE_TROUBLE:
            connection.close()
            time.sleep(1)
        else:
            return


def _work(lease: Lease) -> None:
    batch = lease.batch.select_related("run__user", "run__token").first()
    if batch is None:
        raise LeaseLost
    run = batch.run
    add_ids(run_id=run.pk)
    logger.info("Working on batch %s, attempt %d.", batch.pk, batch.attempts)
    KINDS[run.kind].execute(lease, batch, run.parameters)
