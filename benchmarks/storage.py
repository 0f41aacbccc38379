"""What a one-line change adds to the database, with every row and index counted."""

import argparse
import sqlite3
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

import httpx
import psycopg

from benchmarks.engine import invocation
from benchmarks.fleet import manifest
from benchmarks.runs import finish, start
from benchmarks.service import admin_client, load_fleet, scratch_server
from tests.support.server import DATABASE_FILE, LiveServer

MOST_TIMES_TEXT = 0.75
TRIGGERS = 20
SPACE = "spaces/space-0"
SMALLEST_SHOWN = 10  # bytes for each change


def table_bytes(server: LiveServer) -> Counter[str]:
    """The pages of each table and its indexes, less what the database will use again."""
    if url := server.env.get("HEDGEROW_DATABASE_URL"):
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute("VACUUM FULL")
            sizes = connection.execute("SELECT relname, pg_total_relation_size(relid) FROM pg_stat_user_tables")
            return Counter(dict(sizes.fetchall()))
    with closing(sqlite3.connect(Path(server.env["HEDGEROW_DATA_DIR"], DATABASE_FILE), timeout=60)) as database:
        pages = "SELECT tbl_name, SUM(pgsize) FROM dbstat JOIN sqlite_master USING (name) GROUP BY tbl_name"
        return Counter(dict(database.execute(pages).fetchall()))


def settle(client: httpx.Client) -> None:
    while active := [
        run
        for run in client.get("runs", params={"kind": "Triggers"}).raise_for_status().json()["Results"]
        if run["Status"] in ("Queued", "Running")
    ]:
        finish(client, active[0])


def save_each(client: httpx.Client, count: int, tag: str) -> None:
    """Like a person, it lets the checks of one save end before the next, so that they share no run."""
    for number in range(count):
        data = f"{SPACE}/units/service-{number}/data"
        text = client.get(data).raise_for_status().text.replace("value: info", f"value: info-{tag}")
        client.put(data, content=text, headers={"If-Match": "*"}).raise_for_status()
        settle(client)


def run_on_all(client: httpx.Client, count: int, tag: str) -> None:
    run = finish(client, start(client, invocation("set-image", "web", f"registry.example.com/shop/web:{tag}")))
    assert run["Changed"] == count, run
    settle(client)


def add_triggers(client: httpx.Client, space: str = SPACE, count: int = TRIGGERS) -> None:
    for number in range(count):
        check = invocation("vet-celexpr", f"r.kind != 'Deployment' || r.spec.replicas < {100 + number}")
        trigger = {"Slug": f"check-{number}", "Event": "Mutation", "ToolchainType": "Kubernetes/YAML", **check}
        client.post(f"{space}/triggers", json=trigger).raise_for_status()
    settle(client)


def growth(server: LiveServer, change: Callable[[], None]) -> Counter[str]:
    before = table_bytes(server)
    change()
    return table_bytes(server) - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--units", type=int, default=300, help="at most 1,000, which is one space")
    count, grown = parser.parse_args().units, {}
    with scratch_server() as server, admin_client(server.start()) as client:
        load_fleet(client, count)
        run_on_all(client, count, "1.0")  # A table's first row takes a page for it and for each of its indexes.
        for triggers in (0, TRIGGERS):
            if triggers:
                add_triggers(client)
            for way, change in (("save", save_each), ("run", run_on_all)):
                grown[f"{way}, {triggers} triggers"] = growth(server, partial(change, client, count, f"2.{triggers}"))
    text = sum(len(manifest(number)) for number in range(count))
    print(f"Bytes for each one-line change of {count} units of {text // count} bytes")
    print(" " * 20, *(f"{name:>18}" for name in grown))
    for table, size in sum(grown.values(), Counter[str]()).most_common():
        if size >= SMALLEST_SHOWN * count:
            print(f"{table.removeprefix('units_'):20}", *(f"{each[table] // count:18}" for each in grown.values()))
    print(f"{'all':20}", *(f"{each.total() // count:18}" for each in grown.values()))
    print(f"{'times the text':20}", *(f"{each.total() / text:18.2f}" for each in grown.values()))
    sys.exit(max(each.total() for each in grown.values()) > MOST_TIMES_TEXT * text)


if __name__ == "__main__":
    main()
