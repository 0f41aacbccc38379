"""What pruning removes, what it keeps, and what a pruned run answers."""

from datetime import timedelta

import pytest
from django.apps import apps
from django.contrib.sessions.models import Session
from django.db.models import F
from django.test import Client
from django.utils import timezone

from tests.factories import drain, invocation, make_space, make_unit
from tests.support.repository import put_on_git
from units.models import Discovered, Heartbeat, Operation, Progress, Run, RunResult
from units.runs.jobs import pruning

pytestmark = pytest.mark.postgres

U = "spaces/dev/units/web"


def scale(acme, replicas, **fields):
    run = acme.editor.ok("POST", "runs", {"FunctionInvocations": [invocation("set-replicas", replicas)], **fields})
    drain()
    return f"runs/{run['ID']}"


def prune_after(**time):
    """Move every run into the past, and prune until nothing is left to do. Return the number of steps."""
    Run.objects.update(**{name: F(name) - timedelta(**time) for name in ("created_at", "finished_at", "pruned_at")})
    return next(step for step in range(100) if not pruning.prune())


def test_old_results_go_in_steps_and_all_history_stays(acme, monkeypatch):
    monkeypatch.setattr(pruning, "STEP_ROWS", 2)
    old = scale(acme, 5)
    acme.approver.ok("POST", f"{old}/approvals", {})
    for replicas in range(4):
        scale(acme, replicas, DryRun=True)
    run = Run.objects.get(pk=old.removeprefix("runs/"))
    operation = Operation.objects.create(run=run, unit=acme.unit, revision_number=1)
    operation.progress.create(resource="web")
    run.discovered.create()
    assert prune_after(days=89) == 0
    pruned = {RunResult, Operation, Progress, Discovered}
    prune_after(days=2)
    recent = scale(acme, 6)
    kept = {model: model.objects.count() for model in set(apps.get_app_config("units").get_models()) - pruned}

    assert prune_after(hours=1) > 3
    assert {model.__name__: model.objects.count() for model in pruned if model.objects.exists()} == {"RunResult": 1}
    assert {model: model.objects.count() for model in kept} == kept
    assert acme.viewer.ok("GET", recent)["PrunedAt"] is None
    shown = acme.viewer.ok("GET", old)
    assert (bool(shown["PrunedAt"]), shown["Changed"]) == (True, 1)
    assert acme.viewer.ok("GET", f"{U}/revisions/2")["ApprovedBy"] == ["approver"]


@pytest.mark.parametrize(("step", "dry_run"), [("commit", True), ("revert", False), ("approvals", False)])
def test_a_pruned_run_says_so_and_refuses_what_needs_its_results(acme, step, dry_run):
    run = scale(acme, 5, DryRun=dry_run)
    prune_after(days=91)
    assert "were pruned" in acme.approver.refused(409, "POST", f"{run}/{step}", {})["detail"]
    assert acme.viewer.ok("GET", f"{run}/results")["Results"] == []
    browser = Client()
    browser.force_login(acme.approver.actor.user)
    assert "results were pruned on" in browser.get(f"/orgs/acme/{run}").text


def test_a_pruned_plan_cannot_be_applied(acme):
    put_on_git(acme.admin.actor, acme.unit)
    plan = acme.editor.ok("POST", f"{U}/plan")["ID"]
    drain()
    prune_after(days=91)
    assert "were pruned" in acme.editor.refused(409, "POST", f"{U}/apply", {"Plan": plan})["detail"]
    browser = Client()
    browser.force_login(acme.viewer.actor.user)
    assert "results were pruned on" in browser.get(f"/orgs/acme/runs/{plan}").text


@pytest.mark.parametrize(("step", "dry_run", "head"), [("commit", True, 2), ("revert", False, 3)])
def test_work_that_was_queued_in_time_still_finds_the_results(acme, step, dry_run, head):
    sequel = acme.editor.ok("POST", f"{scale(acme, 5, DryRun=dry_run)}/{step}", {})
    prune_after(days=91)
    prune_after(days=1)
    drain()
    assert acme.viewer.ok("GET", U)["HeadRevisionNum"] == head
    prune_after(seconds=1)
    assert [str(result.run_id) for result in RunResult.objects.all()] == [sequel["ID"]]


def test_a_pruned_run_does_not_count_hidden_units(acme):
    make_unit(acme.admin.actor, make_space(acme.admin.actor, acme.org, "vault"))
    acme.admin.ok("PUT", "spaces/vault/roles/viewer", {"Role": "none"})
    run = scale(acme, 5)
    prune_after(days=91)
    prune_after(days=1)
    assert [caller.ok("GET", run)["Total"] for caller in (acme.viewer, acme.admin)] == [1, 2]


def test_keeping_results_forever_still_clears_sessions_and_heartbeats(acme, settings):
    settings.HEDGEROW_KEEP_RESULTS_DAYS = None
    run = scale(acme, 5)
    for name, hours in [("old", -2), ("new", 2)]:
        moment = timezone.now() + timedelta(hours=hours)
        Session.objects.create(session_key=name, expire_date=moment)
        Heartbeat.objects.create(host=name, pid=1, seen_at=moment)
    prune_after(days=9000)
    assert len(acme.viewer.ok("GET", f"{run}/results")["Results"]) == 1
    assert (Session.objects.get().pk, Heartbeat.objects.get().host) == ("new", "new")
