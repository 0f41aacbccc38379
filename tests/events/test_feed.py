"""Each way in which something happens gives its event, once, to those who may see it."""

import json
import shutil
import threading
from datetime import timedelta
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from django.db import connection, transaction
from django.test import Client
from django.utils import timezone

from console.runtime import metrics
from tests.factories import MANIFEST, drain, invocation, make_space, make_trigger, make_unit
from tests.support.api import Api
from tests.support.pipeline import PROD, Pipeline
from tests.support.repository import FOLDER, git, make_repository, push_edit, put_on_git
from tests.support.sources import APP, SOURCE, Syncing, manifest
from tests.support.zips import zipped
from units.delivery.jobs.schedule import queue_due_refreshes
from units.events.outbox import Place, emit, gathered
from units.events.upkeep import tend_events
from units.models import Batch, Event, EventFragment, EventType, Token, UnitState
from units.promotion.jobs.policy import follow_policies
from units.queue.worker import work_batch

pytestmark = pytest.mark.usefixtures("messages")

S, U = "spaces/dev", "spaces/dev/units/web"
SCALED = MANIFEST.replace("replicas: 2", "replicas: 31337")
ITEM = {"Space": "dev", "Unit": "web", "Data": SCALED}
SCALE = {"FunctionInvocations": [invocation("set-replicas", 31337)]}


class Poller:
    """Starts from now. Each call gives the types that are new, and checks what holds for every event."""

    def __init__(self, api):
        self.api, self.after, self.browser = api, 0, Client()
        self.browser.force_login(api.actor.user)
        self._read()

    def _read(self):
        events = self.api.ok("GET", f"events?after={self.after}")["Results"]
        self.after = events[-1]["Position"] if events else self.after
        self.data = {each["Type"]: each["Data"] for each in events}
        return events

    def __call__(self):
        events = self._read()
        assert "31337" not in json.dumps([{**each, "RunID": "", "URL": ""} for each in self.data.values()])
        for url in {each["URL"] for each in self.data.values()}:
            assert self.browser.get(urlsplit(url).path, follow=True).status_code == 200, url
        return [each["Type"] for each in events]

    def pick(self, kind, *names):
        return [self.data[kind][name] for name in names]


def edit(acme, text=SCALED):
    acme.editor.ok("PUT", f"{U}/data", text.encode(), if_match="*")


def require_approval(acme):
    acme.admin.ok("PATCH", S, {"RequiredApprovals": 1})


def verdict(api, verb, **body):
    api.ok("POST", f"change-sets/1/{verb}", {"Digest": api.ok("GET", "change-sets/1")["Digest"], **body})


def test_an_edit_its_review_and_a_voided_approval(acme):
    put_on_git(acme.admin.actor, acme.unit)
    require_approval(acme)
    news = Poller(acme.viewer)
    edit(acme)
    assert news() == ["revision.created", "review.requested"]
    assert news.pick("revision.created", "Summary", "URL") == [
        "editor wrote revision 2 of dev/web",
        "http://testserver/orgs/acme/spaces/dev/units/web/revisions/2",
    ]
    edit(acme)
    acme.editor.ok("POST", f"{U}/revisions/2/comments", {"Comment": "Why 31337?"})
    for _ in range(2):
        acme.approver.ok("POST", f"{U}/revisions/2/approvals", {})
    assert news() == ["comment.created", "revision.approved"]
    acme.editor.ok("PATCH", U, {"Slug": "site"})
    assert news() == ["review.requested"]


def test_a_run_in_many_batches_is_one_event_and_shows_each_reader_their_spaces(acme, settings):
    settings.HEDGEROW_BATCH_UNITS = 3
    vault = make_space(acme.admin.actor, acme.org, "vault")
    acme.admin.ok("PUT", "spaces/vault/roles/viewer", {"Role": "none"})
    everything, some = Poller(acme.admin), Poller(acme.viewer)
    acme.admin.ok(
        "POST",
        "spaces/vault/import",
        zipped({f"{n}.yaml": MANIFEST for n in range(11)}),
        content_type="application/zip",
    )
    assert (everything(), some()) == (["revision.created"], [])

    acme.admin.ok("POST", "runs", SCALE)
    assert Batch.objects.count() > 2
    drain()
    assert everything() == some() == ["revision.created"]
    assert everything.pick("revision.created", "SpaceCount", "UnitCount") == [2, 12]
    assert [len(each["Units"]) for each in everything.data["revision.created"]["Spaces"]] == [1, 10]
    assert some.pick("revision.created", "SpaceCount", "UnitCount", "Unit") == [1, 1, "web"]
    assert vault.slug not in json.dumps(some.data) + some.browser.get("/orgs/acme/events").text
    assert acme.viewer.ok("GET", "events?space=vault")["Results"] == []
    assert not EventFragment.objects.exists()


