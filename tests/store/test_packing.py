"""Packed revisions read as they were written, and neither SQL nor a redaction is fooled by them."""

import random
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from django.db import DatabaseError, connection, transaction
from django.db.models import F, Q, TextField
from django.db.models.functions import Cast, Length

from benchmarks.fleet import manifest
from functions.toolchains.redaction import REDACTED
from tests.factories import make_org, make_space, make_unit, make_user
from tests.support.packing import damage, store_plain
from tests.support.tables import tables_with
from units.models import Revision, RevisionSource, Role, Unit, frames
from units.models.packed import Stored
from units.store.services import packing
from units.store.services.redactions import redact
from units.store.services.revisions import Change, append_revisions, save_text

pytestmark = [pytest.mark.django_db, pytest.mark.postgres]

VALUE = "plantedtr0ub4dor"
WEB = manifest(1)


@pytest.fixture
def admin():
    return make_user("admin", make_org(), Role.ADMIN)


@pytest.fixture
def space(admin):
    return make_space(admin, admin.user.memberships.get().organization)


def write(admin, space, texts, slug="web"):
    unit = make_unit(admin, space, slug, texts[0])
    for text in texts[1:]:
        save_text(actor=admin, unit=unit, text=text, base_number=None)
    return unit.revisions.order_by("number")


def column(revisions, name):
    return list(revisions.values_list(name, flat=True))


def test_any_history_reads_back_by_every_way(admin, space):
    chance, lines = random.Random(18), WEB.splitlines(keepends=True)
    texts = [WEB, "", "\ufeff# \u00e9 \U0001f33f\r\n", "-:=:?\n", "KLUv/Q==", WEB]
    for _ in range(40):
        lines.insert(chance.randrange(len(lines)), f"# {chance.randbytes(chance.choice([2, 9, 60])).hex()}\n")
        texts.append("".join(lines))
    unit = make_unit(admin, space, text=WEB)
    for text in texts[1:]:
        change = Change(unit=unit, base=unit.head, text=text, encoding="utf-8", mutations=[], projection="[]")
        append_revisions(actor=admin, changes=[change], source=RevisionSource.EDIT)
    revisions = unit.revisions.order_by("number")
    assert column(revisions, "text") == [each.text for each in revisions] == texts
    assert revisions.defer("text").last().text == texts[-1]
    assert Unit.objects.select_related("head_revision").get().head.text == texts[-1]
    assert list(Unit.objects.values_list("head_revision__text", "upstream__head_revision__text")) == [(texts[-1], None)]
    keyframes = set(column(revisions.filter(keyframe=F("number")), "number"))
    assert keyframes == set(column(revisions, "keyframe")), "a frame rests on a frame"
    assert 1 < len({number for number in keyframes if number >= 6}) < 8


def test_a_one_line_change_stores_little(admin, space):
    revisions = write(admin, space, [WEB, WEB.replace(":1.4.1", ":2.0")])
    text, mutations = revisions.values_list(Stored("text"), Stored("mutations")).last()
    assert len(text) + len(mutations) < len(WEB) / 8


def test_a_large_text_is_packed_against_all_of_its_keyframe():
    old = random.Random(1).randbytes(6_000_000)
    new = b"first" + old[:3_000_000] + b"middle" + old[3_000_000:]
    frame = frames.pack(new, old)
    assert len(frame) < len(new) / 200
    assert frames.unpack(frame, old) == new


def test_json_that_was_packed_once_stays_readable():
    frame = "KLUv/SRCbQAAGGF9XQIAzmSURXEBAXbuDGI="
    assert frames.unpack_json(frame) == b'[{"Resource":{"ResourceName":"a","ResourceCategory":"AppConfig"}}]'


@pytest.mark.parametrize("name", ["text", "mutations"])
def test_sql_cannot_look_into_a_packed_column(name):
    for query in (
        lambda rows: rows.filter(Q((f"{name}__contains", "a"))),
        lambda rows: rows.filter(Q((name, "a"))),
        lambda rows: rows.values_list(Length(name)),
        lambda rows: rows.values_list(Cast(name, TextField())),
        lambda rows: rows.only("pk").order_by(name),
    ):
        with pytest.raises((DatabaseError, TypeError), match="packed"), transaction.atomic():
            list(query(Revision.objects.all()))


