"""A release to Git, from the request for its plan to the pushed commit, beside git alone on the same files."""

import os
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import httpx

from benchmarks.fleet import manifest
from benchmarks.measure import git
from benchmarks.runs import change_all, finish
from benchmarks.service import served

COUNT = 1000
ROUNDS = 4  # the first makes the files, and the others change them all
MOST_TIMES, ALLOWANCE = 3, 2.0


def by_git(clone: Path, texts: dict[str, str]) -> float:
    began = time.perf_counter()
    for name, text in texts.items():
        (clone / name).write_text(text)
    git(clone, "add", "--all")
    git(clone, "commit", "--quiet", "--message", "Release")
    git(clone, "push", "--quiet", "origin", "HEAD:main")
    return time.perf_counter() - began


def run(client: httpx.Client, path: str) -> tuple[Any, float]:
    began = time.perf_counter()
    finished = finish(client, client.post(f"spaces/dev/{path}", json={}, params={"wait": 30}).raise_for_status().json())
    return finished, time.perf_counter() - began


def load(client: httpx.Client, repository: Path) -> None:
    client.post("spaces", json={"Slug": "dev"}).raise_for_status()
    target = {"Slug": "git", "Provider": "Git", "Config": {"URL": str(repository)}}
    client.post("spaces/dev/targets", json=target).raise_for_status()
    units = [
        {"Slug": f"service-{number}", "ToolchainType": "Kubernetes/YAML", "Data": manifest(number), "Target": "git"}
        for number in range(COUNT)
    ]
    client.post("spaces/dev/units", json=units).raise_for_status()


def measure(client: httpx.Client, folder: Path) -> list[tuple[float, float, float]]:
    """For each round, the seconds of the plan, of the apply, and of git alone."""
    ours, rounds = folder / "ours.git", []
    load(client, ours)
    for done in range(ROUNDS):
        if done:
            change_all(client, COUNT)
        planned, plan = run(client, "releases")
        _, apply = run(client, f"releases/{planned['Release']}/apply")
        assert int(git(ours, "rev-list", "--count", "main")) == done + 1
        git(folder / "reader", "pull", "--quiet", "origin", "main")
        texts = {path.name: path.read_text() for path in (folder / "reader" / "dev").iterdir()}
        rounds.append((plan, apply, by_git(folder / "clone", texts)))
    return rounds


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve()
        for bare, clone in (("ours.git", "reader"), ("theirs.git", "clone")):
            git(folder, "init", "--bare", "--initial-branch=main", bare)
            git(folder, "clone", bare, clone)
        os.environ["HEDGEROW_GIT_LOCAL_ROOTS"] = str(folder)
        with served() as client:
            first, *later = measure(client, folder)
    best = tuple(map(min, zip(*later, strict=True)))
    print(f"A release of {COUNT} units to Git, in seconds")
    print("                 plan  apply    git  target")
    missed = False
    for label, (plan, apply, alone) in (("new files", first), ("changed files", best)):
        target = MOST_TIMES * alone + ALLOWANCE
        print(f"  {label:13} {plan:5.2f}  {apply:5.2f}  {alone:5.2f}   {target:5.2f}")
        missed |= plan + apply > target
    sys.exit(missed)


if __name__ == "__main__":
    main()
