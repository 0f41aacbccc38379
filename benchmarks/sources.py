"""A sync of a large repository in which one file has changed, beside fetching that repository."""

import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

import httpx

from benchmarks.fleet import manifest
from benchmarks.measure import git
from benchmarks.runs import finish
from benchmarks.service import admin_client, scratch_server, wall_seconds

COUNT = 5000
ROUNDS = 3
ALLOWANCE_SECONDS = 2
SOURCES = "spaces/app/sources"


def push(clone: Path) -> None:
    for command in (["add", "-A"], ["commit", "-qm", "Change"], ["push", "-q", "origin", "HEAD:main"]):
        git(clone, *command)


def fetch(repository: Path, scratch: str) -> None:
    """The commit alone, with no files written: the least that Git can do."""
    git(Path(scratch), "clone", "-q", "--bare", "--depth=1", repository.as_uri(), tempfile.mkdtemp(dir=scratch))


def timed(client: httpx.Client, path: str, body: object = None) -> tuple[float, Any]:
    began = time.perf_counter()
    run = finish(client, client.post(path, json=body).raise_for_status().json())
    return time.perf_counter() - began, run


def take(client: httpx.Client, count: int) -> float:
    """Sync and merge. Returns the seconds that the sync took."""
    seconds, run = timed(client, f"{SOURCES}/repo/sync")
    change_set = client.get(f"change-sets/{run['ChangeSet']}").raise_for_status().json()
    assert change_set["ItemCount"] == count, change_set
    timed(client, f"change-sets/{run['ChangeSet']}/merge", {"Digest": change_set["Digest"]})
    return seconds


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, scratch_server() as server:
        repository, clone = server.folder / "data/repositories/large.git", Path(scratch, "clone")
        git(Path(scratch), "init", "-q", "--bare", "--initial-branch=main", repository)
        git(Path(scratch), "clone", "-q", repository, clone)
        files = [clone / f"team-{number % 50}/service-{number}.yaml" for number in range(COUNT)]
        for number, file in enumerate(files):
            file.parent.mkdir(exist_ok=True)
            file.write_text(manifest(number))
        push(clone)
        with admin_client(server.start("--workers", "1")) as client:
            client.post("spaces", json={"Slug": "app"}).raise_for_status()
            source = {"Slug": "repo", "Kind": "Git", "Config": {"URL": str(repository)}}
            client.post(SOURCES, json=source).raise_for_status()
            first, fetches, syncs = take(client, COUNT), [], []
            for file in files[:ROUNDS]:
                file.write_text(file.read_text() + "# changed\n")
                push(clone)
                fetches.append(wall_seconds(partial(fetch, repository, scratch), 1))
                syncs.append(take(client, 1))
    print(f"A repository of {COUNT} files, in seconds")
    print(f"  The first sync                {first:6.2f}")
    print(f"  Fetching it with git          {min(fetches):6.2f}")
    print(f"  A sync with one changed file  {min(syncs):6.2f}")
    sys.exit(min(syncs) > 2 * min(fetches) + ALLOWANCE_SECONDS)


if __name__ == "__main__":
    main()
