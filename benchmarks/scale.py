"""How runs, memory, lists and search hold up at 100,000 units, and what a second worker adds."""

import re
import socket
import sys
import time
from functools import partial
from pathlib import Path
from typing import Any

import httpx

from benchmarks.engine import IMAGE, invocation
from benchmarks.runs import change_all, finish, start
from benchmarks.service import admin_client, load_fleet, scratch_server, served, wall_seconds

SMALL, LARGE = 10_000, 100_000
MOST_GROWTH, MOST_MEGABYTES, LEAST_GAIN, LONGEST_START = 1.3, 300, 1.6, 1.0
ENGINE_BOUND = [invocation("set-label", f"label-{number}", "a") for number in range(10)]
SMALL_RUNS = 10
READS = {
    "First page of units": "units",
    "Units by a record field": "units?where=Slug = 'service-7'",
    "Home's counts": "summary",
    "Reviews": "reviews",
    "Fleet view": "fleet?limit=25",
    "Search for an image that no unit has": "units?where_data=ConfigHub.Attribute.container-image = 'nobody/runs:this'",
    "Search that has to read every unit": "units?where_data=spec.replicas > 9",
}


def worker_megabytes(serve_pid: int) -> float:
    """The most that any worker has held so far."""
    children = [pid for path in Path(f"/proc/{serve_pid}/task").glob("*/children") for pid in path.read_text().split()]
    workers = [pid for pid in children if b"worker" in Path(f"/proc/{pid}/cmdline").read_bytes()]
    peaks = (re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0] for pid in workers)
    return max(map(int, peaks)) * 1024 / 1e6


def slowest_small_run(client: httpx.Client, other: Any) -> float:
    """The most seconds that a one-unit run takes, from request to result, while the other run is going."""

    def small_run() -> None:
        finish(client, start(client, invocation("get-replicas"), Space="space-0", Unit="service-0"))

    seconds = []
    for _ in range(SMALL_RUNS):
        time.sleep(0.5)
        seconds.append(wall_seconds(small_run, 1))
    assert client.get(f"runs/{other['ID']}").json()["Status"] == "Running"
    return max(seconds)


def fleet_run(client: httpx.Client) -> tuple[float, float]:
    """Seconds for a run on every unit, and for the slowest small run beside it."""
    began = time.perf_counter()
    fleet = start(client, invocation("set-image", "web", IMAGE))
    small = slowest_small_run(client, fleet)
    assert finish(client, fleet)["Changed"] == LARGE
    return time.perf_counter() - began, small


def beside_a_slow_apply(client: httpx.Client) -> float:
    """The target is a port of our own that takes a connection and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url, unit = f"http://127.0.0.1:{silent.getsockname()[1]}/slow.git", "spaces/space-0/units/service-1"
        target = {"Slug": "slow", "Provider": "Git", "Config": {"URL": url}}
        client.post("spaces/space-0/targets", json=target).raise_for_status()
        client.patch(unit, json={"Target": "slow"}).raise_for_status()
        return slowest_small_run(client, client.post(f"{unit}/apply").raise_for_status().json())


def commit_seconds(client: httpx.Client) -> float:
    preview = finish(client, start(client, invocation("set-replicas", "9"), DryRun=True))
    return wall_seconds(
        lambda: finish(client, client.post(f"runs/{preview['ID']}/commit").raise_for_status().json()), 1
    )


def gain_from_second_worker() -> float:
    def seconds(workers: int) -> float:
        with served(workers) as client:
            load_fleet(client, 4000)
            return wall_seconds(lambda: finish(client, start(client, *ENGINE_BOUND, DryRun=True)), 2)

    return seconds(1) / seconds(2)


def read(client: httpx.Client, path: str) -> None:
    client.get(path).raise_for_status()


def main() -> None:
    say = partial(print, flush=True)
    gain = gain_from_second_worker()
    say(f"Two workers are {gain:.2f} times as fast as one")
    with scratch_server() as server, admin_client(server.start("--workers", "2")) as client:
        load_fleet(client, SMALL)
        small = min(change_all(client, SMALL) for _ in range(2)) / SMALL
        say(f"Committing a preview of {SMALL} units takes {commit_seconds(client):.1f} s")
        beside_apply = beside_a_slow_apply(client)
        load_fleet(client, LARGE, first=SMALL)
        seconds, beside_fleet = fleet_run(client)
        large, megabytes = seconds / LARGE, worker_megabytes(server.process.pid)
        say(f"A unit costs {small * 1e3:.2f} ms among {SMALL} and {large * 1e3:.2f} ms among {LARGE}")
        say(f"The largest worker held {megabytes:.0f} MB")
        say(f"A one-unit run takes at most {beside_fleet:.2f} s beside that run, {beside_apply:.2f} s beside an apply")
        reads = {name: wall_seconds(partial(read, client, path), 2) for name, path in READS.items()}
        for name, took in reads.items():
            say(f"{name}: {took:.2f} s")
        slow_home = reads["Home's counts"] > reads["Fleet view"]
    slow_start = max(beside_fleet, beside_apply) > LONGEST_START
    sys.exit(large > MOST_GROWTH * small or megabytes > MOST_MEGABYTES or slow_start or slow_home or gain < LEAST_GAIN)


if __name__ == "__main__":
    main()
