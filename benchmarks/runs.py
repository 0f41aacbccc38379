"""A fleet change, from the request to stored revisions, beside yq on files."""

import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import httpx

from benchmarks.engine import IMAGE, YQ_EXPRESSION, invocation, yq
from benchmarks.measure import output_of, program, write_fleet
from benchmarks.service import load_fleet, served, wall_seconds

COUNT = 10_000
YQ_SAMPLE = 1000  # one process a file is too slow to run on all of them, and its cost for each file is constant
LEAST_SPEED_UP = 8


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
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        names = write_fleet(folder, COUNT)
        together = wall_seconds(lambda: yq(folder, names), 2)
        in_place = [[program("yq"), "-i", YQ_EXPRESSION, name] for name in names[:YQ_SAMPLE]]
        apart = wall_seconds(lambda: [output_of(command, folder) for command in in_place], 1) * COUNT / YQ_SAMPLE
    with served(workers=2) as client:
        load_fleet(client, COUNT)
        ours = min(change_all(client, COUNT) for _ in range(3))
    print(f"set-image on {COUNT} units, in seconds")
    print(f"  Hedgerow, stored         {ours:6.1f}")
    print(f"  yq -i on each file       {apart:6.1f}  {apart / ours:5.1f}x")
    print(f"  one yq, storing nothing  {together:6.1f}  {together / ours:5.1f}x")
    sys.exit(apart / ours < LEAST_SPEED_UP)


if __name__ == "__main__":
    main()
