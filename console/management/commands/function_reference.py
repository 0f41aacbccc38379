"""`function_reference`: the manual's page of functions."""

from typing import Any

from django.core.management import BaseCommand

from console.common.reference import markdown
from functions import catalog


class Command(BaseCommand):
    help = "Print the reference of every installed function, as Markdown."
    requires_system_checks = ()

    def handle(self, *_: Any, **options: Any) -> None:
        self.stdout.write(markdown(catalog.signatures()))
