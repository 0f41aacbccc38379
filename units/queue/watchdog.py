"""Ending a worker whose function hangs, which would otherwise renew its lease for ever."""

import faulthandler
from collections.abc import Iterator
from contextlib import contextmanager

STANDARD_ERROR = 2


@contextmanager
def exiting_after(seconds: float) -> Iterator[None]:
    """If the block takes longer, print where it is stuck and end the process. That is then a crash like any other.

    The timer is a C thread, so it also fires while an extension or a regular expression holds the interpreter's lock.
    """
    faulthandler.dump_traceback_later(seconds, exit=True, file=STANDARD_ERROR)
    try:
        yield
    finally:
        faulthandler.cancel_dump_traceback_later()
