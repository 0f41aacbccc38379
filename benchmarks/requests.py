"""What reading one unit costs beside `/me`, and what 30 clients get beside the first release."""

import argparse
import http.client
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

import httpx

from benchmarks.fleet import manifest
from benchmarks.service import admin_client, checkout_of, load_fleet
from tests.support.server import CHECKOUT, LiveServer

RELEASED = "7692d15"
CLIENTS = 30
MOST_TIMES_ME = 2
LEAST_SPEED_UP = 3
SPACE = "/api/v1/orgs/fleet/spaces/space-0"
UNIT = f"{SPACE}/units/service-0"
SINGLE_READS = {"A unit": UNIT, "Its text": f"{UNIT}/data", "A revision's text": f"{UNIT}/revisions/1/data"}


class Connection:
    """Plainer than httpx, whose own CPU would be a large part of each figure."""

    def __init__(self, client: httpx.Client) -> None:
        self._http = http.client.HTTPConnection(client.base_url.host, client.base_url.port, timeout=120)
        self._headers = {"Authorization": client.headers["Authorization"], "If-Match": "*"}

    def seconds_for(self, path: str, new_text: str | None = None) -> float:
        began = time.perf_counter()
        self._http.request("PUT" if new_text else "GET", path, new_text, self._headers)
        reply = self._http.getresponse()
        body = reply.read()
        assert reply.status == 200, (path, reply.status, body)
        return time.perf_counter() - began

    def close(self) -> None:
        self._http.close()


@contextmanager
def loaded(units: int, checkout: Path) -> Iterator[httpx.Client]:
    """A server with a fleet. It runs that checkout's code on this one's libraries."""
    with tempfile.TemporaryDirectory() as folder:
        program = (sys.executable, str(checkout / "manage.py"))
        server = LiveServer(folder, program=program, HEDGEROW_API_CALLS_PER_MINUTE="1000000")
        with server, admin_client(server.start()) as client:
            load_fleet(client, units)
            yield client


def times_me(client: httpx.Client) -> dict[str, float]:
    """The median of each read over that of `/me`. They take turns, so that all meet the same noise."""
    paths = ["/api/v1/me", *SINGLE_READS.values()]
    with closing(Connection(client)) as connection:
        rounds = [[connection.seconds_for(path) for path in paths] for _ in range(200)]
    me, *others = map(statistics.median, zip(*rounds, strict=True))
    print(f"/me takes {me * 1000:.1f} ms")
    return {name: seconds / me for name, seconds in zip(SINGLE_READS, others, strict=True)}


def one_client(client: httpx.Client, units: int, until: float, number: int) -> list[float]:
    """Of ten requests, two are saves, three read a unit, three its text, one its history and one a page of units."""
    chance, times = random.Random(number), list[float]()
    with closing(Connection(client)) as connection:
        while time.monotonic() < until:
            chosen = chance.randrange(units)
            unit, text = f"{SPACE}/units/service-{chosen}", f"{manifest(chosen)}# {time.time_ns()}\n"
            requests: list[Callable[[], float]] = [
                *[partial(connection.seconds_for, f"{unit}/data", text)] * 2,
                *[partial(connection.seconds_for, unit), partial(connection.seconds_for, f"{unit}/data")] * 3,
                partial(connection.seconds_for, f"{unit}/revisions"),
                partial(connection.seconds_for, f"{SPACE}/units?limit=20"),
            ]
            times.append(requests[(number + len(times)) % len(requests)]())
    return times


def mix(client: httpx.Client, units: int, seconds: float, label: str) -> float:
    """Requests a second, after a short round in which the server's threads open their connections."""
    for length in (seconds / 5, seconds):
        began = time.monotonic()
        with ThreadPoolExecutor(CLIENTS) as pool:
            each = pool.map(partial(one_client, client, units, began + length), range(CLIENTS))
            times = sorted(taken for own in each for taken in own)
    rate = len(times) / (time.monotonic() - began)
    print(f"{label:14} {rate:6.1f} a second; median {statistics.median(times):.2f} s, slowest {times[-1]:.2f} s")
    return rate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--units", type=int, default=300, choices=range(1, 1001), metavar="1..1000")
    parser.add_argument("--seconds", type=float, default=10, help="How long the clients work on each server.")
    options = parser.parse_args()
    with loaded(options.units, CHECKOUT) as client:
        ratios = times_me(client)
        for name, ratio in ratios.items():
            print(f"  {name:18} {ratio:4.1f}x")
        ours = mix(client, options.units, options.seconds, "This checkout")
    with checkout_of(RELEASED) as checkout, loaded(options.units, checkout) as client:
        released = mix(client, options.units, options.seconds, RELEASED)
    print(f"{ours / released:.1f}x the released commit")
    sys.exit(max(ratios.values()) > MOST_TIMES_ME or ours / released < LEAST_SPEED_UP)


if __name__ == "__main__":
    main()
