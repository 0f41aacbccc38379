"""Earlier releases left freed text in a SQLite file unless the build erased it. No redaction reaches that text."""

import sqlite3
from contextlib import closing
from typing import Any

from django.db import migrations


def erases_by_default() -> bool:
    """Asks a connection of its own, since Hedgerow's now turn it on."""
    with closing(sqlite3.connect(":memory:")) as plain:
        return bool(plain.execute("PRAGMA secure_delete").fetchone() == (1,))


def vacuum(apps: Any, editor: Any) -> None:
    if editor.connection.vendor == "sqlite" and not erases_by_default():
        editor.execute("VACUUM")


class Migration(migrations.Migration):
    atomic = False  # VACUUM runs in no transaction.
    dependencies = (("units", "0040_no_index_of_runs_by_unit"),)

    operations = (migrations.RunPython(vacuum, migrations.RunPython.noop),)
