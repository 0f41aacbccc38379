"""`sweeper`: the loop that recovers work whose message or worker was lost."""

from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandParser

from console.runtime.memory import MemoryReturner
from console.runtime.supervisor import Lifeline, stop_event
from units.models import ProcessKind
from units.queue.heartbeats import beating
from units.queue.periodic import do_periodic_jobs


class Command(BaseCommand):
    help = "Announce work again that no worker claimed or finished, queue runs and refreshes that are due, and prune."
    requires_system_checks = ()

    def add_arguments(self, parser: CommandParser) -> None:
        Lifeline.add_argument(parser)

    def handle(self, *_: Any, **options: Any) -> None:
        stopping, memory = stop_event(), MemoryReturner()
        with beating(ProcessKind.SWEEPER):
            Lifeline(options["lifeline"]).report_ready()
            while not stopping.is_set():
                do_periodic_jobs()
                memory.after_work()
                stopping.wait(settings.HEDGEROW_SWEEP_SECONDS)
