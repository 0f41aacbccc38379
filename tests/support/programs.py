"""What tests need in order to start a real program."""

import os
import shutil
import socket
from contextlib import ExitStack

import pytest


def need(*programs):
    if missing := [name for name in programs if not shutil.which(name)]:
        refuse = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        refuse(f"{', '.join(missing)} not on PATH; .ci/tools installs them and prints their folder")


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]
