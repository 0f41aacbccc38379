"""The queue under faults: lost, late and repeated messages, dead and slow workers, and changes in mid-run."""

from datetime import timedelta

import pytest
from celery import Celery
from django.db import OperationalError, connection
from django.db.models import F
from django.test.utils import CaptureQueriesContext

from tests.factories import MANIFEST, drain, invocation, make_space, new_unit
from units.models import Batch, Role, Unit
from units.queue.leases import claim
from units.queue.sweep import sweep
from units.queue.worker import work_batch
from units.runs.jobs.functions import FunctionsHandler
from units.runs.services.runs import cancel_run
from units.store.services.revisions import save_text
from units.store.services.units import create_units, delete_unit

pytestmark = pytest.mark.postgres

# Not idempotent, so a unit that was changed twice shows it.
APPEND = invocation("search-replace", "web:1.4", "web:1.4x")


class Killed(BaseException):
    """Ends a worker's task as a kill does: with no chance to tidy up."""


def add_units(world, count, space=None):
    create_units(actor=world.editor, space=space or world.space, new=[new_unit(f"u{n}") for n in range(count)])


def heads():
    return dict(Unit.objects.values_list("slug", "head_number"))


def counts(run):
    run.refresh_from_db()
    return run.status, run.total, run.done, run.changed, run.errors


def let_a_lease_pass():
    minute = timedelta(minutes=1)
    Batch.objects.update(announced_at=F("announced_at") - minute, lease_expires_at=F("lease_expires_at") - minute)


def batch_ids():
    return list(Batch.objects.order_by("pk").values_list("pk", flat=True))


@pytest.fixture
def meanwhile(monkeypatch):
    """Do something after the engine has worked on a unit, and before its result is stored."""

    def arrange(action, slug="web", times=1):
        work, left = FunctionsHandler.work, [None] * times

        def interrupted(handler, unit):
            product = work(handler, unit)
            if unit.slug == slug and left:
                left.pop()
                action()
            return product

        monkeypatch.setattr(FunctionsHandler, "work", interrupted)

    return arrange


@pytest.fixture(autouse=True)
def queue_depth(monkeypatch, messages):
    monkeypatch.setattr("units.queue.sweep.count_messages", lambda queue: sum(to == queue for _, to in messages))


def raising(error):
    def action(*_, **__):
        raise error.with_traceback(None)

    return action


def test_batches_are_bounded_by_count_and_by_bytes(world, settings):
    add_units(world, 4)
    settings.HEDGEROW_BATCH_UNITS = 3
    assert [len(batch.unit_ids) for batch in world.start(APPEND).batches.order_by("pk")] == [3, 2]
    settings.HEDGEROW_BATCH_BYTES = 2 * len(MANIFEST)
    assert [len(batch.unit_ids) for batch in world.start(APPEND).batches.order_by("pk")] == [2, 2, 1]


def test_work_is_announced_after_commit_on_the_queue_for_its_size(
    world, messages, settings, django_capture_on_commit_callbacks
):
    add_units(world, 1)
    settings.HEDGEROW_INTERACTIVE_UNITS = 1
    with django_capture_on_commit_callbacks(execute=True):
        world.start(APPEND, unit=world.unit)
        world.start(APPEND)
        assert messages == []
    assert messages == list(zip(batch_ids(), ["interactive", "fleet"], strict=True))


def test_a_batch_takes_the_same_queries_for_one_unit_as_for_many(world, settings):
    settings.HEDGEROW_INTERACTIVE_UNITS = 0  # A large slice has a few more, to let others pass.

    def queries(space):
        world.start(APPEND, invocation("no-placeholders"), space=space)
        with CaptureQueriesContext(connection) as captured:
            drain()
        return len(captured)

    many = make_space(world.admin, world.org, "many")
    add_units(world, 40, many)
    assert queries(world.space) == queries(many)


def test_a_broker_outage_fails_no_request_and_the_sweeper_makes_up_for_it(
    world, messages, django_capture_on_commit_callbacks
):
    with pytest.MonkeyPatch.context() as outage, django_capture_on_commit_callbacks(execute=True):
        outage.setattr(Celery, "send_task", raising(ConnectionRefusedError()))
        run = world.start(APPEND)
    assert sweep() == 0
    let_a_lease_pass()
    assert (sweep(), sweep()) == (1, 0)
    work_batch(messages.pop()[0])
    assert counts(run) == ("Succeeded", 1, 1, 1, 0)


def test_the_sweeper_announces_only_the_waiting_batches_whose_messages_are_gone(
    world, messages, settings, django_capture_on_commit_callbacks
):
    add_units(world, 4)
    settings.HEDGEROW_BATCH_UNITS = 1
    with django_capture_on_commit_callbacks(execute=True):
        world.start(APPEND)
    let_a_lease_pass()
    assert sweep() == 0
    del messages[:2]
    assert sweep() == 2
    let_a_lease_pass()
    assert (sweep(), sorted(batch_id for batch_id, _ in messages)) == (0, batch_ids())


def test_a_crashed_batch_is_split_into_few_parts(world):
    add_units(world, 39)
    run = world.start(APPEND)
    (batch_id,) = batch_ids()
    claim(batch_id)
    let_a_lease_pass()
    work_batch(batch_id)
    assert sorted(len(batch.unit_ids) for batch in run.batches.all()) == [1] + [3] * 13
    drain()
    assert counts(run) == ("Succeeded", 40, 40, 40, 0)


