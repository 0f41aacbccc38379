"""`worker`: one Celery worker."""

import os
import socket
import sys
import warnings
from contextlib import ExitStack
from typing import Any

from celery import signals
from django.core.management import BaseCommand, CommandParser
from django.db import close_old_connections

from console.celery import app
from console.runtime.database import limit_idle_transactions
from console.runtime.memory import MemoryReturner
from console.runtime.supervisor import Lifeline
from functions.model.collector import settle_collector
from units.messages.jobs.courier import delivering
from units.models import ProcessKind
from units.queue.batches import QUEUES
from units.queue.heartbeats import beating


class Command(BaseCommand):
    help = "Run one worker, which works on one batch of units at a time. Start several to use several cores."
    requires_system_checks = ()

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--queues", nargs="+", choices=QUEUES, default=QUEUES, help="Default: all of them.")
        Lifeline.add_argument(parser)

    def handle(self, *_: Any, **options: Any) -> None:
        lifeline = Lifeline(options["lifeline"])
        os.environ["CELERY_SKIP_CHECKS"] = "1"  # Django's checks would load every page and API view.
        if options["lifeline"] is not None:
            warnings.filterwarnings("ignore", "You're running the worker with superuser")  # `serve` says so once.
        limit_idle_transactions()
        running, memory = ExitStack(), MemoryReturner()

        def on_ready(**_: Any) -> None:
            running.enter_context(beating(ProcessKind.WORKER, options["queues"]))
            running.enter_context(delivering())
            lifeline.report_ready()

        signals.worker_ready.connect(on_ready, weak=False)
        signals.task_prerun.connect(lambda **_: close_old_connections(), weak=False)
        signals.task_postrun.connect(lambda **_: memory.after_work(), weak=False)
        signals.worker_shutdown.connect(lambda **_: running.close(), weak=False)
        signals.setup_logging.connect(lambda **_: None, weak=False)  # Having a receiver keeps Django's LOGGING.
        settle_collector()
        # Celery's own command line would load an interactive shell's libraries into every worker.
        worker = app.Worker(
            # The solo pool takes a message only when it is free to work on it, and has no children to orphan.
            pool_cls="solo",
            concurrency=1,
            queues=options["queues"],
            hostname=f"{os.getpid()}@{socket.gethostname()}",
            quiet=True,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        )
        worker.start()
        sys.exit(worker.exitcode)
