"""`sweeper`: the loop that recovers work whose message or worker was lost."""

import logging
import threading
import time
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandParser
from django.db import close_old_connections

from console.runtime.supervisor import Lifeline, stop_event
from units.delivery.jobs.schedule import queue_due_refreshes
from units.models import ProcessKind
from units.queue.heartbeats import beating
from units.queue.sweep import sweep
from units.runs.jobs.pruning import prune

logger = logging.getLogger(__name__)

PRUNING_SECONDS = 1  # in each sweep
PAUSE_SECONDS = 0.1  # after each step, so that writers who wait for SQLite get their turn


class Command(BaseCommand):
    help = "Announce work again that no worker claimed or finished, queue refreshes that are due, and prune."
    requires_system_checks = ()

    def add_arguments(self, parser: CommandParser) -> None:
        Lifeline.add_argument(parser)

    def handle(self, *_: Any, **options: Any) -> None:
        stopping = stop_event()
        with beating(ProcessKind.SWEEPER):
            Lifeline(options["lifeline"]).report_ready()
            self._sweep_until(stopping)

    def _sweep_until(self, stopping: threading.Event) -> None:
        while not stopping.is_set():
            try:
                close_old_connections()
                sweep()
                queue_due_refreshes()
                deadline = time.monotonic() + PRUNING_SECONDS
                while prune() and time.monotonic() < deadline:
                    time.sleep(PAUSE_SECONDS)
            except Exception:  # An outage is when the sweeper is needed most, so it has to outlive one.
                logger.exception("The sweep failed; it will be tried again.")
            stopping.wait(settings.HEDGEROW_SWEEP_SECONDS)
