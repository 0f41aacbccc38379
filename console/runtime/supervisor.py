"""Runs commands as child processes, restarts those that die, and takes them all down together.

Each child holds one end of a socket, its lifeline. It writes a byte there when it is ready, and it stops when the
other end closes, which happens however the supervisor ends.
"""

import argparse
import contextlib
import logging
import os
import select
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Sequence

logger = logging.getLogger(__name__)

GRACE_SECONDS = 10
RESTART_SECONDS = 2  # The least time between two starts, so that a child that cannot start does not spin.


class StartError(Exception):
    """A child ended before it was ready."""


def stop_event() -> threading.Event:
    """Return an event that SIGINT and SIGTERM set."""
    event = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        # Setting it in the handler itself could deadlock with the wait() that the signal interrupted.
        signal.signal(number, lambda *_: threading.Thread(target=event.set).start())
    return event


class Lifeline:
    """The child's end. Without a descriptor, as when the command is run by hand, it does nothing."""

    def __init__(self, descriptor: int | None) -> None:
        self._descriptor = descriptor
        if descriptor is not None:
            os.set_inheritable(descriptor, False)
            threading.Thread(target=self._watch, args=[descriptor], daemon=True).start()

    @staticmethod
    def add_argument(parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--lifeline", type=int, help=argparse.SUPPRESS)

    def report_ready(self) -> None:
        if self._descriptor is not None:
            with contextlib.suppress(OSError):
                os.write(self._descriptor, b".")

    @staticmethod
    def _watch(descriptor: int) -> None:
        with contextlib.suppress(OSError):
            os.read(descriptor, 1)
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(GRACE_SECONDS)
        os._exit(1)


class Child:
    """One of our own commands, running as a process."""

    def __init__(self, *arguments: str, shares: Sequence[int] = ()) -> None:
        self.name = arguments[0]
        self._arguments = arguments
        self._shares = shares
        self._start()

    def _start(self) -> None:
        self.lifeline, theirs = socket.socketpair()
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, sys.argv[0], *self._arguments, "--lifeline", str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno(), *self._shares],
            )
        self._started = time.monotonic()

    def restart_if_dead(self) -> None:
        if self.process.poll() is not None and time.monotonic() - self._started >= RESTART_SECONDS:
            logger.warning("The %s process ended with status %d; starting another.", self.name, self.process.returncode)
            self.lifeline.close()
            self._start()


class Supervisor:
    """Leaving the `with` block stops every child."""

    def __init__(self) -> None:
        self._children: list[Child] = []
        self._stopping = stop_event()

    def __enter__(self) -> "Supervisor":
        return self

    def start(self, *arguments: str, shares: Sequence[int] = ()) -> None:
        self._children.append(Child(*arguments, shares=shares))

    def wait_until_ready(self) -> bool:
        """Wait for every child started so far. Return False if asked to stop meanwhile."""
        for child in self._children:
            while not select.select([child.lifeline], [], [], 0.1)[0]:
                if self._stopping.is_set():
                    return False
            if not child.lifeline.recv(1, socket.MSG_PEEK) and not self._stopping.wait(0.1):
                raise StartError(f"The {child.name} process could not start; its error is above.")
        return not self._stopping.is_set()

    def watch(self) -> None:
        """Keep the children running until asked to stop."""
        while not self._stopping.wait(0.2):
            for child in self._children:
                child.restart_if_dead()

    def __exit__(self, *_: object) -> None:
        for child in self._children:
            child.process.terminate()
        deadline = time.monotonic() + GRACE_SECONDS
        for child in self._children:
            try:
                child.process.wait(max(0, deadline - time.monotonic()))
            except subprocess.TimeoutExpired:
                child.process.kill()
                child.process.wait()
            child.lifeline.close()
