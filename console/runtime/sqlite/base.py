"""Django's SQLite backend, in which waiting writers get their turn.

SQLite's own wait tries ever more rarely, in the end ten times a second. So whoever has waited longest is least likely
to hit the gap between two workers' transactions. Here that wait is short, and begins again until the timeout.
The threads of a process queue up, so that only the first of them keeps trying.
"""

import sqlite3
import threading
import time
from functools import lru_cache
from typing import Any
from uuid import UUID

from django.db.backends.sqlite3 import base, operations

ROUND_MILLISECONDS = 3  # SQLite tries again after 1 and 2

_first_in_line = threading.Lock()  # held only while waiting to begin, never during a transaction


@lru_cache(4096)  # A batch reads each of its IDs many times, and a UUID is slow to make.
def _read_uuid(value: bytes | str) -> UUID:
    """An `IdField` holds bytes. Backups and migrations also read the digits that earlier releases stored."""
    return UUID(bytes=value) if isinstance(value, bytes) else UUID(value)


class _Operations(operations.DatabaseOperations):
    def convert_uuidfield_value(self, value: bytes | str | None, *_: object) -> UUID | None:
        return None if value is None else _read_uuid(value)


class DatabaseWrapper(base.DatabaseWrapper):
    ops_class = _Operations

    def get_new_connection(self, conn_params: Any) -> Any:
        connection = super().get_new_connection(conn_params)
        connection.execute(f"PRAGMA busy_timeout = {ROUND_MILLISECONDS}")
        # Not every build has it on. Without it, any write leaves old texts in the file, where no redaction finds them.
        connection.execute("PRAGMA secure_delete = ON")
        return connection

    def create_cursor(self, name: str | None = None) -> Any:
        cursor = self.connection.cursor(factory=_PatientCursor)
        cursor.timeout = self.settings_dict["OPTIONS"]["timeout"]
        return cursor


class _PatientCursor(base.SQLiteCursorWrapper):
    timeout: float

    def execute(self, query: str, params: Any = None) -> Any:
        deadline = time.monotonic() + self.timeout
        if query.startswith("BEGIN") and self._is_patient() and _first_in_line.acquire(timeout=self.timeout):
            try:
                return self._execute_by(deadline, query, params)
            finally:
                _first_in_line.release()
        return self._execute_by(deadline, query, params)

    def _execute_by(self, deadline: float, query: str, params: Any) -> Any:
        while True:
            try:
                return super().execute(query, params)
            except sqlite3.OperationalError as error:
                if not self._may_wait(error) or time.monotonic() >= deadline:
                    raise
            time.sleep(0.001)  # SQLite does not wait at all while this connection is reading rows.

    def executemany(self, query: str, param_list: Any) -> Any:
        if self.connection.in_transaction:  # which holds the lock already
            return super().executemany(query, param_list)
        for params in param_list:
            self.execute(query, params)
        return self

    def _may_wait(self, error: sqlite3.OperationalError) -> bool:
        """A statement that found the database busy has done nothing."""
        busy = getattr(error, "sqlite_errorcode", None) in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_BUSY_RECOVERY)
        return busy and self._is_patient()

    def _is_patient(self) -> bool:
        """A caller can turn waiting off with the pragma."""
        return bool(self.connection.execute("PRAGMA busy_timeout").fetchone() != (0,))
