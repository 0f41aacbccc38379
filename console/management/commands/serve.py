"""`serve`: the whole product as one command."""

import os
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser

from console.celery import load_worker
from console.runtime import webserver
from console.runtime.broker import broker_fault
from console.runtime.supervisor import StartError, Supervisor


class Command(BaseCommand):
    help = "Migrate the database, then run the web server, the workers and the sweeper until interrupted."
    requires_system_checks = ()

    def add_arguments(self, parser: CommandParser) -> None:
        webserver.add_address_arguments(parser)
        parser.add_argument(
            "--workers",
            type=int,
            default=min(os.cpu_count() or 1, 4),
            help="Workers for runs of any size (default: %(default)s). One more is kept free for small runs.",
        )
        parser.add_argument("--demo", action="store_true", help="On the first start, add sample accounts and units.")

    def handle(self, *_: Any, **options: Any) -> None:
        if options["workers"] < 0:
            raise CommandError("--workers cannot be negative.")
        if os.geteuid() == 0:
            self.stderr.write("Warning: running as root. Hedgerow needs no privileges.")
        with webserver.listen(options["host"], options["port"]) as listener:
            if fault := broker_fault(retries=2):
                raise CommandError(f"Cannot reach the broker in HEDGEROW_BROKER_URL: {fault}")
            address = os.environ["HEDGEROW_SERVED_AT"] = webserver.address(listener)
            settings.HEDGEROW_LINK_BASE = settings.HEDGEROW_PUBLIC_URL or address
            try:
                with Supervisor(listener) as supervisor:
                    if not supervisor.finish("prepare", *(["--demo"] if options["demo"] else [])):
                        return
                    self._start_workers(supervisor, options["workers"])
                    # The web server comes last, so that an answer from /healthz means that runs start too.
                    if supervisor.wait_until_ready():
                        supervisor.start("web", "--listener", str(listener.fileno()), shares=[listener])
                    if supervisor.wait_until_ready():
                        self.stdout.write(f"Hedgerow is ready at {address} (data: {settings.DATA_DIR})")
                        self.stdout.flush()
                        supervisor.watch()
            except StartError as error:
                raise CommandError(str(error)) from error

    def _start_workers(self, supervisor: Supervisor, count: int) -> None:
        supervisor.start("sweeper")
        if count:
            load_worker()
        for _ in range(count):
            supervisor.start("worker", "--queues", "interactive", "fleet")
        if count:
            supervisor.start("worker", "--queues", "interactive")
            for _ in range(settings.HEDGEROW_TARGET_WORKERS):
                supervisor.start("worker", "--queues", "targets")
