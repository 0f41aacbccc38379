"""A fleet change, from the request to stored revisions, beside one yq process that stores nothing."""

import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import httpx

from benchmarks.engine import IMAGE, invocation, yq
from benchmarks.measure import units_option, write_fleet
from benchmarks.service import load_fleet, served, wall_seconds

COUNT = 10_000
ROUNDS = 3
LEAST_SPEED_UP = 1.5


def start(client: httpx.Client, *invocations: object, **fields: object) -> Any:
    return client.post("runs", json={"FunctionInvocations": invocations, **fields}).raise_for_status().json()


def finish(client: httpx.Client, run: Any) -> Any:
    while run["Status"] in ("Queued", "Running"):
        run = client.get(f"runs/{run['ID']}", params={"wait": 30}).raise_for_status().json()
    assert run["Status"] == "Succeeded", run
    return run


def change_all(client: httpx.Client, count: int) -> float:
    """Seconds to give every unit an image that none had."""
    began = time.perf_counter()
    run = finish(client, start(client, invocation("set-image", "web", f"{IMAGE}-{time.time_ns()}")))
    assert run["Changed"] == count, run
    return time.perf_counter() - began


def main() -> None:
    count = units_option(__doc__, COUNT)
    with tempfile.TemporaryDirectory() as scratch, served(workers=2) as client:
        folder = Path(scratch)
        names = write_fleet(folder, count)
        load_fleet(client, count)
        # They take turns, so that a change in the machine's load reaches both.
        rounds = [(change_all(client, count), wall_seconds(lambda: yq(folder, names), 1)) for _ in range(ROUNDS)]
    ours, theirs = map(min, zip(*rounds, strict=True))
    print(f"set-image on {count} units, in seconds")
    print(f"  Hedgerow, stored         {ours:6.2f}  (first round {rounds[0][0]:.2f})")
    print(f"  one yq, storing nothing  {theirs:6.2f}  {theirs / ours:5.2f}x")
    sys.exit(theirs / ours < LEAST_SPEED_UP)


if __name__ == "__main__":
    main()