@pytest.mark.parametrize("holders", [{1}, {2}, {1, 2, 3}, {1, 3}])
@pytest.mark.parametrize("plain", [False, True])
def test_redaction_reaches_keyframes_and_frames_and_keeps_the_rest(admin, space, holders, plain):
    texts = [f"{WEB}# {number} {VALUE if number in holders else 'fine'}\n" for number in (1, 2, 3, 4)]
    revisions = write(admin, space, texts)
    assert column(revisions, "keyframe") == [1, 1, 1, 1]
    if plain:
        store_plain(revisions)
    [found] = redact(actor=admin, organization=space.organization, value=VALUE).units
    assert found.revisions == sorted(holders)
    assert column(revisions, "text") == [text.replace(VALUE, REDACTED) for text in texts]
    assert tables_with(VALUE) == set()


def test_redaction_finds_a_value_that_only_packed_mutations_hold(admin, space):
    revisions = write(admin, space, [WEB])
    revisions.update(mutations=[{"Value": f"{WEB}{VALUE}"}])
    assert VALUE not in revisions.values_list(Stored("mutations"), flat=True).get()
    assert redact(actor=admin, organization=space.organization, value=VALUE).counts == {"Revision": 1}
    assert revisions.get().mutations == [{"Value": f"{WEB}{REDACTED}"}]


def test_history_is_packed_in_steps_that_may_fail_or_meet_writes(admin, space, monkeypatch):
    for slug in ("a", "b"):
        write(admin, space, [WEB.replace("info", f"{slug}{number}") for number in range(4)], slug)
    revisions = Revision.objects.order_by("unit__slug", "number")
    before = list(revisions.values_list("text", "mutations"))
    store_plain(revisions)
    monkeypatch.setattr(packing, "STEP_ROWS", 3)
    assert packing.pack_history()
    with monkeypatch.context() as patch:
        update_rows = packing.update_rows
        patch.setattr(packing, "update_rows", lambda *arguments: (update_rows(*arguments), 1 / 0))
        with pytest.raises(ZeroDivisionError):
            packing.pack_history()
    assert column(revisions, "keyframe") == [1, 1, 1, *[None] * 5]
    assert list(revisions.values_list("text", "mutations")) == before

    save_text(actor=admin, unit=Unit.objects.get(slug="b"), text=WEB, base_number=None)
    assert [packing.pack_history() for _ in range(3)] == [True, True, False]
    assert column(revisions, "keyframe") == [*[1] * 8, 5]
    assert list(revisions.values_list("text", "mutations"))[:-1] == before
    assert all(stored.startswith("~") for stored in column(revisions, Stored("mutations")))


def test_packing_neither_hides_damage_nor_stops_at_it(admin, space):
    texts = [WEB, WEB + "# two\n"]
    revisions = write(admin, space, texts)
    store_plain(revisions)
    damage(revisions.filter(number=1))
    assert [packing.pack_history() for _ in range(2)] == [True, False]
    first, second = revisions
    assert (first.is_sound(), second.text) == (False, texts[1])


@pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL's files are its own")
@pytest.mark.django_db(transaction=True)
def test_redaction_leaves_nothing_in_the_files_of_a_running_sqlite(admin, space):
    value = "onlyinthefile0042"
    make_unit(admin, space, "web", WEB.replace("info", value))
    files = [Path(f"{connection.settings_dict['NAME']}{suffix}") for suffix in ("", "-wal")]
    assert any(value.encode() in each.read_bytes() for each in files)
    redact(actor=admin, organization=space.organization, value=value)
    assert not any(value.encode() in each.read_bytes() for each in files)


@pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL's files are its own")
def test_sqlite_erases_what_any_write_frees_however_it_was_built(monkeypatch, tmp_path):
    file = tmp_path / "other.sqlite3"
    with closing(sqlite3.connect(file, isolation_level=None)) as built:
        built.execute("PRAGMA secure_delete = OFF")
        monkeypatch.setattr(connection.Database, "connect", lambda **_: built)
        opened = connection.get_new_connection({})
        opened.execute("CREATE TABLE texts AS SELECT ? AS text", ["onlyinthefile0042" * 1000])
        opened.execute("DROP TABLE texts")
    assert b"onlyinthefile0042" not in file.read_bytes()
