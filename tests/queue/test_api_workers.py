"""Heartbeats and queue depth, as admins, runs and Prometheus show them."""

from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from tests.factories import drain, invocation, make_space, make_unit
from units.models import Batch, Heartbeat, Organization, ProcessKind, Run
from units.queue.leases import claim

pytestmark = pytest.mark.postgres

GET = {"FunctionInvocations": [invocation("get-replicas")]}


def heard(queues, seconds_ago=0, kind=ProcessKind.WORKER):
    seen_at = timezone.now() - timedelta(seconds=seconds_ago)
    return Heartbeat.objects.create(kind=kind, host="box", pid=7, queues=queues, seen_at=seen_at)


@pytest.fixture
def busy(acme):
    """Acme has a batch that has waited a minute and one in hand. Another organization has one that waited longer."""
    drain()
    waiting, held = (acme.viewer.ok("POST", "runs", GET)["ID"] for _ in range(2))
    claim(Batch.objects.get(run=held).pk)
    rival = acme.outsider.actor
    make_unit(rival, make_space(rival, Organization.objects.get(slug="other")))
    theirs = acme.outsider.ok("POST", "/orgs/other/runs", GET)["ID"]
    for run, seconds in [(waiting, 60), (held, 600), (theirs, 6000)]:
        Run.objects.filter(pk=run).update(created_at=timezone.now() - timedelta(seconds=seconds))
    heard(["interactive", "fleet"])
    heard(["targets"], seconds_ago=40)
    heard([], kind=ProcessKind.SWEEPER)
    return acme


def test_admins_see_every_process_and_only_their_own_work(busy):
    load = busy.admin.ok("GET", "workers")
    assert [(each["Kind"], each["Alive"]) for each in load["Processes"]] == [
        ("Worker", True),
        ("Worker", False),
        ("Sweeper", True),
    ]
    assert [(each["Name"], each["Workers"], each["Waiting"], each["Running"]) for each in load["Queues"]] == [
        ("interactive", 1, 1, 1),
        ("fleet", 1, 0, 0),
        ("targets", 0, 0, 0),
    ]
    assert 60 <= load["Queues"][0]["OldestWaitSeconds"] < 600
    busy.approver.refused(403, "GET", "workers")
    busy.outsider.refused(404, "GET", "workers")


def test_a_run_says_that_no_worker_serves_its_queue(acme):
    browser = Client()
    browser.force_login(acme.viewer.actor.user)
    heard(["fleet"])
    heard(["interactive"], seconds_ago=40)
    run = acme.viewer.ok("POST", "runs", GET)
    page, warning = f"/orgs/acme/runs/{run['ID']}", "No worker serves the interactive queue"
    assert run["UnservedQueues"] == ["interactive"]
    assert warning in browser.get(page).text
    heard(["interactive"])
    assert acme.viewer.ok("GET", f"runs/{run['ID']}")["UnservedQueues"] == []
    assert warning not in browser.get(page).text


def test_metrics_need_their_token_and_name_no_tenant(busy, client, settings):
    assert client.get("/metrics", headers={"Authorization": "Bearer "}).status_code == 404
    settings.HEDGEROW_METRICS_TOKEN = "scraper"
    for wrong in ("", "Bearer é", f"Bearer {busy.admin.secret}"):
        assert client.get("/metrics", headers={"Authorization": wrong}).status_code == 401
    busy.viewer.ok("GET", "spaces/dev")
    client.generic("ACME", "/acme")
    text = client.get("/metrics", headers={"Authorization": "Bearer scraper"}).text
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]

    def value(name, **labels):
        [found] = [each.value for each in samples if (each.name, each.labels) == (f"hedgerow_{name}", labels)]
        return found

    assert value("queue_waiting_batches", queue="interactive") == 2
    assert value("queue_oldest_wait_seconds", queue="interactive") >= 6000
    assert [value("queue_workers", queue=name) for name in ("fleet", "targets")] == [1, 0]
    assert (value("sweepers"), value("runs", kind="Functions", status="Queued")) == (1, 3)
    route = "api/v1/orgs/<str:org>/spaces/<str:space>"
    assert value("http_requests_total", route=route, method="GET", status="200") == 1
    assert "acme" not in text.lower()
