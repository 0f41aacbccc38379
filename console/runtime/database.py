"""Bringing the database up to date, and setting up a worker's connections to it."""

import fcntl
from typing import Any

from django.conf import settings
from django.core.management import CommandError, call_command
from django.db import OperationalError, connection
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations.executor import MigrationExecutor


def missing_migrations() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def migrate() -> None:
    """Apply whatever migrations are missing. Commands that start together on one machine take turns."""
    with (settings.DATA_DIR / "migrate.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            missing = missing_migrations()
        except OperationalError as error:
            raise CommandError(f"Cannot open the database: {error}") from error
        if missing:
            call_command("migrate", interactive=False, verbosity=0)


def limit_idle_transactions(connection: BaseDatabaseWrapper, **_: Any) -> None:
    """Have PostgreSQL drop a worker that falls silent in a transaction. Its locks would outlast its lease by hours."""
    if connection.vendor == "postgresql":
        milliseconds = min(round(settings.HEDGEROW_LEASE_SECONDS * 1000), 2**31 - 1)
        with connection.cursor() as cursor:
            cursor.execute(f"SET idle_in_transaction_session_timeout = {milliseconds}")
