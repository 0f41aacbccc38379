"""Which failures are answered as outages, and which stay bugs."""

import errno
import sqlite3

import psycopg.errors
import pytest
from django.db import OperationalError

from console.runtime.outages import DISK_FULL, NO_DATABASE, describe_outage


def from_sqlite(*statements):
    connection = sqlite3.connect(":memory:")
    with pytest.raises(sqlite3.OperationalError) as caught:
        connection.executescript(";".join(statements))
    connection.close()
    return caught.value


@pytest.mark.parametrize(
    ("cause", "expected"),
    [
        (from_sqlite("PRAGMA max_page_count = 1", "CREATE TABLE t (x)"), DISK_FULL),
        (from_sqlite("SELECT * FROM missing"), None),
        (psycopg.errors.DiskFull(), DISK_FULL),
        (psycopg.errors.AdminShutdown(), NO_DATABASE),
        (psycopg.OperationalError("connection refused"), NO_DATABASE),
        (psycopg.errors.StatementTooComplex(), None),
    ],
)
def test_database_errors(cause, expected):
    error = OperationalError()
    error.__cause__ = cause
    assert describe_outage(error) == expected


@pytest.mark.parametrize(
    ("error", "expected"),
    [(OSError(errno.ENOSPC, ""), DISK_FULL), (OSError(errno.ENOENT, ""), None), (KeyError(), None)],
)
def test_other_errors(error, expected):
    assert describe_outage(error) == expected
