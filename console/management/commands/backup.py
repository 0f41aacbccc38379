"""`backup`: everything stored, as one file."""

import os
import sys
import tempfile
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser
from django.db import Error

from console import environment
from console.backup.dump import dump


class Command(BaseCommand):
    help = (
        "Write a consistent backup while Hedgerow runs. Targets' credentials and state stay encrypted, and need the "
        "encryption key, which is not in the backup."
    )
    requires_system_checks = ()

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", metavar="FILE", help="A new file, or - for standard output.")

    def handle(self, *_: Any, **options: Any) -> None:
        piped = options["file"] == "-"
        if piped and sys.stdout.isatty():
            raise CommandError("A backup is not text. Send standard output to a file.")
        try:
            count = _to_standard_output() if piped else _to_file(Path(options["file"]))
        except OSError as error:
            raise CommandError(f"Cannot write {options['file']}: {error.strerror}.") from error
        except Error as error:
            raise CommandError(f"Cannot read the database: {error}") from error
        key = (
            "HEDGEROW_ENCRYPTION_KEYS" if environment.text("ENCRYPTION_KEYS") else settings.DATA_DIR / "encryption-key"
        )
        (self.stderr if piped else self.stdout).write(
            f"Backed up {count:,} rows.\n"
            f"The encryption key is not in the backup. Keep a copy of {key} apart from it: "
            "without the key, targets' credentials and state cannot be restored.",
            style_func=str,
        )


def _to_standard_output() -> int:
    count = dump(sys.stdout.buffer)
    sys.stdout.buffer.flush()
    return count


def _to_file(path: Path) -> int:
    """Only its owner can read the file, and it gets its name only once it is whole."""
    if path.exists():
        raise CommandError(f"{path} exists already. Name a new file.")
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".hedgerow-backup-") as folder:
        draft = Path(folder, "draft")
        draft.touch(0o600)
        with draft.open("wb") as stream:
            count = dump(stream)
            stream.flush()
            os.fsync(stream.fileno())
        draft.rename(path)
    return count