def test_a_cancelled_run_tells_what_it_wrote(acme, settings):
    settings.HEDGEROW_BATCH_UNITS = 1
    make_unit(acme.editor.actor, acme.space, "api")
    news, run = Poller(acme.viewer), acme.editor.ok("POST", "runs", SCALE)
    work_batch(Batch.objects.earliest("pk").pk)
    assert news() == []
    acme.editor.ok("POST", f"runs/{run['ID']}/cancel", {})
    assert (news(), news.pick("revision.created", "UnitCount")) == (["revision.created"], [1])


def test_a_failed_check_closes_a_gate_and_a_warning_does_not(acme):
    make_trigger(acme.admin.actor, acme.space, "small", "cel-validate", "r.spec.replicas < 9")
    make_trigger(acme.admin.actor, acme.space, "advice", "cel-validate", "false", warn=True)
    news = Poller(acme.viewer)
    drain()
    assert news() == []
    acme.editor.ok("POST", "change-sets", {"Title": "More", "Items": [ITEM]})
    drain()
    assert news() == ["changeset.opened", "gate.closed"]
    [gate] = news.data["gate.closed"]["Gates"]
    assert gate.endswith("/small")
    edit(acme)
    drain()
    assert news() == ["revision.created", "gate.closed"]
    assert news.pick("gate.closed", "Gates", "RevisionNum") == [[gate], 2]
    acme.editor.ok("POST", "runs", {"FunctionInvocations": [invocation("set-replicas", 10)]})
    drain()
    assert news() == ["revision.created", "gate.closed"]


def test_a_request_for_changes_closes_a_gate(acme):
    acme.editor.ok("POST", "change-sets", {"Title": "More", "Items": [ITEM]})
    news = Poller(acme.viewer)
    verdict(acme.approver, "change-requests", Comment="Not 31337")
    assert news() == ["review.changes_requested", "gate.closed"]
    acme.approver.ok("POST", f"{U}/revisions/1/change-requests", {"Comment": "Not 31337"})
    assert news() == ["review.changes_requested", "gate.closed"]
    assert news.data["gate.closed"]["Summary"] == "A gate closed on revision 1 of dev/web: changes-requested"


@pytest.mark.parametrize("gated", [False, True])
def test_a_conflict_of_an_upgrade_closes_a_gate_where_the_space_says_so(acme, gated):
    acme.admin.ok("PATCH", S, {"GateConflicts": gated})
    acme.editor.ok("POST", f"{U}/clone", {"Slug": "copy"})
    acme.editor.ok("PUT", f"{S}/units/copy/data", SCALED.replace("31337", "5").encode(), if_match="*")
    edit(acme)
    news = Poller(acme.viewer)
    acme.editor.ok("POST", f"{S}/upgrade")
    drain()
    assert news() == ["gate.closed"] * gated
    assert not gated or news.pick("gate.closed", "Unit", "Gates") == ["copy", ["conflicts"]]


def test_a_conflict_in_a_change_set_closes_a_gate(acme):
    acme.editor.ok("POST", "change-sets", {"Title": "More", "Items": [ITEM]})
    edit(acme, SCALED.replace("31337", "5"))
    news = Poller(acme.viewer)
    acme.editor.ok("POST", "change-sets/1/update", {})
    drain()
    assert (news(), news.pick("gate.closed", "ChangeSet", "Gates")) == (["gate.closed"], [1, ["conflicts"]])


def test_a_change_set_from_opening_to_merge(acme):
    require_approval(acme)
    news = Poller(acme.viewer)
    acme.editor.ok("POST", "change-sets", {"Title": "<b>{More}</b>", "Items": [ITEM]})
    assert news() == ["changeset.opened", "review.requested"]
    assert news.data["review.requested"]["Summary"] == "Change set 1 (<b>{More}</b>) waits for approval"
    assert "<b>{More}" not in news.browser.get("/orgs/acme/events").text
    item = "change-sets/1/items/dev/web"
    acme.editor.ok("PUT", item, {"Data": SCALED + "# a\n"})
    assert news() == []
    verdict(acme.approver, "approvals")
    acme.editor.ok("PUT", item, {"Data": SCALED})
    assert news() == ["changeset.approved", "review.requested"]
    acme.editor.ok("POST", "change-sets/1/close", {})
    acme.editor.ok("POST", "change-sets/1/reopen", {})
    assert news() == ["changeset.closed", "changeset.opened", "review.requested"]
    verdict(acme.approver, "approvals")
    verdict(acme.editor, "merge")
    drain()
    assert news() == ["changeset.approved", "revision.created", "changeset.merged"]


