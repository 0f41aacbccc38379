"""`alive`: a health check for the processes that answer no HTTP."""

import socket
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser
from django.db import Error

from units.models import ProcessKind
from units.queue.queries import recent_heartbeats


class Command(BaseCommand):
    help = "Succeed if a worker, or a sweeper, on this machine has sent a heartbeat lately."
    requires_system_checks = ()

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("kind", choices=[name.lower() for name in ProcessKind.names])

    def handle(self, *_: Any, **options: Any) -> None:
        kind, host = options["kind"], socket.gethostname()
        try:
            count = recent_heartbeats().filter(kind=ProcessKind[kind.upper()], host=host).count()
        except Error as error:
            raise CommandError(f"Cannot read the database: {error}") from error
        if not count:
            raise CommandError(f"No {kind} on {host} has sent a heartbeat lately.")
        self.stdout.write(f"{count} alive on {host}.")
