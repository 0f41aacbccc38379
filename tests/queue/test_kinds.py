"""The table of run kinds, runs that wait for a time, and the periodic jobs."""

from datetime import timedelta
from typing import TypedDict

import pytest
from django.utils import timezone

from console.web.core.addresses import link
from tests.factories import drain, invocation
from tests.support.api import Api
from units.models import Batch, Role, Run, Token, Unit
from units.queue import periodic
from units.queue.kinds import KINDS, RunKind
from units.queue.leases import claim
from units.queue.services import queue_due_runs
from units.runs.jobs.slices import in_slices
from units.runs.queries.requests import request_for
from units.runs.services.results import new_result
from units.runs.services.runs import start_run
from units.store.services.redactions import redact

pytestmark = pytest.mark.postgres

SCALE = {"FunctionInvocations": [invocation("set-replicas", 7)]}


class WeighParameters(TypedDict):
    Most: int


class WeighHandler:
    def __init__(self, run, parameters, units):
        self.run, self.most = run, parameters["Most"]

    def work(self, unit):
        return [f"{unit.slug} is too heavy."] * (unit.head.size > self.most)

    def store(self, done):
        return [new_result(self.run, unit, errors) for unit, errors in done]


def test_a_new_kind_needs_only_its_entry(site, monkeypatch):
    kind = RunKind(name="Weigh", parameters=WeighParameters, execute=in_slices(WeighHandler))
    monkeypatch.setitem(KINDS, kind.name, kind)
    admin = site.users["admin"]
    run = Run(
        organization=site.org, kind=kind.name, needed_role=Role.VIEWER, parameters={"Most": 1}, **admin.as_fields()
    )
    start_run(run, Unit.objects.all())

    lease = claim(run.batches.get().pk)
    redact(actor=admin, organization=site.org, value="a-secret-value")
    assert not lease.batch.exists()
    drain()
    assert "web is too heavy." in site.client("viewer").get(link(run)).text
    assert link(run) in site.client("viewer").get(link(site.org, "runs") + "?kind=Weigh").text


def in_an_hour():
    return (timezone.now() + timedelta(hours=1)).isoformat()


def let_time_pass():
    Run.objects.exclude(not_before=None).update(not_before=timezone.now() - timedelta(seconds=1))
    queue_due_runs()
    drain()


def test_a_waiting_run_works_on_the_heads_of_its_time_and_holds_nothing_up(acme):
    run = acme.editor.ok("POST", "runs", {**SCALE, "At": in_an_hour()})
    assert (run["Status"], run["Total"], run["UnservedQueues"], bool(run["At"])) == ("Queued", 1, [], True)
    assert {queue["Waiting"] for queue in acme.admin.ok("GET", "workers")["Queues"]} == {0}
    acme.editor.ok("PUT", "spaces/dev/units/web/data", acme.unit.head.text.encode() + b"# later\n", **{"If-Match": "*"})
    let_time_pass()
    text = acme.editor("GET", "spaces/dev/units/web/data").text
    assert ("replicas: 7" in text, text.endswith("# later\n")) == (True, True)


def test_a_waiting_run_can_be_cancelled(acme):
    run = acme.editor.ok("POST", "runs", {**SCALE, "At": in_an_hour()})
    assert acme.editor.ok("POST", f"runs/{run['ID']}/cancel")["Status"] == "Cancelled"
    let_time_pass()
    assert acme.editor.ok("GET", "spaces/dev/units/web")["HeadRevisionNum"] == 1


def test_a_unit_deleted_while_its_run_waits_is_passed_over(acme):
    run = acme.editor.ok("POST", "runs", {**SCALE, "At": in_an_hour()})
    acme.editor.ok("DELETE", "spaces/dev/units/web")
    let_time_pass()
    ended = acme.editor.ok("GET", f"runs/{run['ID']}")
    assert (ended["Status"], ended["Total"], Batch.objects.count()) == ("Succeeded", 0, 0)


def test_a_time_that_has_passed_is_refused(acme):
    assert "has passed" in acme.editor.refused(400, "POST", "runs", {**SCALE, "At": "2020-01-01T00:00:00Z"})["detail"]


def test_the_run_form_takes_a_time_and_the_page_shows_it(site):
    data = {"step": "s0", "s0-function": "get-replicas", "start": "1", "nonce": "n", "at": "2999-01-02T03:04"}
    assert (
        "starts at 2999-01-02 03:04 UTC"
        in site.client("viewer").post(link(site.unit, "new-run"), data, follow=True).text
    )


def test_a_waiting_runs_command_waits_too(site):
    run = site.run(invocation("get-replicas"), finish=False, not_before=timezone.now() + timedelta(days=1))
    assert request_for(site.users["viewer"], run).body["At"] == run.not_before.isoformat()


def test_a_failing_periodic_job_stops_no_other(monkeypatch, caplog):
    done = []
    monkeypatch.setattr(periodic, "close_old_connections", lambda: None)
    monkeypatch.setattr(periodic, "PERIODIC_JOBS", [lambda: 1 / 0, lambda: done.append(1)])
    periodic.do_periodic_jobs()
    assert (done, "ZeroDivisionError" in caplog.text) == ([1], True)


def test_a_waiting_run_does_not_outlast_its_token(acme):
    leaked = Api(acme.editor.actor)
    run = leaked.ok("POST", "runs", {**SCALE, "At": in_an_hour()})
    token = Token.objects.filter(digest=Token.digest_of(leaked.secret))
    token.update(expires_at=timezone.now() + timedelta(minutes=5))
    assert "expires before" in leaked.refused(400, "POST", "runs", {**SCALE, "At": in_an_hour()})["detail"]
    acme.editor.ok("DELETE", f"/tokens/{token.get().pk}")
    let_time_pass()
    assert acme.editor.ok("GET", f"runs/{run['ID']}")["Status"] == "Cancelled"
    assert "revoked" in acme.admin.ok("GET", "audit?action=run.cancel")["Results"][0]["Details"]["Reason"]


def test_a_redaction_cancels_the_waiting_runs_that_would_write_the_value(acme):
    steps = [[invocation("set-env-var", "web", "PW", value)] for value in ("hunter2-secret", "harmless")]
    runs = [acme.editor.ok("POST", "runs", {"FunctionInvocations": each, "At": in_an_hour()}) for each in steps]
    redact(actor=acme.admin.actor, organization=acme.org, value="hunter2-secret")
    let_time_pass()
    assert [acme.editor.ok("GET", f"runs/{run['ID']}")["Status"] for run in runs] == ["Cancelled", "Succeeded"]
