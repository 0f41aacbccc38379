"""A mixed workload under random faults: nothing is lost, doubled, or shipped unapproved."""

import itertools
import os
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.faults.soak.chaos import Chaos
from tests.faults.soak.oracle import Oracle
from tests.faults.soak.team import Team
from tests.faults.stack import QUICK, SETUPS, running
from tests.support.processes import needs_proc
from tests.support.receivers import receiving

pytestmark = [pytest.mark.soak, needs_proc]

SEED = int(os.environ.get("SOAK_SEED", "1"))
FAULTS = int(os.environ.get("SOAK_FAULTS", "110"))  # on each set-up
SETTINGS = {
    **QUICK,
    "HEDGEROW_WEBHOOK_NETWORKS": "127.0.0.1",
    "HEDGEROW_DELIVERY_SECONDS": "2",
    "HEDGEROW_DELIVERY_RETRY_SECONDS": "1",
    "HEDGEROW_MAX_ATTEMPTS": "100",  # No unit here is to blame for its worker's death, so every run has to succeed.
}


def refuse_some(receiver):
    """Turn every tenth message away, and note the IDs of the others."""
    receiver.accepted, turn = set(), itertools.count(1)

    def answer(request):
        accept = next(turn) % 10 != 0
        if accept:
            receiver.accepted.add(request.headers["webhook-id"])
        request.send_response_only(204 if accept else 500)
        request.end_headers()

    receiver.answer = answer


def repeat(steps, stop, pace):
    """Take each step at least once. A failure stops everyone."""
    try:
        for taken, step in enumerate(itertools.cycle(steps)):
            if stop.is_set() and taken >= len(steps):
                return
            step()
            stop.wait(pace.uniform(0, 1))
    finally:
        stop.set()


@pytest.mark.parametrize("setup", SETUPS)
def test_soak(setup, tmp_path):
    began, stop = time.monotonic(), threading.Event()
    with (
        receiving() as receiver,
        running(setup, tmp_path, **SETTINGS) as stack,
        (tmp_path / "soak.log").open("w") as diary,
    ):
        print(f"Seed {SEED}. The faults and the server's logs are in {tmp_path}.")
        refuse_some(receiver)
        team, chaos = Team(stack, receiver, SEED), Chaos(stack, f"{SEED} {setup}", diary)
        routines = team.routines()
        with ThreadPoolExecutor(len(routines)) as pool:
            people = [pool.submit(repeat, steps, stop, random.Random(SEED + n)) for n, steps in enumerate(routines)]
            try:
                chaos.cause(FAULTS, stop)
            finally:
                stop.set()
        for person in people:
            person.result()
        team.release()
        objections = Oracle(stack, team, receiver).objections()

    record = team.record
    told = {True: "stored", False: "refused", None: "unanswered"}
    writes = Counter(f"{write.kind} {told[write.stored]}" for write in record.writes.values())
    print(f"{chaos.caused.total()} faults in {time.monotonic() - began:.0f} s:", dict(sorted(chaos.caused.items())))
    print(f"{writes.total()} writes:", dict(sorted(writes.items())))
    print(f"{len(record.released)} releases, {len(record.polled)} events, {len(receiver.got)} messages")
    assert not objections, "\n".join(objections)
    # A workload that got nothing done would pass the oracle too.
    assert {f"{kind} stored" for kind in ("save", "run", "commit", "import", "sync", "merge")} <= writes.keys()
