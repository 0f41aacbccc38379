"""The real `serve` command, on a scratch data folder, and scratch PostgreSQL and Redis databases if those are set."""

import contextlib
import functools
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path
from urllib.parse import urlsplit

import psycopg
import redis

from tests.support.client import Client

CHECKOUT = Path(__file__).resolve().parents[2]
MANAGE = (sys.executable, str(CHECKOUT / "manage.py"))
DATABASE_FILE = "hedgerow.sqlite3"


@contextlib.contextmanager
def scratch_database(url):
    name = f"hedgerow_{uuid.uuid4().hex}"
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
        try:
            yield urlsplit(url)._replace(path=f"/{name}").geturl()
        finally:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


@contextlib.contextmanager
def scratch_broker(url):
    """Claim an empty Redis database, other than the one in the URL."""
    for number in range(15, 0, -1):
        candidate = urlsplit(url)._replace(path=f"/{number}").geturl()
        with redis.Redis.from_url(candidate) as store:
            if candidate != url and not store.dbsize() and store.set("claimed-by-a-test", 1, nx=True):
                try:
                    yield candidate
                finally:
                    store.flushdb()
                return
    raise AssertionError("Redis has no empty database")


@functools.cache
def _migrated_database():
    with tempfile.TemporaryDirectory() as folder:
        env = {**os.environ, "HEDGEROW_DATA_DIR": folder, "HEDGEROW_DATABASE_URL": ""}
        subprocess.run([*MANAGE, "migrate", "--skip-checks"], env=env, check=True, capture_output=True)
        return Path(folder, DATABASE_FILE).read_bytes()


class LiveServer:
    """`with LiveServer(folder) as server: server.start()`. Keywords are environment variables."""

    def __init__(self, folder, *, program=MANAGE, **variables):
        self.folder = Path(folder)
        self.program = program
        self.env = {**os.environ, "HEDGEROW_DATA_DIR": str(self.folder / "data"), **variables}
        self.process = None
        self.url = None
        self._log = self.folder / "serve.log"
        self._cleanup = contextlib.ExitStack()

    def __enter__(self):
        for name, scratch in [("HEDGEROW_DATABASE_URL", scratch_database), ("HEDGEROW_BROKER_URL", scratch_broker)]:
            if self.env.get(name):
                self.env[name] = self._cleanup.enter_context(scratch(self.env[name]))
        return self

    def __exit__(self, *_):
        with self._cleanup:
            if self.process:  # An orderly stop takes seconds, and the data is scratch.
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(self.process.pid, signal.SIGKILL)
                self.process.wait()

    @property
    def output(self):
        """Everything that the latest start has printed."""
        return self._log.read_text()

    def start(self, *arguments):
        self._spare_the_migration()
        command = [*self.program, "serve", "--port", "0", "--workers", "1", *arguments]
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                command, cwd=self.folder, env=self.env, stdout=log, stderr=log, start_new_session=True
            )
        deadline = time.monotonic() + 120
        while not (ready := re.search(r"ready at (\S+) ", self.output)):
            assert self.process.poll() is None, f"serve ended:\n{self.output}"
            assert time.monotonic() < deadline, f"serve is not ready:\n{self.output}"
            time.sleep(0.05)
        self.url = ready[1]
        return self

    def _spare_the_migration(self):
        """The tests of the installed command, and those on PostgreSQL, still have `serve` migrate from nothing."""
        database = Path(self.env["HEDGEROW_DATA_DIR"], DATABASE_FILE)
        if self.program == MANAGE and not self.env.get("HEDGEROW_DATABASE_URL") and not database.exists():
            database.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            database.write_bytes(_migrated_database())

    def stop(self):
        process, self.process = self.process, None
        process.terminate()
        try:
            process.wait(30)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)

    def manage(self, *arguments, stdin=""):
        """Run another command on the same data."""
        command = [*self.program, *arguments]
        return subprocess.run(
            command,
            cwd=self.folder,
            env=self.env,
            input=stdin,
            start_new_session=True,  # With no terminal, a password prompt reads `stdin`.
            capture_output=True,
            text=True,
            check=False,
            timeout=120,
        )

    def add_user(self, name, *, org="acme", role="admin", password=None) -> Client:
        """Add a member, who can sign in to the pages if given a password. Return a client with their token."""
        options = ["--password-stdin"] if password else []
        done = self.manage("add_user", name, "--org", org, "--role", role, *options, stdin=password or "")
        assert done.returncode == 0, done.stderr
        return Client(self.url, done.stdout.splitlines()[-1], org)
