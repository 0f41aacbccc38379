"""A real `serve` with the fault plug-in, on either set-up, and the ways to break it."""

import contextlib
import os
import shutil
import signal
import sqlite3
import time
from pathlib import Path
from urllib.parse import urlsplit

import psycopg
import pytest

from tests.support.processes import eventually, processes
from tests.support.server import LiveServer
from tests.support.services import Postgres, Redis

EMBEDDED, SERVICES = "embedded", "postgres-redis"
QUICK = {"HEDGEROW_LEASE_SECONDS": "3", "HEDGEROW_SWEEP_SECONDS": "0.5"}
BATCH_UNITS = 20

# `make test-faults` gives all of a set-up's tests to one process, which starts that set-up once.
SETUPS = [pytest.param(each, marks=pytest.mark.xdist_group(each)) for each in (SERVICES, EMBEDDED)]
on_services = pytest.mark.parametrize("stack", SETUPS[:1], indirect=True)


class Stack:
    def __init__(self, server, postgres, redis):
        self.server, self.postgres, self.redis = server, postgres, redis
        self.data = Path(server.env["HEDGEROW_DATA_DIR"])
        self._traps = Path(server.env["FAULT_TRAPS"])
        server.start("--workers", "2")
        self.admin = server.add_user("admin")

    def rows(self, sql):
        """Reach the database directly, so that no check leans on the code under test."""
        if self.postgres:
            connection = psycopg.connect(self.server.env["HEDGEROW_DATABASE_URL"])
        else:
            connection = sqlite3.connect(self.data / "hedgerow.sqlite3", timeout=60)
        with contextlib.closing(connection):
            found = connection.execute(sql).fetchall()
            connection.commit()
            return found

    def set_trap(self, point):
        (self._traps / "draft").write_text(point)
        (self._traps / "draft").rename(self._traps / "set")

    def trapped(self):
        """Wait until a process is in the trap, and return its ID."""
        eventually((self._traps / "sprung").exists)
        return int((self._traps / "sprung").read_text())

    def trapped_within(self, point, seconds):
        """Set the trap, and return the ID of the process that it catches in that time, if any."""
        self.set_trap(point)
        deadline = time.monotonic() + seconds
        while (self._traps / "set").exists() and time.monotonic() < deadline:
            time.sleep(0.02)
        try:
            (self._traps / "set").unlink()
        except FileNotFoundError:
            return self.trapped()
        return None

    def open_trap(self):
        for name in ("set", "sprung"):
            (self._traps / name).unlink(missing_ok=True)

    def pids(self):
        return processes(self.server.process.pid).keys()

    def signal(self, pid, number):
        assert pid in self.pids()
        os.kill(pid, number)

    def freeze(self, pid):
        if self.postgres:
            self.signal(pid, signal.SIGSTOP)
            return
        with contextlib.closing(sqlite3.connect(self.data / "hedgerow.sqlite3", timeout=60)) as connection:
            connection.execute("BEGIN IMMEDIATE")  # so that it does not freeze while it renews its lease
            self.signal(pid, signal.SIGSTOP)

    def kill_trapped(self):
        self.signal(self.trapped(), signal.SIGKILL)
        self.open_trap()

    def kill_all_and_start(self, meanwhile=lambda: None):
        serve = self.server.process
        os.killpg(serve.pid, signal.SIGKILL)
        serve.wait()
        eventually(lambda: not self.pids())
        self.open_trap()
        meanwhile()
        self.server.start("--workers", "2", "--port", str(urlsplit(self.server.url).port))

    @contextlib.contextmanager
    def fleet_workers_frozen(self):
        workers = [pid for pid, command in processes(self.server.process.pid).items() if "fleet" in command]
        for pid in workers:
            self.freeze(pid)
        try:
            yield
        finally:
            for pid in workers:
                self.signal(pid, signal.SIGCONT)

    def flush(self):
        if self.redis:
            self.redis.send("FLUSHALL")
        else:
            shutil.rmtree(self.data / "broker")

    def messages(self, queue):
        return self.redis.send("LLEN", queue) if self.redis else len(list(self.data.glob(f"broker/{queue}/*.msg")))


@contextlib.contextmanager
def running(setup, folder, *, disk=None, **variables):
    """With `disk`, the database's tables are kept there."""
    variables |= _install_plugin(folder) | {"HEDGEROW_BATCH_UNITS": str(BATCH_UNITS)}
    with contextlib.ExitStack() as cleanup:
        postgres = redis = None
        if setup == SERVICES:
            postgres, redis = cleanup.enter_context(Postgres()), cleanup.enter_context(Redis())
        server = cleanup.enter_context(
            LiveServer(folder, HEDGEROW_DATABASE_URL="", HEDGEROW_BROKER_URL="", **variables)
        )
        if postgres:
            url = _database_on(disk, postgres) if disk else postgres.url
            server.env |= {"HEDGEROW_DATABASE_URL": url, "HEDGEROW_BROKER_URL": redis.url}
        elif disk:
            server.env["HEDGEROW_DATA_DIR"] = str(disk / "data")
        yield Stack(server, postgres, redis)


def _install_plugin(folder):
    site, traps = folder / "site", folder / "traps"
    metadata = site / "fault_plugin-1.dist-info"
    metadata.mkdir(parents=True)
    traps.mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: fault-plugin\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[hedgerow.functions]\nfaults = fault_plugin\n")
    shutil.copy(Path(__file__).with_name("plugin.py"), site / "fault_plugin.py")
    return {"PYTHONPATH": str(site), "FAULT_TRAPS": str(traps)}


def _database_on(disk, postgres):
    (disk / "tables").mkdir()
    with psycopg.connect(postgres.url, autocommit=True) as connection:
        connection.execute(f"CREATE TABLESPACE small LOCATION '{postgres.give(disk / 'tables')}'")
        connection.execute("CREATE DATABASE small TABLESPACE small")
    return urlsplit(postgres.url)._replace(path="/small").geturl()
