"""`web`: the web server alone."""

import argparse
import socket
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandParser

from console import environment
from console.runtime import webserver
from console.runtime.supervisor import Lifeline


class Command(BaseCommand):
    help = "Serve the pages and the REST API, without workers."
    requires_system_checks = ()

    def add_arguments(self, parser: CommandParser) -> None:
        webserver.add_address_arguments(parser)
        parser.add_argument("--listener", type=int, help=argparse.SUPPRESS)
        Lifeline.add_argument(parser)

    def handle(self, *_: Any, **options: Any) -> None:
        lifeline = Lifeline(options["lifeline"])
        if options["listener"] is None:
            listener = webserver.listen(options["host"], options["port"])
            self.stdout.write(f"Listening at {webserver.address(listener)}")
            self.stdout.flush()
        else:
            listener = socket.socket(fileno=options["listener"])
        named = environment.items("ALLOWED_HOSTS") or environment.items("PUBLIC_URL")
        settings.ALLOWED_HOSTS += webserver.allowed_hosts(listener.getsockname()[0], named)
        webserver.WebServer(listener, on_ready=lifeline.report_ready).run()
