"""Data stored by an earlier release opens whole after each later migration."""

from pathlib import Path

import pytest
from django.core.management import call_command
from django.db import connection

from console.backup.schema import Schema
from tests.access.table import TRIGGER
from tests.factories import drain, make_org, make_space, make_unit, make_user
from tests.support.lineage import make_lineage
from units.demo import load_demo
from units.models import AuditEvent, Event, Ground, Projection, Run, Unit
from units.search.queries.selection import Selection
from units.store.services.packing import empty_log
from units.store.services.projections import rebuild_outdated

pytestmark = pytest.mark.postgres


def tables():
    """The columns of each table that the database has now."""
    models = Schema.of_database().models.items()
    return {
        model._meta.db_table: [field.column for field in model._meta.local_concrete_fields]
        for name, model in models
        if name.startswith("units.")
    }


def spelled(value):
    """SQLite held IDs as digits, and now holds their bytes."""
    return value.hex() if isinstance(value, bytes) else value


def rows(columns):
    found = {}
    with connection.cursor() as cursor:
        for table, names in columns.items():
            cursor.execute(f"SELECT {', '.join(map(connection.ops.quote_name, names))} FROM {table}")  # noqa: S608
            found[table] = sorted(([*map(spelled, row)] for row in cursor.fetchall()), key=repr)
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


@pytest.mark.slow
def test_stored_approvals_still_count_and_stored_revisions_get_their_contributors(transactional_db, acme, messages):
    dev, prod = "spaces/dev/units/web", "spaces/prod/units/web"
    acme.admin.ok("POST", "spaces", {"Slug": "prod", "RequiredApprovals": 1})
    acme.approver.ok("PUT", f"{dev}/data", b"# mine\n", **{"If-Match": "*"})
    acme.editor.ok("POST", f"{dev}/clone", {"Space": "prod"})
    acme.approver.ok("POST", f"{prod}/revisions/1/approvals", {})
    assert acme.editor.ok("GET", prod)["ApplyGates"]
    call_command("migrate", "units", "0005", verbosity=0)
    call_command("migrate", verbosity=0)

    assert acme.editor.ok("GET", f"{prod}/revisions/1/standing")["Contributors"] == ["approver", "editor"]
    acme.editor.ok("PATCH", prod, {"Labels": {"a": "b"}})
    assert acme.editor.ok("GET", prod)["ApplyGates"] == {}


@pytest.mark.slow
def test_what_earlier_releases_stored_is_counted_gated_and_searched_rightly(transactional_db, messages):
    org = make_org()
    admin = make_user("admin", org, "admin")
    unit = make_unit(admin, make_space(admin, org))
    make_lineage(admin, unit)
    make_unit(admin, unit.space, "spring", "port=1\n#---\nport=2\n", toolchain="AppConfig/Properties")
    make_unit(admin, unit.space, "env", 'A="\\$(date)"\n', toolchain="AppConfig/Env")
    Projection.objects.filter(unit__slug="spring").update(resources="[]")  # stands for the earlier reading
    call_command("migrate", "units", "0003", verbosity=0)
    call_command("migrate", verbosity=0)

    assert (Run.objects.get(kind="Upgrade").conflicted, unit.conflicts.get().since_number) == (1, 1)
    for outdated in (["env", "spring"], []):
        assert sorted(each.unit.slug for each in Projection.objects.filter(outdated=True)) == outdated
        assert [each.slug for each in Selection(where_data="port = 2").apply(Unit.objects.all(), admin)] == ["spring"]
        rebuild_outdated()


@pytest.mark.slow
def test_events_and_checks_read_the_same_in_the_rows_of_the_release_before(transactional_db, acme, messages):
    acme.admin.ok("POST", "spaces/dev/triggers", {**TRIGGER, "Slug": "another"})
    acme.editor.ok("PUT", "spaces/dev/units/web/data", b"# mine\n", **{"If-Match": "*"})
    drain()
    paths = ("events", "audit", "runs?kind=Triggers", "spaces/dev/units/web/revisions")
    before = [acme.viewer.ok("GET", path) for path in paths]
    totals = {run.pk: run.space_totals for run in Run.objects.all()}
    assert Event.objects.exclude(space=None).exists()
    assert None in Run.objects.values_list("listed_totals", flat=True)
    call_command("migrate", "units", "0037", verbosity=0)
    call_command("migrate", verbosity=0)

    assert not Event.objects.exclude(space=None).exists()
    assert dict(Run.objects.values_list("pk", "listed_totals")) == totals
    assert [acme.viewer.ok("GET", path) for path in paths] == before


@pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL's files are its own")
def test_an_upgrade_erases_the_text_that_an_earlier_release_left_in_free_pages(transactional_db, monkeypatch):
    monkeypatch.setattr("units.migrations.0041_no_old_text_in_free_pages.erases_by_default", lambda: False)
    value, file = "onlyinfreepages0042", Path(connection.settings_dict["NAME"])
    call_command("migrate", "units", "0040", verbosity=0)
    try:
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA secure_delete = OFF")
            cursor.execute("CREATE TABLE texts AS SELECT %s AS text", [value * 10_000])
            cursor.execute("DROP TABLE texts")
        connection.close()
        empty_log()
        assert value.encode() in file.read_bytes()
    finally:
        call_command("migrate", verbosity=0)
    empty_log()
    assert value.encode() not in file.read_bytes()
