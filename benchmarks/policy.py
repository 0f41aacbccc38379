"""Turning the starter set on, beside set-image on the same units, and the Policy page's counts."""

import sys
import time
from typing import Any

import httpx

from benchmarks.measure import units_option
from benchmarks.runs import COUNT, change_all, finish
from benchmarks.service import load_fleet, served, wall_seconds

MOST_TIMES_SET_IMAGE = 5
SINGLE_TRIGGERS = 18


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


def passes_for_single_triggers(client: httpx.Client, count: int) -> float:
    """How many times each unit is taken up when triggers come one request after another."""

    def checks() -> list[Any]:
        return list(client.get("runs", params={"kind": "Triggers", "limit": 1000}).raise_for_status().json()["Results"])

    before = sum(run["Total"] for run in checks())
    for number in range(SINGLE_TRIGGERS):
        trigger = {"Slug": f"single-{number}", "ToolchainType": "Kubernetes/YAML", "FunctionName": "no-placeholders"}
        client.post("triggers", json=trigger).raise_for_status()
    while unfinished := [run for run in checks() if not run["FinishedAt"]]:
        finish(client, unfinished[0])
    return float(sum(run["Total"] for run in checks()) - before) / count


def main() -> None:
    count = units_option(__doc__, COUNT)
    with served(workers=2) as client:
        load_fleet(client, count)
        plain = min(change_all(client, count) for _ in range(2))
        previewing, turning_on = wall_seconds(lambda: preview(client), 1), turn_on(client, count)
        counting = wall_seconds(lambda: client.get("policy", params={"limit": 12}).raise_for_status(), 3)
        passes = passes_for_single_triggers(client, count)
    print(f"The starter set on {count} units, in seconds")
    print(f"  set-image             {plain:6.2f}")
    print(f"  preview               {previewing:6.2f}  {previewing / plain:4.1f}x")
    print(f"  turning on            {turning_on:6.2f}  {turning_on / plain:4.1f}x")
    print(f"  counts for 12 spaces  {counting:6.2f}")
    print(f"{SINGLE_TRIGGERS} more triggers, one request after another, make {passes:.2f} passes over the units")
    sys.exit(max(previewing, turning_on) / plain > MOST_TIMES_SET_IMAGE or passes > 1)


if __name__ == "__main__":
    main()
