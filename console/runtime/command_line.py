"""What `ps` shows of a forked process, which would otherwise be its parent's command line.

Linux reads it from the memory in which the process got its arguments, so a new one must fit there. The libraries for
this overwrite the environment to gain room, and join the arguments into one. Imports nothing of Django's.
"""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

_ROOM = [""] * 64  # Each takes one byte, and `ps` shows none of them.


def command_line(arguments: Sequence[str]) -> list[str]:
    """How this program would be started with other arguments."""
    options = sys.orig_argv[1 : len(sys.orig_argv) - len(sys.argv) + 1]
    return [sys.executable, *options, *arguments]


def make_room() -> None:
    """Start this program again with a longer command line, unless that is what has just happened."""
    if sys.argv[-len(_ROOM) :] == _ROOM:
        del sys.argv[-len(_ROOM) :], sys.orig_argv[-len(_ROOM) :]
    elif sys.platform == "linux":
        os.execv(sys.executable, command_line([*sys.argv[1:], *_ROOM]))


def show_as(arguments: Sequence[str]) -> bool:
    """Return False where the system does not allow it."""
    line = b"".join(os.fsencode(word) + b"\0" for word in command_line(arguments))
    try:
        # Fields 48 and 49 in proc_pid_stat(5). The second field, a name in brackets, may hold spaces.
        start, end = map(int, Path("/proc/self/stat").read_bytes().rpartition(b") ")[2].split()[45:47])
        if len(line) > end - start:
            return False
        with Path("/proc/self/mem").open("r+b", buffering=0) as memory:
            os.pwrite(memory.fileno(), line.ljust(end - start, b"\0"), start)
    except (OSError, ValueError):
        return False
    return True
