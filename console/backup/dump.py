"""Writing one moment of the database to a backup, without holding up writers."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from django.core.management import CommandError
from django.db import connection, transaction

from console.backup import archive
from console.backup.schema import Schema, is_text
from units.models.packed import Stored

ROWS_IN_MEMORY = 20  # A row can hold a unit's whole text.


def dump(stream: IO[bytes]) -> int:
    """Return the number of rows. The database need not be migrated to this version of the code."""
    with _snapshot():
        schema = Schema.of_database()
        if schema.unknown:
            raise CommandError(f"The database has migration {schema.unknown[0]}. Back it up with the newer Hedgerow.")
        if not schema.migrations:
            raise CommandError("The database has no tables. Check HEDGEROW_DATA_DIR and HEDGEROW_DATABASE_URL.")
        return archive.write(stream, schema.migrations, (_table(*pair) for pair in sorted(schema.backed_up.items())))


def _table(name: str, model: Any) -> tuple[archive.Table, Iterator[Any]]:
    fields = model._meta.local_concrete_fields
    selected = [Stored(each.attname) if is_text(each) else each.attname for each in fields]
    rows = model._base_manager.order_by().values_list(*selected).iterator(ROWS_IN_MEMORY)
    return archive.Table(name, [each.column for each in fields]), rows


@contextmanager
def _snapshot() -> Iterator[None]:
    if connection.vendor == "postgresql":
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
            yield
        return
    # `atomic` would begin an immediate transaction, and so stop every writer until the backup ends.
    with connection.cursor() as cursor:
        cursor.execute("BEGIN DEFERRED")
        try:
            yield
        finally:
            connection.connection.rollback()
