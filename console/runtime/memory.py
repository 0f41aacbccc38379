"""Returning memory to the system after large work. Left alone, the C library keeps what was freed for the next time."""

import ctypes
import gc
import mmap
import threading
from pathlib import Path

NOTICED_BYTES = 24 * 2**20
SETTLING_SECONDS = 0.2

_trim = getattr(ctypes.CDLL(None), "malloc_trim", None)  # Only glibc has it.


class MemoryReturner:
    """Costs a look at the process's size, unless that has changed much since memory was last returned."""

    def __init__(self) -> None:
        self._settled = _resident_bytes()
        self._waiting = threading.Lock()

    def after_work(self) -> None:
        if self._is_due():
            self._give_back()

    def after_request(self) -> None:
        """Wait a moment, since the caller still holds the request and its reply."""
        if self._is_due() and self._waiting.acquire(blocking=False):
            timer = threading.Timer(SETTLING_SECONDS, self._end_wait)
            timer.daemon = True
            timer.start()

    def _end_wait(self) -> None:
        self._waiting.release()
        self._give_back()

    def _is_due(self) -> bool:
        # Shrinking counts too: the last time may have been in the middle of another thread's large work.
        return abs(_resident_bytes() - self._settled) > NOTICED_BYTES

    def _give_back(self) -> None:
        gc.collect()
        if _trim:
            _trim(0)
        self._settled = _resident_bytes()


def _resident_bytes() -> int:
    try:
        return int(Path("/proc/self/statm").read_bytes().split()[1]) * mmap.PAGESIZE
    except OSError:
        return 0
