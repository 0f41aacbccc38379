"""How runs, memory, lists and search hold up at 100,000 units, and what a second worker adds."""

import re
import sys
import time
from functools import partial
from pathlib import Path

import httpx

from benchmarks.engine import IMAGE, invocation
from benchmarks.runs import change_all, finish, start
from benchmarks.service import admin_client, load_fleet, scratch_server, served, wall_seconds

SMALL, LARGE = 10_000, 100_000
MOST_GROWTH, MOST_MEGABYTES, LEAST_GAIN, LONGEST_START = 1.3, 300, 1.6, 1.0
ENGINE_BOUND = [invocation("set-label", f"label-{number}", "a") for number in range(10)]
READS = {
    "first page of units": {},
    "units by a record field": {"where": "Slug = 'service-7'"},
    "units running one image": {"where_data": "ConfigHub.Attribute.container-image = 'nobody/runs:this'"},
}


def worker_megabytes(serve_pid: int) -> float:
    """The most that any worker has held so far."""
    children = [pid for path in Path(f"/proc/{serve_pid}/task").glob("*/children") for pid in path.read_text().split()]
    workers = [pid for pid in children if b"worker" in Path(f"/proc/{pid}/cmdline").read_bytes()]
    peaks = (re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0] for pid in workers)
    return max(map(int, peaks)) * 1024 / 1e6


def fleet_and_small_runs(client: httpx.Client) -> tuple[float, float]:
    """Seconds for a run on every unit, and the most that a one-unit run takes meanwhile, from request to result."""
    began = time.perf_counter()
    fleet, waits = start(client, invocation("set-image", "web", IMAGE)), []
    for _ in range(10):
        time.sleep(0.5)
        asked = time.perf_counter()
        finish(client, start(client, invocation("get-replicas"), Space="space-0", Unit="service-0"))
        waits.append(time.perf_counter() - asked)
    assert finish(client, fleet)["Changed"] == LARGE
    return time.perf_counter() - began, max(waits)


def gain_from_second_worker() -> float:
    seconds = []
    for workers in (1, 2):
        with served(workers) as client:
            load_fleet(client, 2000)
            seconds.append(wall_seconds(lambda: finish(client, start(client, *ENGINE_BOUND)), 1))
    return seconds[0] / seconds[1]


def main() -> None:
    with scratch_server() as server, admin_client(server.start("--workers", "2")) as client:
        load_fleet(client, SMALL)
        small = min(change_all(client, SMALL) for _ in range(2)) / SMALL
        load_fleet(client, LARGE, first=SMALL)
        seconds, wait = fleet_and_small_runs(client)
        large, megabytes = seconds / LARGE, worker_megabytes(server.process.pid)
        print(f"A unit costs {small * 1e3:.2f} ms among {SMALL} and {large * 1e3:.2f} ms among {LARGE}")
        print(f"The largest worker held {megabytes:.0f} MB; a one-unit run meanwhile took at most {wait:.2f} s")
        for name, query in READS.items():
            print(f"{name}: {wall_seconds(partial(read, client, query), 2):.2f} s")
    gain = gain_from_second_worker()
    print(f"Two workers are {gain:.2f} times as fast as one")
    sys.exit(large > MOST_GROWTH * small or megabytes > MOST_MEGABYTES or wait > LONGEST_START or gain < LEAST_GAIN)


def read(client: httpx.Client, query: dict[str, str]) -> None:
    client.get("units", params=query).raise_for_status()


if __name__ == "__main__":
    main()
