"""Data stored by an earlier release opens whole after each later migration."""

import pytest
from django.core.management import call_command
from django.db import connection

from console.backup.schema import Schema
from units.demo import load_demo
from units.models import AuditEvent, Ground, Run

pytestmark = pytest.mark.postgres


def tables():
    """The columns of each table that the database has now."""
    models = Schema.of_database().models.items()
    return {
        model._meta.db_table: [field.column for field in model._meta.local_concrete_fields]
        for name, model in models
        if name.startswith("units.")
    }


def rows(columns):
    found = {}
    with connection.cursor() as cursor:
        for table, names in columns.items():
            cursor.execute(f"SELECT {', '.join(map(connection.ops.quote_name, names))} FROM {table}")  # noqa: S608
            found[table] = sorted(cursor.fetchall(), key=repr)
    return found


def test_the_first_schema_migrates_with_its_rows(transactional_db):
    load_demo()
    scheduled = Run.objects.filter(kind="Upgrade").first()
    Run.objects.filter(pk=scheduled.pk).update(kind="Refresh", needed_role="none")  # as the sweeper used to store one
    AuditEvent.objects.filter(ground=Ground.TRIGGER).delete()  # the first schema has no such rows
    call_command("migrate", "units", "0001", verbosity=0)
    try:
        columns = tables()
        before = rows(columns)
    finally:
        call_command("migrate", verbosity=0)
    assert "ground" not in columns["units_run"]
    assert len(before["units_revision"]) > 20
    assert rows(columns) == before
    assert Run.objects.get(ground=Ground.SCHEDULE) == scheduled
    assert set(Run.objects.filter(ground=Ground.LINK).values_list("kind", flat=True)) == {"Links"}
    assert {str(event.actor) for event in AuditEvent.objects.filter(user=None)} == {"a server command"}
