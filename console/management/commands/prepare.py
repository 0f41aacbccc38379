"""`prepare`: what `serve` does before it starts anything else."""

from typing import Any

from django.core.management import BaseCommand, CommandParser

from console.runtime.database import migrate
from console.runtime.supervisor import Lifeline
from units.demo import load_demo


class Command(BaseCommand):
    help = "Apply the missing migrations, in turn with any other command on this machine that does."
    requires_system_checks = ()

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--demo", action="store_true", help="On the first start, add sample accounts and units.")
        Lifeline.add_argument(parser)

    def handle(self, *_: Any, **options: Any) -> None:
        Lifeline(options["lifeline"])
        migrate()
        if options["demo"] and (accounts := load_demo()):
            self.stdout.write("Demo accounts (the passwords are shown only this once):")
            for name, password in accounts.items():
                self.stdout.write(f"  {name:<14} {password}")
