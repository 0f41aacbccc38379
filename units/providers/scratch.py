"""Private folders for what other programs read only from files, such as keys, plans and state."""

import fcntl
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

_PREFIX = "hedgerow-scratch-"
# The owner holds the other end of standard input, so its death ends the read.
# The second try is for what a program that died with the owner was still writing.
_JANITOR = 'trap "" HUP INT TERM; read _; rm -rf -- "$1" || { sleep 1; chmod -R u+rwx -- "$1"; rm -rf -- "$1"; }'


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """It is removed after use, or by a janitor process if this one is killed.

    If the janitor dies too, as in a power cut, the next use on this machine finds the folder unlocked and removes it.
    """
    _remove_abandoned()
    with ExitStack() as stack:
        temporary = tempfile.TemporaryDirectory(prefix=_PREFIX)
        folder = Path(stack.enter_context(temporary)).resolve()
        stack.enter_context(_locked(folder, fcntl.LOCK_EX))
        janitor = subprocess.Popen(
            ["/bin/sh", "-c", _JANITOR, "sh", folder],
            env={"PATH": os.defpath},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        stack.enter_context(janitor)
        stack.callback(janitor.kill)
        stack.callback(temporary.cleanup)  # first, while the lock and the janitor still cover it
        yield folder


@contextmanager
def _locked(folder: Path, mode: int) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, mode)
        yield
    finally:
        os.close(descriptor)


def _remove_abandoned() -> None:
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError), _locked(folder, fcntl.LOCK_EX | fcntl.LOCK_NB):
            # An empty one may be so new that its owner has yet to lock it.
            if folder.stat().st_uid == os.geteuid() and any(folder.iterdir()):
                shutil.rmtree(folder, ignore_errors=True)
