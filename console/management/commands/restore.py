"""`restore`: a backup into an empty database of either kind."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser
from django.db import Error

from console.backup.load import restore


class Command(BaseCommand):
    help = (
        "Fill an empty database from a backup, and migrate it. Targets' credentials and state need the old "
        "installation's encryption key, which is not in the backup."
    )
    requires_system_checks = ()

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", metavar="FILE", help="What `backup` wrote, or - for standard input.")
        parser.add_argument(
            "--without-key", action="store_true", help="Go on even if credentials and state cannot be decrypted."
        )

    def handle(self, *_: Any, **options: Any) -> None:
        try:
            with _opened(options["file"]) as stream:
                count, created_at = restore(stream, check_key=not options["without_key"])
        except OSError as error:
            raise CommandError(f"Cannot read {options['file']}: {error.strerror}.") from error
        except Error as error:
            raise CommandError(f"The database failed: {error}") from error
        self.stdout.write(f"Restored {count:,} rows from the backup of {created_at[:19]} UTC.")
        outcome = "They stay unreadable without it." if options["without_key"] else "The key set here opens them all."
        self.stdout.write(f"Credentials and state need the encryption key, which is not in the backup. {outcome}")


@contextmanager
def _opened(name: str) -> Iterator[IO[bytes]]:
    """A backup is read twice, so one that comes through a pipe is first copied to the data folder."""
    with sys.stdin.buffer if name == "-" else Path(name).open("rb") as source:
        if source.seekable():
            yield source
            return
        with tempfile.TemporaryFile(dir=settings.DATA_DIR) as copy:
            shutil.copyfileobj(source, copy)
            yield copy
