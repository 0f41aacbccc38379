"""Turning the starter set on, beside set-image on the same units, and the Policy page's counts."""

import argparse
import sys
import time

import httpx

from benchmarks.runs import COUNT, change_all, finish
from benchmarks.service import load_fleet, served, wall_seconds

MOST_TIMES_SET_IMAGE = 5


def preview(client: httpx.Client) -> None:
    finish(client, client.post("starter-set/preview", json={}).raise_for_status().json())


def turn_on(client: httpx.Client, count: int) -> float:
    """Seconds until every unit has a result of every trigger."""
    began = time.perf_counter()
    reply = client.post("starter-set", json={}).raise_for_status().json()
    finish(client, reply["Run"])
    seconds = time.perf_counter() - began
    spaces = client.get("policy", params={"limit": 1000}).raise_for_status().json()["Results"]
    judged = sum(each["Passed"] + each["Failed"] for space in spaces for each in space["Triggers"])
    assert judged == count * len(reply["Triggers"]), judged
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--units", type=int, default=COUNT)
    count = parser.parse_args().units
    with served(workers=2) as client:
        load_fleet(client, count)
        plain = min(change_all(client, count) for _ in range(2))
        previewing, turning_on = wall_seconds(lambda: preview(client), 1), turn_on(client, count)
        counting = wall_seconds(lambda: client.get("policy", params={"limit": 12}).raise_for_status(), 3)
    print(f"The starter set on {count} units, in seconds")
    print(f"  set-image             {plain:6.2f}")
    print(f"  preview               {previewing:6.2f}  {previewing / plain:4.1f}x")
    print(f"  turning on            {turning_on:6.2f}  {turning_on / plain:4.1f}x")
    print(f"  counts for 12 spaces  {counting:6.2f}")
    sys.exit(max(previewing, turning_on) / plain > MOST_TIMES_SET_IMAGE)


if __name__ == "__main__":
    main()
