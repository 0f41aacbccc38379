"""A fleet change made by a user's program, beside the same change by set-image."""

import sys
import time

import httpx

from benchmarks.engine import IMAGE, invocation
from benchmarks.measure import units_option
from benchmarks.runs import COUNT, finish, start
from benchmarks.service import load_fleet, served

MOST_COST = 3
STARLARK = """\
for container in r["spec"]["template"]["spec"]["containers"]:
    if container["name"] == "web":
        container["image"] = params["image"]
"""
JQ = '(.spec.template.spec.containers[] | select(.name == "web") | .image) = $params.image'
# Each function's first argument, and what stands before the image in its second.
EDITS = {"set-image": ("web", ""), "set-starlark": (STARLARK, "image="), "set-yq": (JQ, "image=")}


def change_all(client: httpx.Client, name: str, count: int) -> float:
    first, key = EDITS[name]
    began = time.perf_counter()
    run = finish(client, start(client, invocation(name, first, f"{key}{IMAGE}-{time.time_ns()}")))
    assert run["Changed"] == count, run
    return time.perf_counter() - began


def main() -> None:
    count = units_option(__doc__, COUNT)
    with served(workers=2) as client:
        load_fleet(client, count)
        # They take turns, so that the growing history weighs on all alike.
        rounds = [{name: change_all(client, name, count) for name in EDITS} for _ in range(3)]
    best = {name: min(each[name] for each in rounds) for name in EDITS}
    print(f"A new image for {count} units, from the request to stored revisions")
    for name, seconds in best.items():
        print(f"  {name:<14} {seconds:6.1f} s  {seconds / best['set-image']:4.1f}x")
    sys.exit(best["set-starlark"] > MOST_COST * best["set-image"])


if __name__ == "__main__":
    main()
