"""How long a small write waits beside each large one."""

import argparse
import io
import itertools
import sys
import time
import zipfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import httpx

from benchmarks.change_sets import preview
from benchmarks.fleet import manifest
from benchmarks.runs import change_all, finish
from benchmarks.service import served
from benchmarks.storage import add_triggers

MOST_WAIT_SECONDS = 2
PAUSE_SECONDS = 0.05
TRIGGERS = 5
NOTE = "spaces/small/units/note"


def zipped(count: int, ending: str = "") -> bytes:
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for number in range(count):
            archive.writestr(f"service-{number}.yaml", manifest(number) + ending)
    return data.getvalue()


class Bystander:
    """Saves one small unit again and again."""

    def __init__(self, client: httpx.Client) -> None:
        self.client, self.numbers, self.waits = client, itertools.count(1), list[float]()
        for space in ("large", "small"):
            client.post("spaces", json={"Slug": space}).raise_for_status()
        note = {"Slug": "note", "ToolchainType": "AppConfig/Properties", "Data": "count=0\n"}
        client.post("spaces/small/units", json=note).raise_for_status()

    def beside(self, name: str, work: Callable[[], Any]) -> Any:
        with ThreadPoolExecutor(1) as pool:
            began, large, waits = time.perf_counter(), pool.submit(work), []
            while not (waits and large.done()):
                waits.append(self._save())
                time.sleep(PAUSE_SECONDS)
        print(f"  {name:28} {time.perf_counter() - began:6.1f} {max(waits):14.2f}", flush=True)
        self.waits.append(max(waits))
        return large.result()

    def _save(self) -> float:
        began, number = time.perf_counter(), next(self.numbers)
        saved = self.client.put(f"{NOTE}/data", content=f"count={number}\n", headers={"If-Match": f'"{number}"'})
        saved.raise_for_status()
        return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--units", type=int, default=10_000)
    parser.add_argument("--gated", action="store_true", help="Add triggers and an approval after the imports.")
    options = parser.parse_args()
    count = options.units
    with served(workers=2) as client:

        def post(path: str, body: object = None) -> Any:
            return client.post(path, json=body).raise_for_status().json()

        def write(path: str, body: object = None) -> None:
            assert finish(client, post(path, body))["Changed"] == count

        def upload(files: bytes, status: str) -> None:
            reply = client.post("spaces/large/import", content=files, headers={"Content-Type": "application/zip"})
            assert reply.raise_for_status().json()[status] == count

        small, first, second = Bystander(client), zipped(count), zipped(count, "# changed\n")
        print(f"{count} units, in seconds{'Its time':>15} {'Longest save':>14}")
        small.beside("Importing new files", lambda: upload(first, "Created"))
        small.beside("Importing changed files", lambda: upload(second, "Updated"))
        if options.gated:
            add_triggers(client, "spaces/large", TRIGGERS)
            client.patch("spaces/large", json={"RequiredApprovals": 1, "AllowSelfApproval": True}).raise_for_status()
        small.beside("A fleet run", lambda: change_all(client, count))
        run = preview(client)
        small.beside("Committing a preview", lambda: write(f"runs/{run['ID']}/commit"))
        body = {"Title": "New image", "Run": preview(client)["ID"]}
        opened = small.beside("Opening a change set", lambda: post("change-sets", body))
        path, digest = f"change-sets/{opened['Number']}", {"Digest": opened["Digest"]}
        if options.gated:
            post(f"{path}/approvals", digest)
        small.beside("Merging it", lambda: write(f"{path}/merge", digest))
        small.beside("Cloning the space", lambda: post("spaces/large/clone", {"Slug": "copy"}))
    sys.exit(max(small.waits) > MOST_WAIT_SECONDS)


if __name__ == "__main__":
    main()
