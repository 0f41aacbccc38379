"""Work that must follow the change and not the history: blame, and a one-line save of a large unit."""

import argparse
import re
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import httpx

from benchmarks.engine import invocation
from benchmarks.fleet import manifest
from benchmarks.runs import finish, start
from benchmarks.service import admin_client, scratch_server, wall_seconds
from tests.support.processes import processes

UNITS = "spaces/history/units"
FLEET_UNITS, SWEEP_SECONDS = 21, 10  # one more than HEDGEROW_INTERACTIVE_UNITS, and HEDGEROW_SWEEP_SECONDS
CONFIG_MAP = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: large\ndata:\n"
Figure = tuple[str, float, float, float]  # what was measured, against what, and the largest ratio allowed


def version(size: int, number: int) -> str:
    """At least one manifest. Only one line differs between versions."""
    text = "---\n".join(map(manifest, range(max(1, size // len(manifest(0))))))
    return text.replace("revisionHistoryLimit: 5", f"revisionHistoryLimit: {number + 5}", 1)


def as_list(size: int, number: int) -> str:
    documents = version(size * 9 // 10, number).split("---\n")
    return "kind: List\nitems:\n" + "".join("- " + each.rstrip().replace("\n", "\n  ") + "\n" for each in documents)


def as_map(size: int, number: int) -> str:
    return CONFIG_MAP + _settings(size, number, "  ")


def as_block(size: int, number: int) -> str:
    return CONFIG_MAP + "  file: |\n" + _settings(size, number, "    ")


def _settings(size: int, number: int, margin: str) -> str:
    count = size // 50
    return "".join(
        f"{margin}setting-{n}: value-{number if n == count // 2 else n} # one of many\n" for n in range(count)
    )


SHAPES = {"documents": version, "list": as_list, "map": as_map, "block-scalar": as_block}


def create(client: httpx.Client, slug: str, text: str) -> None:
    client.post(UNITS, json={"Slug": slug, "ToolchainType": "Kubernetes/YAML", "Data": text}).raise_for_status()


def save(client: httpx.Client, slug: str, text: str) -> None:
    client.put(f"{UNITS}/{slug}/data", content=text, headers={"If-Match": "*"}).raise_for_status()


def by_saves(client: httpx.Client, size: int, revisions: int) -> str:
    """The slug of a new unit with such a history."""
    slug = f"unit-{size}-{revisions}"
    create(client, slug, version(size, 0))
    for number in range(1, revisions):
        save(client, slug, version(size, number))
    return slug


def by_fleet_runs(client: httpx.Client, size: int, revisions: int) -> str:
    prefix = f"fleet-{revisions}-"
    for number in range(FLEET_UNITS):
        create(client, f"{prefix}{number}", version(size, 0))
    for number in range(1, revisions):
        finish(client, start(client, invocation("set-label", "step", f"s{number}"), Where=f"Slug LIKE '{prefix}%'"))
    time.sleep(SWEEP_SECONDS + 1)
    return f"{prefix}0"


def blame_seconds(client: httpx.Client, slug: str) -> tuple[float, float]:
    """The first request once the workers are idle, and the best of two more."""
    while any(not run["FinishedAt"] for run in client.get("runs?kind=Blame").json()["Results"]):
        time.sleep(0.1)

    def blame() -> None:
        client.get(f"{UNITS}/{slug}/blame").raise_for_status()

    return wall_seconds(blame, 1), wall_seconds(blame, 2)


def blame_figures(
    client: httpx.Client, make: Callable[[httpx.Client, int, int], str], size: int, revisions: int
) -> Iterator[Figure]:
    short, long = (blame_seconds(client, make(client, size, count)) for count in (revisions // 10, revisions))
    history = f"{revisions} revisions {make.__name__.replace('_', ' ')}"
    for which, before, after in zip(("first", "later"), short, long, strict=True):
        yield f"Blame of {size:,} bytes, {which} request, {history} against a tenth (s)", after, before, 2


def largest_megabytes(session: int) -> float:
    texts = (Path(f"/proc/{pid}/status").read_text() for pid in processes(session))
    return max(int(re.findall(r"VmRSS:\s*(\d+)", text)[0]) for text in texts) / 1024


def save_figures(client: httpx.Client, size: int, session: int) -> Iterator[Figure]:
    idle = largest_megabytes(session)
    for slug, shape in SHAPES.items():
        creating = wall_seconds(partial(create, client, slug, shape(size, 0)), 1)
        saving = wall_seconds(partial(save, client, slug, shape(size, 1)), 1)
        yield f"A one-line save of {size:,} bytes as {slug} against creating it (s)", saving, creating, 1
    time.sleep(3)
    yield "The largest process afterwards against before (MB)", largest_megabytes(session), idle, 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--revisions", type=int, default=3000, help="Of the small unit.")
    parser.add_argument("--fleet-runs", type=int, default=300)
    parser.add_argument("--blamed-bytes", type=int, default=10**6, help="Of the unit with 20 revisions.")
    parser.add_argument("--saved-bytes", type=int, default=10**7)
    options = parser.parse_args()
    with scratch_server() as server, admin_client(server.start()) as client:
        client.post("spaces", json={"Slug": "history"}).raise_for_status()
        figures = [
            *save_figures(client, options.saved_bytes, server.process.pid),
            *blame_figures(client, by_saves, len(manifest(0)), options.revisions),
            *blame_figures(client, by_fleet_runs, len(manifest(0)), options.fleet_runs),
            *blame_figures(client, by_saves, options.blamed_bytes, 20),
        ]
    for name, figure, against, target in figures:
        print(f"{name}: {figure:.3f} against {against:.3f}, {figure / against:.2f} times; the target is {target}")
    sys.exit(any(figure > against * target for _, figure, against, target in figures))


if __name__ == "__main__":
    main()
