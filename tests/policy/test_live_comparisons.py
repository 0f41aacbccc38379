"""Checks against the live revision: through runs, triggers and change sets, and when what is live moves."""

import pytest

from functions.toolchains.table import parse_config
from tests.factories import KUBERNETES, MANIFEST, drain, invocation
from tests.policy.test_gates import once_after_work
from tests.support.shelf import TARGET, shelf  # noqa: F401
from units.delivery.services.state_rows import StateRows
from units.models import Trigger, Unit
from units.policy.queries.context import function_contexts
from units.policy.queries.gates import PENDING
from units.policy.queries.trigger_runner import TriggerRunner
from units.runs.jobs.triggers import TriggersHandler
from units.store.services.revisions import save_text

pytestmark = pytest.mark.postgres

U, GATE = "spaces/dev/units/app", "trigger/still"
FIRST = MANIFEST + "  selector:\n    matchLabels: {app: one}\n"
SECOND = FIRST.replace("app: one", "app: two")


@pytest.fixture
def api(acme, shelf):  # noqa: F811
    acme.admin.go_on(TARGET, KUBERNETES, FIRST)
    return acme.admin


def guard(api, **fields):
    trigger = {"Slug": "still", "ToolchainType": KUBERNETES, "FunctionName": "vet-immutable", **fields}
    api.ok("POST", "spaces/dev/triggers", trigger)
    drain()


def save(api, text):
    save_text(actor=api.actor, unit=Unit.objects.get(slug="app"), text=text, base_number=None)


def gates(api, number=None):
    return api.ok("GET", f"{U}/revisions/{number}" if number else U)["ApplyGates"]


def go_live(number):
    """As a worker does at the end of an apply, but leaving the checks that follow in the queue."""
    unit = Unit.objects.get(slug="app")
    rows = StateRows([unit])
    unit.live_revision_number = number
    rows.write()


def test_a_run_and_the_editor_compare_with_what_was_applied(api):
    api.carry_out(f"{U}/apply")
    save(api, SECOND)
    body = {"FunctionInvocations": [invocation("vet-disruption", "High")], "Where": "Slug = 'app'"}
    [result] = api.carry_out("runs", body)["Outputs"]["ValidationResult"]
    assert "High disruption: differs from live revision 1" in result["Details"][0]
    guard(api)
    [problem] = [each for each in api.ok("POST", f"{U}/check", {"Data": SECOND})["Problems"] if each["Check"] == GATE]
    assert problem["Line"] == len(SECOND.splitlines())
    assert api.ok("POST", f"{U}/check", {"Data": FIRST})["Passed"]


def test_a_pass_does_not_outlive_what_it_was_compared_with(api):
    guard(api)
    save(api, SECOND)
    drain()
    [result] = api.ok("GET", f"{U}/revisions/2")["ValidationResults"]
    assert (result["Passed"], result["Details"][0][:20]) == (True, "No revision was live")
    go_live(1)
    assert (gates(api, 1), gates(api)) == ({}, {GATE: PENDING})
    drain()
    assert "differs from live revision 1" in gates(api)[GATE]


def test_a_failure_goes_when_the_unit_is_destroyed(api):
    guard(api)
    api.carry_out(f"{U}/apply")
    save(api, SECOND)
    drain()
    api.refused(409, "POST", f"{U}/apply")
    api.carry_out(f"{U}/destroy", {"AllowDestructive": True})
    assert gates(api) == {}


def test_a_check_that_an_apply_overtakes_is_run_again(api, monkeypatch):
    guard(api)
    save(api, SECOND)
    once_after_work(monkeypatch, TriggersHandler, lambda: go_live(1))
    drain()
    assert "differs from live revision 1" in gates(api)[GATE]


def test_an_open_change_set_is_checked_again(api):
    guard(api)
    item = {"Space": "dev", "Unit": "app", "Data": SECOND}
    path = f"change-sets/{api.ok('POST', 'change-sets', {'Title': 'Rename', 'Items': [item]})['Number']}"
    assert api.ok("GET", path)["Gates"] == {}
    api.carry_out(f"{U}/apply")
    assert "differs from live revision 1" in api.ok("GET", path)["Gates"][GATE]


def test_a_runner_that_was_not_given_the_unit_fails_closed(api):
    guard(api)
    unit = Unit.objects.get(slug="app")
    text, context = parse_config(KUBERNETES, FIRST), function_contexts([unit])[unit.pk]
    found = [TriggerRunner(given).validate([Trigger.objects.get()], text, context)[0] for given in ([unit], [])]
    assert [(each["Passed"], each["Broken"]) for each in found] == [(True, False), (False, True)]


def test_a_clone_has_nothing_live_and_its_source_has(api):
    api.carry_out(f"{U}/apply")
    save(api, SECOND)
    guard(api, Event="PostClone")
    api.ok("POST", f"{U}/clone", {"Space": "dev", "Slug": "copy"})
    api.ok("PATCH", "spaces/dev/triggers/still", {"Event": "PreClone"})
    assert "live revision 1" in api.refused(409, "POST", f"{U}/clone", {"Space": "dev", "Slug": "other"})["detail"]
