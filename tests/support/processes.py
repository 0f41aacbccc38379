"""Watching the processes of a server that a test started."""

import os
import time
from pathlib import Path

import pytest

needs_proc = pytest.mark.requires(Path("/proc/self").exists(), "lists processes through /proc")


def processes(session):
    """Return the command line of each living process in a session, by process ID."""
    found = {}
    for pid in filter(str.isdigit, os.listdir("/proc")):  # noqa: PTH208
        try:
            if os.getsid(int(pid)) == session and (command := Path("/proc", pid, "cmdline").read_text()):
                found[int(pid)] = command.split("\0")
        except OSError:
            continue
    return found


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)
