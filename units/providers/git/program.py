"""Run git within a time limit, and leave none of its helpers behind."""

import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from units.providers.driver import seconds_setting
from units.providers.errors import OutcomeUnknownError, ProviderError

TIMEOUT = 120
_GRACE = 0.2  # for git to remove its lock files
# The worker holds the other end of standard input. When it closes that, or dies, the whole group ends.
_KEEPER = ["/bin/sh", "-c", 'trap "" TERM; read _; kill -KILL 0']


class TooLargeError(ProviderError):
    """git printed more than it was allowed to."""


def run_git(
    arguments: Sequence[str], folder: Path, environment: Mapping[str, str], stdin: bytes, max_bytes: int = 0
) -> bytes:
    """With `max_bytes`, the system stops git once its output, or any file that it writes, is larger."""
    if not max_bytes:
        return _run(["git"], arguments, folder, environment, stdin, subprocess.PIPE)
    limited = ["/bin/sh", "-c", f'ulimit -c 0; ulimit -f {max_bytes // 512 + 1}; exec git "$@"', "sh"]
    with tempfile.TemporaryFile() as output:
        try:
            _run(limited, arguments, folder, environment, stdin, output.fileno())
        finally:
            if output.seek(0, os.SEEK_END) > max_bytes:
                raise TooLargeError(f"git {arguments[0]} printed more than {max_bytes} bytes.")
        output.seek(0)
        return output.read()


def _run(
    git: list[str], arguments: Sequence[str], folder: Path, environment: Mapping[str, str], stdin: bytes, stdout: int
) -> bytes:
    seconds = seconds_setting("HEDGEROW_GIT_TIMEOUT", TIMEOUT)
    with subprocess.Popen(_KEEPER, env={}, stdin=subprocess.PIPE, process_group=0) as keeper:
        try:
            ended = subprocess.run(
                [*git, *arguments],
                input=stdin,
                env=environment,
                cwd=folder,
                stdout=stdout,
                stderr=subprocess.PIPE,
                timeout=seconds,
                check=False,
                process_group=keeper.pid,
            )
        except subprocess.TimeoutExpired:
            os.killpg(keeper.pid, signal.SIGTERM)
            time.sleep(_GRACE)
            message = f"git {arguments[0]} took longer than {seconds} seconds (HEDGEROW_GIT_TIMEOUT)."
            raise OutcomeUnknownError(message) from None
        except OSError as error:
            raise ProviderError(f"git cannot be run: {error}") from None
    if ended.returncode and b"terminal prompts disabled" in ended.stderr:  # how git reports a 401
        raise ProviderError("The repository asks for a valid Username and Password.")
    if ended.returncode:
        raise ProviderError(f"git {arguments[0]}: {ended.stderr.decode(errors='replace').strip()[-2000:]}")
    return ended.stdout