def test_a_merge_that_a_worker_refuses_is_a_failed_run_and_nothing_else(acme):
    acme.editor.ok("POST", "change-sets", {"Title": "More", "Items": [ITEM]})
    verdict(acme.editor, "merge")
    edit(acme, MANIFEST + "# moved\n")
    news = Poller(acme.viewer)
    drain()
    assert (news(), news.pick("run.failed", "RunKind")) == (["run.failed"], ["Merge"])


def test_releases_and_their_health(shop):
    news = Poller(shop.viewer)
    shop.ship()
    assert news() == ["release.live"]
    for message in ("31337 pods are down", "All pods are down"):
        report = {"Revision": git("rev-parse", "main").strip(), "Health": "Degraded", "Message": message}
        shop.editor.ok("POST", f"{S}/health", report)
    assert (news(), news.pick("release.degraded", "Release", "Space")) == (["release.degraded"], [1, "dev"])
    shop.edit("api", "v: 31337\n")
    number = shop.plan()
    push_edit("dev/api.yaml", "v: 1", "v: 7")
    shop.apply(number, "Failed")
    assert news() == ["revision.created", "run.failed", "release.failed"]


def test_a_schedule_tells_of_drift_and_of_its_failure_once(acme):
    def refresh_twice():
        for _ in range(2):
            UnitState.objects.update(refresh_due_at=timezone.now())
            queue_due_refreshes()
            drain()

    put_on_git(acme.admin.actor, acme.unit)
    acme.editor.carry_out(f"{U}/apply")
    news = Poller(acme.viewer)
    push_edit("dev/web.yaml", "replicas: 2", "replicas: 31337")
    refresh_twice()
    assert (news(), news.pick("drift.found", "Actor", "Ground")) == (["drift.found"], [None, "Schedule"])
    shutil.rmtree(FOLDER)
    refresh_twice()
    assert news() == ["run.failed"]


def test_the_sweeper_tells_what_an_interrupted_action_did(acme):
    news = Poller(acme.viewer)
    with pytest.raises(KeyboardInterrupt), gathered():  # noqa: PT012
        edit(acme)
        raise KeyboardInterrupt
    tend_events()
    assert news() == []
    EventFragment.objects.update(created_at=timezone.now() - timedelta(minutes=2))
    tend_events()
    assert news() == ["revision.created"]


@pytest.mark.postgres
def test_polling_goes_on_across_pages_and_pruning(acme):
    for number in range(2):
        edit(acme, f"{MANIFEST}# {number}\n")
    page = acme.viewer.ok("GET", "events?after=&limit=2")
    first, second = page["Results"]
    [third] = acme.viewer.ok("GET", page["Next"])["Results"]
    assert acme.viewer.ok("GET", f"events?after={second['ID']}")["Results"] == [third]
    for wrong in ("soon", "-1", "9" * 30, "ffffffff-ffff-7fff-bfff-ffffffffffff"):
        assert "Position" in json.dumps(acme.viewer.refused(400, "GET", f"events?after={wrong}"))

    Event.objects.update(created_at=timezone.now() - timedelta(days=31))
    tend_events()
    edit(acme)
    kept = acme.viewer.ok("GET", f"events?after={first['ID']}")["Results"]
    assert [each["Position"] for each in kept] == [3, 4]


def test_an_event_in_no_space_is_for_admins_and_its_actor(acme):
    pollers = [Poller(each) for each in (acme.admin, acme.editor, acme.viewer)]
    acme.editor.ok("POST", "change-sets", {"Title": "Empty"})
    assert [each() for each in pollers] == [["changeset.opened"], ["changeset.opened"], []]
    confined = Api(acme.editor.actor)
    token = Token.objects.filter(digest=Token.digest_of(confined.secret))
    token.update(organization=acme.org, space_ids=[str(acme.space.pk)])
    assert [each["Type"] for each in confined.ok("GET", "events")["Results"]] == ["revision.created"]


def test_redaction_reaches_a_title(acme):
    acme.editor.ok("POST", "change-sets", {"Title": "Use hunter2-hunter2", "Items": [ITEM]})
    assert "hunter2" in json.dumps(acme.admin.ok("GET", "events"))
    acme.admin.ok("POST", "redactions", {"Value": "hunter2-hunter2"})
    drain()
    assert "hunter2" not in json.dumps(acme.admin.ok("GET", "events"))