def test_a_repeated_message_changes_nothing_during_the_work_or_after(world, meanwhile):
    run = world.start(APPEND)
    (batch_id,) = batch_ids()
    meanwhile(lambda: work_batch(batch_id))
    work_batch(batch_id)
    work_batch(batch_id)
    assert (counts(run), heads()) == (("Succeeded", 1, 1, 1, 0), {"web": 2})


def test_a_held_batch_is_left_alone_until_its_lease_runs_out(world):
    run = world.start(APPEND)
    let_a_lease_pass()
    (batch_id,) = batch_ids()
    assert claim(batch_id)
    assert (claim(batch_id), sweep()) == (None, 0)
    let_a_lease_pass()
    assert (sweep(), sweep()) == (1, 0)
    work_batch(batch_id)
    assert counts(run) == ("Succeeded", 1, 1, 1, 0)


def test_a_worker_that_lost_its_lease_writes_nothing(world, meanwhile):
    run = world.start(APPEND)
    (batch_id,) = batch_ids()
    meanwhile(lambda: (let_a_lease_pass(), claim(batch_id)))
    work_batch(batch_id)
    assert (counts(run), heads(), run.results.count()) == (("Running", 1, 0, 0, 0), {"web": 1}, 0)


def test_a_unit_edited_meanwhile_is_run_again_on_its_new_head(world, meanwhile):
    add_units(world, 1)
    run = world.start(APPEND)
    meanwhile(lambda: save_text(actor=world.admin, unit=world.unit, text=MANIFEST + "# mine\n", base_number=1))
    drain()
    assert (counts(run), heads()) == (("Succeeded", 2, 2, 2, 0), {"web": 3, "u0": 2})
    assert Unit.objects.get(slug="web").head.text == MANIFEST.replace("1.4", "1.4x") + "# mine\n"


def test_a_unit_deleted_meanwhile_leaves_the_run(world, meanwhile):
    run = world.start(APPEND)
    meanwhile(lambda: delete_unit(actor=world.admin, unit=world.unit))
    drain()
    assert (counts(run), heads()) == (("Succeeded", 0, 0, 0, 0), {"web": 1})


@pytest.mark.parametrize("while_queued", [True, False])
def test_a_role_removed_meanwhile_is_respected(world, meanwhile, while_queued):
    def demote():
        world.override(world.editor, Role.VIEWER)

    run = world.start(APPEND)
    demote() if while_queued else meanwhile(demote)
    drain()
    assert (counts(run), heads()) == (("Failed", 1, 1, 0, 1), {"web": 1})
    assert "no longer has the editor role" in run.results.get().error_messages[0]


def test_cancel_keeps_what_is_done_and_writes_nothing_more(world, meanwhile, settings):
    add_units(world, 3)
    settings.HEDGEROW_BATCH_SECONDS = 0
    run = world.start(APPEND)
    meanwhile(lambda: cancel_run(actor=world.editor, run=run), slug="u1")
    drain()
    assert (counts(run), heads()) == (("Cancelled", 4, 1, 1, 0), {"u0": 2, "u1": 1, "u2": 1, "web": 1})


def test_cancelling_a_finished_run_leaves_it(world):
    run = world.start(APPEND)
    drain()
    assert cancel_run(actor=world.editor, run=run).status == "Succeeded"


def test_a_unit_that_kills_every_worker_fails_alone(world, meanwhile, settings):
    add_units(world, 3)
    run = world.start(APPEND)
    meanwhile(raising(Killed()), slug="u1", times=99)
    kills = 0
    while Batch.objects.exists():
        try:
            work_batch(batch_ids()[0])
        except Killed:
            kills += 1
            let_a_lease_pass()
    assert kills == 1 + settings.HEDGEROW_MAX_ATTEMPTS
    assert (counts(run), heads()) == (("Failed", 4, 4, 3, 1), {"u0": 2, "u1": 1, "u2": 2, "web": 2})
    assert "Gave up on u1" in run.results.get(success=False).error_messages[0]


def test_a_bug_on_one_unit_is_that_units_error_and_shows_no_detail(world, meanwhile):
    add_units(world, 1)
    run = world.start(APPEND)
    meanwhile(raising(KeyError("a config value")))
    drain()
    assert counts(run) == ("Failed", 2, 2, 1, 1)
    (message,) = run.results.get(success=False).error_messages
    assert "KeyError" in message
    assert "a config value" not in message


def test_a_failure_while_storing_rolls_the_effects_back(world, monkeypatch):
    store = FunctionsHandler.store
    monkeypatch.setattr(FunctionsHandler, "store", lambda *arguments: store(*arguments) and 1 / 0)
    run = world.start(APPEND)
    drain()
    assert (counts(run), heads()) == (("Failed", 1, 1, 0, 1), {"web": 1})


def test_database_trouble_uses_up_no_attempts(world, meanwhile, settings):
    run = world.start(APPEND)
    meanwhile(raising(OperationalError("disk full")), times=settings.HEDGEROW_MAX_ATTEMPTS + 2)
    drain()
    assert counts(run) == ("Succeeded", 1, 1, 1, 0)
