"""Runs commands as child processes, restarts those that die, and takes them all down together.

Children are forked, so the code is loaded once and its memory is shared. The supervisor must therefore hold no
connection and run no thread: whatever needs the database is a child too.

Each child holds one end of a socket, its lifeline. It writes a byte there when it is ready, and it stops when the
other end closes, which happens however the supervisor ends.
"""

import argparse
import contextlib
import gc
import logging
import multiprocessing
import os
import select
import signal
import socket
import sys
import threading
import time
from collections.abc import Sequence

from django.core.management import load_command_class

from console.runtime.command_line import command_line, show_as

logger = logging.getLogger(__name__)

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
GRACE_SECONDS = 10
RESTART_SECONDS = 2  # The least time between two starts, so that a child that cannot start does not spin.


class StartError(Exception):
    """A child ended before it was ready."""


def stop_event() -> threading.Event:
    """Return an event that SIGINT and SIGTERM set."""
    event = threading.Event()
    for number in STOP_SIGNALS:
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

    def __init__(self, arguments: Sequence[str], shares: Sequence[socket.socket], sockets: set[socket.socket]) -> None:
        """`sockets` are all that the supervisor holds. The child keeps only those in `shares`."""
        self.name = arguments[0]
        self._arguments = arguments
        self._shares = shares
        self._sockets = sockets
        self._start()

    def _start(self) -> None:
        self.lifeline, theirs = socket.socketpair()
        self._sockets.add(self.lifeline)
        self.process = multiprocessing.get_context("fork").Process(target=self._run, args=[theirs])
        gc.freeze()  # A collection writes to each object that it visits, which would copy the shared pages.
        signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)  # Until the child has dropped the supervisor's handlers.
        try:
            self.process.start()
        finally:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
            theirs.close()
        self._started = time.monotonic()

    def _run(self, lifeline: socket.socket) -> None:
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
        for other in self._sockets.difference(self._shares):
            other.close()  # A lifeline breaks only when its last copy is closed.
        with open(os.devnull) as nothing:  # noqa: PTH123
            os.dup2(nothing.fileno(), 0)
        arguments = [*self._arguments, "--lifeline", str(lifeline.fileno())]
        if not show_as(arguments):  # As on macOS, whose libraries do not survive a fork either.
            for kept in (lifeline, *self._shares):
                kept.set_inheritable(True)
            os.execv(sys.executable, command_line(arguments))
        load_command_class("console", self.name).run_from_argv([sys.argv[0], *arguments])

    def restart_if_dead(self) -> None:
        if not self.process.is_alive() and time.monotonic() - self._started >= RESTART_SECONDS:
            logger.warning("The %s process ended with status %d; starting another.", self.name, self.process.exitcode)
            self.release()
            self._start()

    def release(self) -> None:
        """Free what is left of a process that has ended."""
        self._sockets.remove(self.lifeline)
        self.lifeline.close()
        self.process.close()


class Supervisor:
    """Leaving the `with` block stops every child."""

    def __init__(self, *sockets: socket.socket) -> None:
        self._children: list[Child] = []
        self._sockets = set(sockets)
        self._stopping = stop_event()

    def __enter__(self) -> "Supervisor":
        return self

    def start(self, *arguments: str, shares: Sequence[socket.socket] = ()) -> None:
        self._children.append(Child(arguments, shares, self._sockets))

    def finish(self, *arguments: str) -> bool:
        """Run a command to its end. Return False if asked to stop meanwhile."""
        self.start(*arguments)
        child = self._children[-1]
        while child.process.is_alive():
            if self._stopping.wait(0.01):
                return False
        if child.process.exitcode and not self._stopping.wait(0.1):
            raise StartError(f"The {child.name} process ended with status {child.process.exitcode}.")
        self._children.pop().release()
        return not self._stopping.is_set()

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
        while any(child.process.is_alive() for child in self._children) and time.monotonic() < deadline:
            time.sleep(0.01)
        for child in self._children:
            child.process.kill()
            child.process.join()
            child.release()
