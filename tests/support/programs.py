"""What tests need from the machine: programs, the folder ../shared and free ports."""

import os
import shutil
import socket
from contextlib import ExitStack
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[3] / "shared"

needs_shared = pytest.mark.requires(SHARED.is_dir(), "the folder ../shared is absent")


def require(present, reason):
    """The only way for a test to skip, also as `@pytest.mark.requires`. In CI a skip would go unseen, so it fails."""
    if not present:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def need(*programs):
    missing = [name for name in programs if not shutil.which(name)]
    require(not missing, f"{', '.join(missing)} not on PATH; .ci/tools installs them and prints their folder")


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]
