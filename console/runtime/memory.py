"""Returning memory to the system after large work. Left alone, the C library keeps what was freed for the next time."""

import ctypes
import gc
import mmap
import threading
from pathlib import Path

NOTICED_BYTES = 24 * 2**20
SETTLING_SECONDS = 0.2
KEPT_BYTES = 4 * 2**20
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from malloc.h

_libc = ctypes.CDLL(None)
_is_glibc = hasattr(_libc, "malloc_trim")


class MemoryReturner:
    """Costs a look at the process's size, unless that has changed much since memory was last returned."""

    def __init__(self) -> None:
        if _is_glibc:
            # Unless set, these grow with the largest block freed, until each thread's heap may keep 64 MB for good.
            _libc.mallopt(M_TRIM_THRESHOLD, KEPT_BYTES)
            _libc.mallopt(M_MMAP_THRESHOLD, KEPT_BYTES)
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
        if _is_glibc:
            _libc.malloc_trim(0)
        self._settled = _resident_bytes()


def _resident_bytes() -> int:
    try:
        return int(Path("/proc/self/statm").read_bytes().split()[1]) * mmap.PAGESIZE
    except OSError:
        return 0
