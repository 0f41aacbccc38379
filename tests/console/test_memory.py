"""A process gives back what large work has left free."""

import subprocess
import sys

import pytest

from tests.support.server import CHECKOUT

# The small survivors keep the C library from shrinking its heap by itself, and the cycle waits for the collector.
WORK = """
from console.runtime.memory import MemoryReturner, _resident_bytes
memory, before = MemoryReturner(), _resident_bytes()
large = [b"x" * size for size in [50_000, 1000] * 2000]
survivors = large[1::2]
large.append(large)
del large
print(_resident_bytes() - before)
memory.after_work()
print(_resident_bytes() - before)
"""


@pytest.mark.requires(sys.platform == "linux", "reads /proc")
def test_freed_memory_returns_to_the_system():
    held, kept = map(int, subprocess.check_output([sys.executable, "-c", WORK], cwd=CHECKOUT).split())
    assert held > 90e6
    assert kept < held / 4
