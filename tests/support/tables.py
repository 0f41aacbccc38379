"""Searching every table, with what is packed in it."""

from django.db import connection

from units.models import frames
from units.models.packed import read_text, text_sql


def tables_with(*needles):
    found = set()
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f'SELECT * FROM "{table}"')  # noqa: S608
            rows = repr([[*map(_unpacked, row)] for row in cursor.fetchall()])
            if table == "units_revision":
                cursor.execute(f"SELECT {text_sql('r')} FROM units_revision r")  # noqa: S608
                rows += repr([read_text(stored) for (stored,) in cursor.fetchall()])
            found |= {table.removeprefix("units_") for needle in needles if needle in rows}
    return found


def _unpacked(value):
    """Packed JSON begins with `~` and Zstandard's magic number."""
    return frames.unpack_json(value[1:]).decode() if isinstance(value, str) and value.startswith("~KLUv/") else value
