"""What `backup` and `restore` refuse, and the snapshot that a backup reads."""

import gzip
import io
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core.management import CommandError, call_command
from django.db import connection, transaction

from console.backup import archive, dump, load
from console.backup.schema import Schema
from tests.factories import make_org, make_space, make_unit, make_user
from units.common.sealing import seal
from units.models import Organization, Target

pytestmark = pytest.mark.postgres


def backup_of(**target):
    """The backup of a database with one target, which is empty again afterwards."""
    with transaction.atomic():
        org = make_org()
        admin = make_user("admin", org, "admin")
        Target.objects.create(space=make_space(admin, org), author=admin.user, **target)
        schema, stream = Schema.of_database(), io.BytesIO()
        archive.write(stream, schema.migrations, (dump._table(*pair) for pair in schema.backed_up.items()))
        transaction.set_rollback(True)
    return stream.getvalue()


def rewritten(content, old, new):
    return gzip.compress(gzip.decompress(content).replace(old, new, 1))


def test_restore_refuses_a_bad_file_or_key_before_it_writes(db, settings):
    good = backup_of(sealed_credentials=seal({"Token": "t"}))
    without_last_line = gzip.decompress(good).rpartition(b'{"Rows"')[0]
    settings.HEDGEROW_ENCRYPTION_KEYS = ["another" * 8]
    for content, reason in [
        (b"", "not a Hedgerow backup"),
        (b"SQLite format 3\0", "not a Hedgerow backup"),
        (gzip.compress(b"[1]\n"), "not a Hedgerow backup"),
        (good[:-200], "damaged"),
        (good[:-1], "damaged"),
        (good[:-6] + bytes([good[-6] ^ 1]) + good[-5:], "damaged"),
        (gzip.compress(without_last_line), "damaged"),
        (rewritten(good, b'"Version":1', b'"Version":2'), "newer Hedgerow"),
        (rewritten(good, b'"Migrations":[', b'"Migrations":[["units","9999_later"],'), "units.9999_later"),
        (rewritten(good, b'"sealed_credentials"', b'"other"'), "units.target does not fit"),
        (good, "Wrong encryption key"),
    ]:
        with pytest.raises(CommandError, match=reason):
            load.restore(io.BytesIO(content))
    assert not Organization.objects.exists()

    make_org()
    with pytest.raises(CommandError, match="not empty"):
        load.restore(io.BytesIO(good))


def test_backup_overwrites_nothing_and_names_a_bad_path(db, tmp_path):
    (tmp_path / "taken").write_text("kept")
    for command, name, reason in [
        ("backup", "taken", "exists already"),
        ("backup", "missing/file", "Cannot write"),
        ("restore", "missing", "Cannot read"),
    ]:
        with pytest.raises(CommandError, match=reason):
            call_command(command, str(tmp_path / name))
    assert [each.read_text() for each in tmp_path.iterdir()] == ["kept"]


def test_a_backup_neither_stops_nor_sees_a_write_that_comes_during_it(transactional_db, monkeypatch):
    org = make_org()
    admin = make_user("admin", org, "admin")
    space = make_space(admin, org)
    make_unit(admin, space, "early")
    table = dump._table

    def write():
        make_unit(admin, space, "latecomer")
        connection.close()

    def write_between_tables(name, model):
        if name == "units.unit":  # The revisions have been read by now.
            with ThreadPoolExecutor() as pool:
                pool.submit(write).result()
        return table(name, model)

    monkeypatch.setattr(dump, "_table", write_between_tables)
    dump.dump(stream := io.BytesIO())
    rows = json.dumps([row.values for row in archive.Reader(stream).rows()])
    assert ("early" in rows, "latecomer" in rows, space.units.count()) == (True, False, 2)
