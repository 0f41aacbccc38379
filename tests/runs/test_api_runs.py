"""Starting, reading and cancelling runs."""

import pytest

from tests.factories import MANIFEST, drain, invocation, make_space, make_unit

SCALE = {"FunctionInvocations": [invocation("set-replicas", 3)]}


@pytest.mark.parametrize(("scope", "total"), [({}, 3), ({"Space": "dev"}, 2), ({"Space": "dev", "Unit": "web"}, 1)])
def test_a_run_covers_its_scope(acme, scope, total):
    make_unit(acme.editor.actor, acme.space, "api")
    make_unit(acme.editor.actor, make_space(acme.admin.actor, acme.org, "prod"))
    started = acme.editor("POST", "runs", {**SCALE, **scope})
    assert (started.status_code, started.json()["Status"]) == (202, "Queued")
    drain()
    run = acme.viewer.ok("GET", f"http://testserver{started['Location']}?wait=30")
    assert (run["Status"], run["Total"], run["Changed"]) == ("Succeeded", total, total)
    assert run["FunctionInvocations"] == SCALE["FunctionInvocations"]


@pytest.mark.parametrize(
    ("status", "fields", "words"),
    [
        (400, {"FunctionInvocations": []}, "at least one"),
        (400, {"FunctionInvocations": [invocation("get-replicas"), invocation("nope")]}, "FunctionInvocations[1]"),
        (400, {"FunctionInvocations": [invocation("set-replicas", "many")]}, "whole number"),
        (400, {"FunctionInvocations": [invocation("set-replicas", [1])]}, "FunctionInvocations[0]"),
        (400, {"FunctionInvocations": [invocation("set-label", "a", "\ud800")]}, "surrogate"),
        (400, {"FunctionInvocations": [{"FunctionName": "x", "Arguments": [{"V": 1}]}]}, "[0].Arguments[0].V"),
        (400, {"FunctionInvocations": [invocation("get-replicas")] * 101}, "HEDGEROW_MAX_INVOCATIONS"),
        (400, {"Unit": "web"}, "Space"),
        (404, {"Space": ""}, "space"),
        (404, {"Space": "dev", "Unit": "missing"}, "unit"),
    ],
)
def test_a_bad_run_is_not_queued(acme, status, fields, words):
    assert words in acme.editor.refused(status, "POST", "runs", {**SCALE, **fields})["detail"]
    assert acme.editor.ok("GET", "runs")["Results"] == []


def test_a_dry_run_shows_its_diff_and_writes_nothing(acme):
    run = acme.editor.ok("POST", "runs", {**SCALE, "DryRun": True})
    drain()
    [result] = acme.viewer.ok("GET", f"runs/{run['ID']}/results")["Results"]
    assert "+  replicas: 3  # one per zone" in result["Diff"]
    assert acme.viewer("GET", "spaces/dev/units/web/data").text == MANIFEST


def test_an_idempotency_key_names_one_run(acme):
    first, again = (acme.editor.ok("POST", "runs", SCALE, idempotency_key="deploy-7") for _ in range(2))
    assert first["ID"] == again["ID"]
    acme.editor.refused(409, "POST", "runs", {**SCALE, "DryRun": True}, idempotency_key="deploy-7")


def test_a_cancelled_run_writes_nothing_more(acme):
    run = f"runs/{acme.editor.ok('POST', 'runs', SCALE)['ID']}"
    assert acme.editor.ok("GET", f"{run}?wait=0.05")["Status"] == "Queued"
    assert acme.editor.ok("POST", f"{run}/cancel")["Status"] == "Cancelled"
    drain()
    assert acme.viewer.ok("GET", "spaces/dev/units/web")["HeadRevisionNum"] == 1
