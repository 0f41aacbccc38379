"""Waiting for SQLite's one writer."""

import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest
from django.db import OperationalError
from django.db.utils import ConnectionHandler

from console import environment
from console.runtime.sqlite import base

INSERT = "INSERT INTO notes VALUES (%s)"


@pytest.fixture
def locked(tmp_path, monkeypatch, django_db_blocker):
    """A connection, and a rival that holds the lock until the connection has paused `release_after` times."""
    monkeypatch.delenv("HEDGEROW_DATABASE_URL", raising=False)
    database = ConnectionHandler({"default": environment.database(tmp_path)})["default"]
    with django_db_blocker.unblock(), closing(database), database.cursor() as cursor:
        cursor.execute("CREATE TABLE notes (number)")
        with closing(sqlite3.connect(database.settings_dict["NAME"], isolation_level=None)) as rival:
            rival.execute("BEGIN IMMEDIATE")
            scene = SimpleNamespace(cursor=cursor, pauses=0, release_after=3)

            def pause(_seconds):
                scene.pauses += 1
                if scene.pauses == scene.release_after:
                    rival.execute("COMMIT")

            # Each pause counts as ten seconds.
            monkeypatch.setattr(base, "time", SimpleNamespace(sleep=pause, monotonic=lambda: 10 * scene.pauses))
            yield scene


@pytest.mark.parametrize(
    ("write", "stored"),
    [
        (lambda cursor: cursor.execute(INSERT, [1]), [(1,)]),
        (lambda cursor: cursor.executemany(INSERT, [[1], [2]]), [(1,), (2,)]),
        (lambda cursor: cursor.execute("BEGIN IMMEDIATE"), []),
    ],
    ids=["one", "many", "begin"],
)
def test_a_writer_keeps_trying_and_writes_once(locked, write, stored):
    write(locked.cursor)
    assert (locked.pauses, locked.cursor.execute("SELECT * FROM notes").fetchall()) == (3, stored)


def test_it_gives_up_after_a_minute(locked):
    locked.release_after = 99
    with pytest.raises(OperationalError, match="locked"):
        locked.cursor.execute(INSERT, [1])
    assert locked.pauses == 6


def test_it_waits_for_no_other_fault_nor_when_told_not_to(locked):
    with pytest.raises(OperationalError, match="no such table"):
        locked.cursor.execute("DELETE FROM others")
    locked.cursor.execute("PRAGMA busy_timeout = 0")
    with pytest.raises(OperationalError, match="locked"):
        locked.cursor.execute(INSERT, [1])
    assert locked.pauses == 0


def test_only_a_waiting_thread_holds_the_head_of_the_line(locked, monkeypatch):
    held, pause = [], base.time.sleep
    monkeypatch.setattr(base.time, "sleep", lambda seconds: (held.append(base._first_in_line.locked()), pause(seconds)))
    locked.cursor.execute("BEGIN IMMEDIATE")
    assert (held, base._first_in_line.locked()) == ([True] * 3, False)
