"""The backup file: gzip around one JSON value a line.

A header names the format, its version and the schema's migrations. Each table is an object with its name and columns,
followed by an array for each row. The last line counts the rows. gzip's checksum covers all of it.
"""

import base64
import gzip
import json
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import IO, Any

from django.core.management import CommandError
from django.utils import timezone
from django.utils.duration import duration_iso_string

FORMAT = "hedgerow-backup"
VERSION = 1
LONGEST_HEADER = 2**20
QUICK = 3  # gzip's level

Migration = tuple[str, str]


@dataclass(frozen=True)
class Table:
    name: str
    columns: list[str]


@dataclass(frozen=True)
class Row:
    table: Table
    values: list[Any]
    size: int


def write(stream: IO[bytes], migrations: Iterable[Migration], tables: Iterable[tuple[Table, Iterable[Any]]]) -> int:
    """Return the number of rows. If `tables` fails, the file lacks its last line, and so cannot pass for whole."""
    count = 0
    with gzip.GzipFile("", "wb", QUICK, stream) as file:

        def put(value: object) -> None:
            file.write(json.dumps(value, separators=(",", ":"), default=_as_text).encode() + b"\n")

        put({"Format": FORMAT, "Version": VERSION, "CreatedAt": timezone.now(), "Migrations": sorted(migrations)})
        for table, rows in tables:
            put({"Table": table.name, "Columns": table.columns})
            for row in rows:
                put(row)
                count += 1
        put({"Rows": count})
    return count


def _as_text(value: object) -> str:
    """In the form that a model field's `to_python` reads."""
    if isinstance(value, bytes | memoryview):
        return base64.b64encode(value).decode()
    return duration_iso_string(value) if isinstance(value, timedelta) else str(value)


class Reader:
    def __init__(self, stream: IO[bytes]) -> None:
        stream.seek(0)
        self._file = gzip.GzipFile("", "rb", fileobj=stream)
        try:
            header = json.loads(self._file.readline(LONGEST_HEADER))
            recognized, version = header["Format"] == FORMAT, header["Version"]
            if recognized and version == VERSION:
                self.created_at: str = header["CreatedAt"]
                self.migrations: Sequence[Migration] = [(app, name) for app, name in header["Migrations"]]
        except (OSError, EOFError, zlib.error, ValueError, KeyError, TypeError, RecursionError):
            recognized = False
        if not recognized:
            raise CommandError("This is not a Hedgerow backup, or its beginning is damaged.")
        if version != VERSION:
            raise CommandError(f"A newer Hedgerow made this backup, in format {version}. Upgrade, then restore.")

    def rows(self) -> Iterator[Row]:
        """The file is known to be whole only once this has ended."""
        table, count, promised = None, 0, None
        try:
            for line in self._file:
                match json.loads(line):
                    case list(values) if table and len(values) == len(table.columns):
                        count += 1
                        yield Row(table, values, len(line))
                    case {"Table": str(name), "Columns": list(columns)}:
                        table = Table(name, list(map(str, columns)))
                    case {"Rows": int(total)}:
                        table, promised = None, total
                    case _:
                        raise ValueError
        except (OSError, EOFError, zlib.error, ValueError, RecursionError):
            promised = None
        if promised != count:
            raise CommandError(f"The backup is damaged or cut short ({count:,} rows could be read).")
