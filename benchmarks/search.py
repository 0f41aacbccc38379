"""A content search through REST, beside one yq process that answers the same question from files."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import httpx

from benchmarks.measure import output_of, program, write_fleet
from benchmarks.service import load_fleet, served, wall_seconds

COUNT = 10_000
MOST_SHARE = 0.1
IMAGE = "registry.example.com/shop/app-7:1.4.3"
QUESTIONS = {
    "Runs this image": (
        f"ConfigHub.Attribute.container-image = '{IMAGE}'",
        f'[.spec.template.spec.containers[].image == "{IMAGE}"] | any',
    ),
    # No piece of text rules a unit out here, so every projection is read.
    "No literal to prefilter on": (
        "spec.replicas > 4 AND spec.template.spec.containers.*.image ~ 'app-[49]:.*[01]$'",
        '.spec.replicas > 4 and ([.spec.template.spec.containers[].image | test("app-[49]:.*[01]$")] | any)',
    ),
}


def hedgerow(client: httpx.Client, where_data: str) -> set[str]:
    reply = client.get("units", params={"where_data": where_data, "limit": 1000}).raise_for_status().json()
    assert reply["Next"] is None
    return {unit["Slug"] for unit in reply["Results"]}


def yq(folder: Path, names: list[str], condition: str) -> set[str]:
    return set(output_of([program("yq"), "--no-doc", f"select({condition}) | .metadata.name", *names], folder).split())


def main() -> None:
    program("yq")
    shares = []
    with tempfile.TemporaryDirectory() as folder, served() as client:
        names = write_fleet(Path(folder), COUNT)
        load_fleet(client, COUNT)
        for question, (where_data, condition) in QUESTIONS.items():
            ours, theirs = partial(hedgerow, client, where_data), partial(yq, Path(folder), names, condition)
            found = ours()
            assert found
            assert found == theirs()
            our_time, their_time = wall_seconds(ours, 5), wall_seconds(theirs, 2)
            shares.append(our_time / their_time)
            print(f"{question}: {len(found)} units, {our_time:.2f} s; yq {their_time:.2f} s; share {shares[-1]:.3f}")
    if max(shares) > MOST_SHARE:
        sys.exit(f"A search took more than {MOST_SHARE} of yq's time.")


if __name__ == "__main__":
    main()
