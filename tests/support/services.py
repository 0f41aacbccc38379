"""A PostgreSQL, a Redis and a small disk of the test's own, which it may stop, start and fill."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import redis

from tests.support.processes import eventually
from tests.support.programs import free_ports, require


def _program(name):
    packaged = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    found = shutil.which(name) or (packaged and packaged[-1])
    require(found, f"{name} is not installed")
    return found


class Postgres:
    """As durable as in production: fsync is on."""

    user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.

    def __enter__(self):
        _program("initdb")
        [self.port] = free_ports(1)
        self.url = f"postgresql://hedgerow@127.0.0.1:{self.port}/postgres"
        self.folder = self.give(Path(tempfile.mkdtemp(prefix="hedgerow-postgres-")))
        self._run("initdb", "-U", "hedgerow", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        self.start()
        return self

    def __exit__(self, *_):
        with contextlib.suppress(subprocess.CalledProcessError):
            self.stop("immediate")
        shutil.rmtree(self.folder)

    def give(self, folder):
        if self.user:
            shutil.chown(folder, self.user)
        return folder

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k {self.folder} -c fsync=on"
        self._run("pg_ctl", "-w", "-l", self.folder / "log", "-o", options, "start")

    def stop(self, mode):
        self._run("pg_ctl", "-w", "-m", mode, "stop")

    def _run(self, name, *arguments):
        command = [_program(name), "-D", self.folder / "db", *arguments]
        subprocess.run(command, user=self.user, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)


class Redis:
    """It saves nothing, so a restart loses every message."""

    def __enter__(self):
        [self.port] = free_ports(1)
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        command = [_program("redis-server"), "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self._process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        eventually(self._answers)

    def kill(self):
        self._process.kill()
        self._process.wait()

    def send(self, *command):
        with redis.Redis.from_url(self.url) as store:
            return store.execute_command(*command)

    def _answers(self):
        with contextlib.suppress(redis.ConnectionError):
            return self.send("PING")
        return False


@contextlib.contextmanager
def small_disk():
    with tempfile.TemporaryDirectory(prefix="hedgerow-disk-") as folder:
        command = ["mount", "-t", "tmpfs", "-o", "size=48m", "tmpfs", folder]
        mounted = subprocess.run(command, capture_output=True, text=True, check=False)
        require(mounted.returncode == 0, f"cannot mount a tmpfs: {mounted.stderr.strip()}")
        try:
            yield Path(folder)
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)


@contextlib.contextmanager
def filled(disk):
    filler = disk / "filler"
    with filler.open("wb", buffering=0) as file, contextlib.suppress(OSError):
        while True:
            file.write(bytes(2**16))
    try:
        assert shutil.disk_usage(disk).free == 0
        yield
    finally:
        filler.unlink()
