"""Django's PostgreSQL backend, with no state that outlasts a transaction.

A pooler in transaction mode, such as PgBouncer, may hand each transaction to another server connection. Only where the
server answers by itself does a connection keep something: the plans of small prepared queries.
"""

import pickle
import tempfile
from typing import Any, Self

import psycopg
from django.conf import settings
from django.db import transaction
from django.db.backends.postgresql import base

from console.runtime.postgresql import IDLE_MILLISECONDS

SPOOL_IN_MEMORY = 4 * 2**20


class PlanKeepingCursor(psycopg.Cursor[Any]):
    """Has the server prepare each statement, and reuses it."""

    def execute(self, query: Any, params: Any = None, **options: Any) -> Self:
        # Left on, psycopg would remember the text of all other statements too, with the config text in them.
        self.connection.prepare_threshold = 0
        try:
            return super().execute(query, params, **options)
        finally:
            self._query = self._convert_query(query, params)  # Django's log of queries reads this.
            self.connection.prepare_threshold = None


class DatabaseWrapper(base.DatabaseWrapper):
    _is_direct = False

    def init_connection_state(self) -> None:
        super().init_connection_state()
        # A pooler greets its client with a process ID of its own making, since it has no one process to name.
        sql = "SELECT set_config('plan_cache_mode', 'force_generic_plan', false) WHERE pg_backend_pid() = %s"
        with self.wrap_database_errors:
            self._is_direct = bool(self.connection.execute(sql, [self.connection.info.backend_pid]).fetchall())

    def plan_keeping_cursor(self) -> Any:
        """For `units.models.prepared`. Planning a small query takes several times as long as running it."""
        cursor: Any = self.cursor()
        if self._is_direct:
            cursor.cursor.close()
            cursor.cursor = PlanKeepingCursor(self.connection)
        return cursor

    def binding_cursor(self) -> Any:
        """Sends values apart from the SQL, so that large texts need be neither quoted nor parsed."""
        cursor: Any = self.cursor()
        cursor.cursor.close()
        cursor.cursor = base.ServerBindingCursor(self.connection)  # type: ignore[call-arg]
        return cursor

    def chunked_cursor(self) -> Any:
        """For `QuerySet.iterator`. Outside a transaction, Django would leave a cursor open on the server connection."""
        return super().chunked_cursor() if self.in_atomic_block else SpooledCursor(self)

    def _set_autocommit(self, autocommit: bool) -> None:
        """Django turns autocommit off to begin each transaction."""
        super()._set_autocommit(autocommit)  # type: ignore[misc]
        if not autocommit and (milliseconds := self.settings_dict.get(IDLE_MILLISECONDS)):
            with self.wrap_database_errors:
                self.connection.execute(f"SET LOCAL idle_in_transaction_session_timeout = {milliseconds:d}")


class SpooledCursor:
    """Reads all rows in one transaction, a chunk at a time, into a nameless file, and hands them out from there.

    So memory stays bounded, and no server connection is held while the caller works on the rows.
    """

    def __init__(self, database: DatabaseWrapper) -> None:
        self._database = database
        self._spool = tempfile.SpooledTemporaryFile(SPOOL_IN_MEMORY, dir=str(settings.DATA_DIR))  # noqa: SIM115
        self._waiting: tuple[str, Any] | None = None

    def execute(self, sql: str, params: Any) -> None:
        self._waiting = sql, params  # Only `fetchmany` is told how many rows fit in memory.

    def fetchmany(self, size: int) -> Any:
        if self._waiting:
            query, self._waiting = self._waiting, None
            with transaction.atomic(self._database.alias), self._database.chunked_cursor() as cursor:
                cursor.execute(*query)
                while rows := cursor.fetchmany(size):
                    pickle.dump(rows, self._spool)
            pickle.dump([], self._spool)
            self._spool.seek(0)
        return pickle.load(self._spool)  # noqa: S301 - written just above

    def close(self) -> None:
        self._spool.close()
