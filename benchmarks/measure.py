"""Timing, and the programs that Hedgerow is measured beside."""

import argparse
import gc
import resource
import shutil
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from benchmarks.fleet import manifest


def units_option(description: str | None, default: int) -> int:
    """For a benchmark whose only option is `--units`."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--units", type=int, default=default)
    return int(parser.parse_args().units)


def cpu_seconds(work: Callable[[], object], repeats: int = 5) -> float:
    """The least CPU time of several runs, with that of child processes."""

    def now() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    times = []
    for _ in range(repeats):
        gc.collect()
        start = now()
        work()
        times.append(now() - start)
    return min(times)


def peak_bytes(work: Callable[[], object]) -> int:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


@cache
def program(name: str) -> str:
    path = shutil.which(name) or sys.exit(f"{name} is not on PATH; conda-forge has it (go-yq, kustomize).")
    if name == "yq" and "mikefarah" not in output_of([path, "--version"], Path.cwd()):
        sys.exit(f"{path} is another program of that name. Put conda-forge's go-yq first on PATH.")
    return path


def output_of(command: Sequence[str], folder: Path) -> str:
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def git(folder: Path, *arguments: object) -> str:
    identity = ["-c", "user.name=someone", "-c", "user.email=someone@example.com"]
    return output_of(["git", *identity, *map(str, arguments)], folder)


def write_fleet(folder: Path, count: int) -> list[str]:
    names = [f"{number}.yaml" for number in range(count)]
    for number, name in enumerate(names):
        (folder / name).write_text(manifest(number))
    return names
