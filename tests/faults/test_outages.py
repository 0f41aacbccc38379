"""A broker that loses or repeats messages, a database that restarts, and a disk that fills."""

import secrets
import time

import pytest

from tests.e2e.main_job import MANIFEST
from tests.faults.scene import BEFORE_COMMITTING, IN_A_FUNCTION, Scene
from tests.faults.stack import EMBEDDED, QUICK, SERVICES, on_services, running
from tests.support.processes import eventually, needs_proc
from tests.support.services import filled, small_disk

pytestmark = [pytest.mark.faults, needs_proc]

LEASE_SECONDS = float(QUICK["HEDGEROW_LEASE_SECONDS"])
ANNOUNCE_TWICE = """
from units.models import Batch
from units.queue.batches import announce
announce(2 * list(Batch.objects.all()))
"""


def assert_outage(reply, cause):
    assert (reply.status_code, reply.headers["Content-Type"]) == (503, "application/problem+json")
    assert cause in reply.json()["detail"]
    assert reply.headers["Retry-After"]


@on_services
def test_redis_restarts(stack, scene):
    before, other = set(stack.pids()), Scene(stack)
    with scene.writing():
        begun = scene.run_until(IN_A_FUNCTION)
        stack.redis.kill()
        try:
            unannounced = other.start_run()
            stack.open_trap()
            time.sleep(LEASE_SECONDS + 1)  # The sweeper meets the outage too.
        finally:
            stack.redis.start()
    scene.check(begun)
    other.check(unannounced)
    assert scene.refusals == []
    assert before <= stack.pids()


def test_waiting_work_is_announced_once_and_again_only_when_the_queue_is_flushed(stack, scene):
    with stack.fleet_workers_frozen():
        run = scene.start_run()
        time.sleep(2 * LEASE_SECONDS + 1)
        messages = stack.messages("fleet")
        for_blame = stack.rows("SELECT 1 FROM units_batch b JOIN units_run r ON r.id = b.run_id AND r.kind = 'Blame'")
        assert 1 <= messages <= 3 + len(for_blame)
        stack.flush()
    scene.check(run)


def test_messages_are_delivered_twice(stack, scene):
    run = scene.run_until(IN_A_FUNCTION)
    sent = stack.server.manage("shell", "-c", ANNOUNCE_TWICE)
    assert (sent.returncode, sent.stderr) == (0, "")
    eventually(lambda: not stack.messages("fleet") and len(scene.attempts()) == 1)
    assert scene.attempts() == [1]
    stack.open_trap()
    scene.check(run)


@on_services
@pytest.mark.parametrize(
    ("mode", "point"), [("fast", IN_A_FUNCTION), ("immediate", BEFORE_COMMITTING)], ids=["clean", "crash"]
)
def test_postgres_restarts(stack, scene, mode, point):
    before = set(stack.pids())
    with scene.writing():
        run = scene.run_until(point)
        stack.postgres.stop(mode)
        try:
            stack.open_trap()
            eventually(lambda: len(scene.refusals) > 10)
        finally:
            stack.postgres.start()
    scene.check(run)
    for reply in scene.refusals:
        assert_outage(reply, "database is not available")
    assert before <= stack.pids()


@pytest.mark.parametrize("setup", [EMBEDDED, SERVICES])
@pytest.mark.slow
def test_the_disk_fills(setup, tmp_path):
    with small_disk() as disk, running(setup, tmp_path, disk=disk, **QUICK) as stack:
        scene = Scene(stack)
        run = scene.run_until(IN_A_FUNCTION)
        with filled(disk):
            # Files that are there already have some room inside. Large edits use it up, and then small ones.
            for size in (2**18, 2**14, 2**9):
                eventually(lambda size=size: scene.write(f"{MANIFEST}# {secrets.token_hex(size)}\n").is_error)
            stack.open_trap()
            eventually(lambda: "The database failed during batch" in stack.server.output)
            time.sleep(4 * LEASE_SECONDS)  # long enough to use up every attempt, if they counted
            assert scene.api.ok("GET", f"runs/{run['ID']}")["Status"] == "Running"
        for reply in scene.refusals:
            assert_outage(reply, "disk is full")
        assert scene.write().is_success
        scene.check(run)
