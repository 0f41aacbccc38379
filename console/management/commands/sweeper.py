"""`sweeper`: the loop that recovers work whose message or worker was lost."""

import logging
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandParser
from django.db import close_old_connections

from console.runtime.supervisor import Lifeline, stop_event
from units.work.schedule import queue_due_refreshes
from units.work.sweep import sweep

logger = logging.getLogger(__name__)


class Command(BaseCommand):
    help = "Announce work again that no worker claimed, or whose worker died, and queue refreshes that are due."
    requires_system_checks = ()

    def add_arguments(self, parser: CommandParser) -> None:
        Lifeline.add_argument(parser)

    def handle(self, *_: Any, **options: Any) -> None:
        stopping = stop_event()
        Lifeline(options["lifeline"]).report_ready()
        while not stopping.is_set():
            try:
                close_old_connections()
                sweep()
                queue_due_refreshes()
            except Exception:  # An outage is when the sweeper is needed most, so it has to outlive one.
                logger.exception("The sweep failed; it will be tried again.")
            stopping.wait(settings.HEDGEROW_SWEEP_SECONDS)