def test_work_in_pieces_is_told_once(acme, settings, monkeypatch):
    settings.HEDGEROW_BATCH_UNITS = settings.HEDGEROW_BATCH_BYTES = 1
    monkeypatch.setattr("units.search.services.bulk.CHUNK_UNITS", 1)
    require_approval(acme)
    news = Poller(acme.admin)
    acme.admin.ok("POST", f"{S}/clone", {"Slug": "prod"})
    assert news() == ["revision.created", "review.requested"]
    acme.approver.ok("POST", "bulk/approve", {"All": True})
    assert (news(), news.pick("revision.approved", "SpaceCount")) == (["revision.approved"], [2])
    acme.editor.ok("POST", "change-sets", {"Title": "More"})
    acme.editor.ok("POST", "runs", {**SCALE, "ChangeSet": 1})
    drain()
    assert news() == ["changeset.opened", "review.requested"]
    assert news.pick("review.requested", "SpaceCount") == [2]
    acme.editor.ok("POST", "runs", SCALE)
    drain()
    assert news() == ["revision.created", "review.requested"]
    assert news.data["review.requested"]["Summary"] == "2 units in 2 spaces wait for approval"


def test_a_sync_opens_a_change_set_or_fails(acme, tmp_path):
    source = Syncing(acme, tmp_path / "clone")
    acme.admin.ok("PATCH", APP, {"RequiredApprovals": 1})
    news = Poller(acme.viewer)
    source.sync({"web.yaml": manifest(replicas=31337)})
    assert news() == ["changeset.opened", "review.requested"]
    shutil.rmtree(FOLDER)
    source.run(f"{SOURCE}/sync", status="Failed")
    assert (news(), news.pick("run.failed", "Space")) == (["run.failed"], ["app"])


@pytest.mark.slow
def test_a_policy_opens_merges_and_releases(acme):
    make_repository()
    line = Pipeline(acme)
    acme.admin.ok("PATCH", PROD, {"Promotion": {"Automatic": True, "AutoRelease": True}})
    line.edit("api", "v: 31337\n")
    line.ship()
    news = Poller(acme.viewer)
    for _ in range(5):
        follow_policies()
        drain()
    assert news() == ["changeset.opened", "revision.created", "changeset.merged", "release.live"]
    assert news.pick("release.live", "Actor", "Ground", "Space") == [None, "Policy", "prod"]


@pytest.mark.postgres
@pytest.mark.django_db(transaction=True)
@pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite has one writer at a time")
def test_a_poller_gets_an_event_that_is_committed_after_a_later_one(acme):
    news, written, release = Poller(acme.viewer), threading.Event(), threading.Event()

    def slow_writer():
        with transaction.atomic():
            emit(acme.admin.actor, EventType.DRIFT_FOUND, acme.org.pk, [Place(acme.space.pk)])
            written.set()
            release.wait(60)
        connection.close()

    thread = threading.Thread(target=slow_writer)
    thread.start()
    try:
        assert written.wait(60)
        edit(acme)
        assert news() == ["revision.created"]
    finally:
        release.set()
        thread.join()
    assert news() == ["drift.found"]


def test_metrics_count_what_needs_attention(shop, settings):
    settings.HEDGEROW_METRICS_TOKEN = "scrape"
    shop.ship()
    push_edit("dev/api.yaml", "v: 1", "v: 7")
    shop.run(f"{S}/units/api/refresh")
    require_approval(shop)
    shop.approver.ok("POST", f"{U}/revisions/1/approvals", {})
    shop.editor.ok("POST", "change-sets", {"Title": "More", "Items": [ITEM]})
    assert set(Client().get("/metrics", headers={"Authorization": "Bearer scrape"}).text.splitlines()) >= {
        'hedgerow_waiting_reviews{kind="revision"} 2.0',
        'hedgerow_waiting_reviews{kind="change_set"} 1.0',
        "hedgerow_drifted_units 1.0",
        "hedgerow_gated_units 2.0",
        'hedgerow_release_health{health="Unknown"} 1.0',
        'hedgerow_release_health{health="Degraded"} 0.0',
    }


@pytest.mark.parametrize(("took", "later", "counts"), [(0.25, 0, 2), (1, 28, 1), (1, 29, 2)])
def test_only_slow_totals_are_reused_and_only_for_a_while(monkeypatch, took, later, counts):
    clock = SimpleNamespace(now=100, counts=0, monotonic=lambda: clock.now)

    def count():
        clock.now, clock.counts = clock.now + took, clock.counts + 1
        return clock.counts

    monkeypatch.setattr(metrics, "time", clock)
    monkeypatch.setattr(metrics, "count_totals", count)
    totals = metrics.RecentTotals()
    totals.get()
    clock.now += later
    assert totals.get() == counts
