"""Talk to long-lived sandbox processes, and replace one that dies."""

import atexit
import json
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from functions.deadline import check_deadline, time_allowed
from functions.errors import EngineError
from functions.limits import LIMITS, too_deep
from functions.values import from_json

_MOST_AT_ONCE = 4
# Isolated mode drops PYTHONPATH and the user's site folder, so the search path is handed over.
_START = f"import sys, json; sys.path[:] = json.loads(sys.argv[1]); from {__package__}.child import main; main()"


class _Pool:
    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        """A forked process must not share its parent's pipes."""
        self.idle: list[subprocess.Popen[bytes]] = []
        self.slots = threading.BoundedSemaphore(_MOST_AT_ONCE)
        self.next_in_line = threading.Lock()

    @contextmanager
    def slot(self) -> Iterator[None]:
        """Whoever frees a slot has to join the line again, so a caller with many evaluations starves nobody."""
        _wait_for(self.next_in_line)
        try:
            _wait_for(self.slots)
        finally:
            self.next_in_line.release()
        try:
            yield
        finally:
            self.slots.release()

    def take(self) -> subprocess.Popen[bytes]:
        with suppress(IndexError):
            while (process := self.idle.pop()).poll() is not None:
                _stop(process)
            return process
        search_path = [str(Path(path).resolve()) for path in (str(Path(__file__).parents[3]), *sys.path)]
        limits = (str(LIMITS.evaluation_bytes), str(4 * LIMITS.unit_bytes))
        return subprocess.Popen(
            [sys.executable, "-I", "-c", _START, json.dumps(search_path), *limits],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={},
            cwd="/",
        )

    def close(self) -> None:
        while self.idle:
            _stop(self.idle.pop())


_pool = _Pool()
os.register_at_fork(after_in_child=_pool.forget)
atexit.register(_pool.close)


def call(task: str, *, grace: float = 0, **arguments: Any) -> Any:
    """Run one of `child.TASKS`. The child times itself, so it also ends if this process is killed.

    A task that watches the time itself gets `grace` seconds more, in which to stop and say where it was.
    """
    with _pool.slot():
        request = json.dumps([task, arguments, time_allowed(LIMITS.evaluation_seconds + grace)]).encode() + b"\n"
        process = _pool.take()
        assert process.stdin is not None
        assert process.stdout is not None
        line = b""
        try:
            with suppress(BrokenPipeError):
                process.stdin.write(request)
                process.stdin.flush()
                line = process.stdout.readline()
        finally:
            if line.endswith(b"\n"):
                _pool.idle.append(process)
            else:
                _stop(process)
    if not line.endswith(b"\n"):
        check_deadline()
        if process.returncode == -signal.SIGALRM:
            raise EngineError(f"the evaluation took too many seconds; {LIMITS.describe('evaluation_seconds')}")
        if process.returncode == -signal.SIGSEGV:  # The stack overflowed. A lack of memory aborts instead.
            raise EngineError(f"the evaluation crashed, most likely because {too_deep()}")
        raise EngineError(f"the evaluation crashed or took too many bytes; {LIMITS.describe('evaluation_bytes')}")
    result, refusal = from_json(line)
    if refusal:
        raise EngineError(refusal)
    return result


def _wait_for(lock: "threading.Lock | threading.Semaphore") -> None:
    while not lock.acquire(timeout=time_allowed(threading.TIMEOUT_MAX)):
        continue  # `time_allowed` now raises.


def _stop(process: subprocess.Popen[bytes]) -> None:
    with suppress(subprocess.TimeoutExpired, BrokenPipeError):
        process.communicate(timeout=1)
    process.kill()
    process.wait()
