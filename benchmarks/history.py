"""Work that must follow the change and not the history: blame, and a one-line save of a large unit."""

import argparse
import re
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import httpx

from benchmarks.fleet import manifest
from benchmarks.service import admin_client, scratch_server, wall_seconds
from tests.support.processes import processes

UNITS = "spaces/history/units"
Figure = tuple[str, float, float, float]  # what was measured, against what, and the largest ratio allowed


def version(size: int, number: int) -> str:
    """At least one manifest. Only one line differs between versions."""
    text = "---\n".join(map(manifest, range(max(1, size // len(manifest(0))))))
    return text.replace("revisionHistoryLimit: 5", f"revisionHistoryLimit: {number + 5}", 1)


def create(client: httpx.Client, slug: str, text: str) -> None:
    client.post(UNITS, json={"Slug": slug, "ToolchainType": "Kubernetes/YAML", "Data": text}).raise_for_status()


def save(client: httpx.Client, slug: str, text: str) -> None:
    client.put(f"{UNITS}/{slug}/data", content=text, headers={"If-Match": "*"}).raise_for_status()


def blame_seconds(client: httpx.Client, size: int, revisions: int) -> tuple[float, float]:
    """The first request once the workers are idle, and the best of two more."""
    slug = f"unit-{size}-{revisions}"
    create(client, slug, version(size, 0))
    for number in range(1, revisions):
        save(client, slug, version(size, number))
    while any(not run["FinishedAt"] for run in client.get("runs?kind=Blame").json()["Results"]):
        time.sleep(0.1)

    def blame() -> None:
        client.get(f"{UNITS}/{slug}/blame").raise_for_status()

    return wall_seconds(blame, 1), wall_seconds(blame, 2)


def blame_figures(client: httpx.Client, size: int, revisions: int) -> Iterator[Figure]:
    short, long = (blame_seconds(client, size, count) for count in (revisions // 10, revisions))
    for which, before, after in zip(("first", "later"), short, long, strict=True):
        yield f"Blame of {size:,} bytes, {which} request, {revisions} revisions against a tenth (s)", after, before, 2


def largest_megabytes(session: int) -> float:
    texts = (Path(f"/proc/{pid}/status").read_text() for pid in processes(session))
    return max(int(re.findall(r"VmRSS:\s*(\d+)", text)[0]) for text in texts) / 1024


def save_figures(client: httpx.Client, size: int, session: int) -> Iterator[Figure]:
    first, second, idle = version(size, 0), version(size, 1), largest_megabytes(session)
    creating = wall_seconds(lambda: create(client, "large", first), 1)
    saving = wall_seconds(lambda: save(client, "large", second), 1)
    yield f"A one-line save of {size:,} bytes against creating it (s)", saving, creating, 1
    time.sleep(3)
    yield "The largest process afterwards against before (MB)", largest_megabytes(session), idle, 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--revisions", type=int, default=3000, help="Of the small unit.")
    parser.add_argument("--blamed-bytes", type=int, default=10**6, help="Of the unit with 20 revisions.")
    parser.add_argument("--saved-bytes", type=int, default=10**7)
    options = parser.parse_args()
    with scratch_server() as server, admin_client(server.start()) as client:
        client.post("spaces", json={"Slug": "history"}).raise_for_status()
        figures = [
            *save_figures(client, options.saved_bytes, server.process.pid),
            *blame_figures(client, len(manifest(0)), options.revisions),
            *blame_figures(client, options.blamed_bytes, 20),
        ]
    for name, figure, against, target in figures:
        print(f"{name}: {figure:.3f} against {against:.3f}, {figure / against:.2f} times; the target is {target}")
    sys.exit(any(figure > against * target for _, figure, against, target in figures))


if __name__ == "__main__":
    main()
