"""Telling a full disk or an absent database from a bug, so that the reply can say which it was."""

import errno
import sqlite3

from django.db import InterfaceError, OperationalError

RETRY_AFTER = {"Retry-After": "10"}

DISK_FULL = "The server's disk is full, so nothing can be saved. Try again once it has room."
NO_DATABASE = "The database is not available. Try again shortly, and check first whether your change was saved."

_SQLITE = {
    sqlite3.SQLITE_FULL: DISK_FULL,
    sqlite3.SQLITE_BUSY: NO_DATABASE,
    sqlite3.SQLITE_CANTOPEN: NO_DATABASE,
    sqlite3.SQLITE_IOERR: NO_DATABASE,
}
_POSTGRES_DISK_FULL = "53100"
_POSTGRES_OUTAGES = ("08", "53", "57P", "58")  # connection, resources, shutdown, I/O


def describe_outage(error: BaseException | None) -> str | None:
    """What to tell the caller, or None if the error is no outage."""
    if isinstance(error, OSError):
        return DISK_FULL if error.errno in (errno.ENOSPC, errno.EDQUOT) else None
    if not isinstance(error, OperationalError | InterfaceError):
        return None
    cause = error.__cause__
    if isinstance(cause, sqlite3.Error):
        return _SQLITE.get(getattr(cause, "sqlite_errorcode", 0) & 0xFF)  # The higher bits only refine the code.
    state = getattr(cause, "sqlstate", None)  # A connection that failed has none.
    if state == _POSTGRES_DISK_FULL:
        return DISK_FULL
    return NO_DATABASE if state is None or state.startswith(_POSTGRES_OUTAGES) else None
