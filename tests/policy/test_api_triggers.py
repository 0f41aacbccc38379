"""Triggers and gates over REST."""

from tests.factories import KUBERNETES, drain

UNIT = "spaces/dev/units/web"
TRIGGER = {"Slug": "big", "Event": "Mutation", "ToolchainType": KUBERNETES, "FunctionName": "cel-validate"}


def test_a_failing_trigger_shows_on_the_unit_its_revision_and_their_lists(acme):
    acme.admin.refused(400, "POST", "spaces/dev/triggers", TRIGGER)
    body = {**TRIGGER, "Arguments": [{"Value": "r.spec.replicas > 2"}]}
    assert acme.admin.ok("POST", "spaces/dev/triggers", body)["Gate"] == "trigger/big"
    acme.admin.refused(409, "POST", "spaces/dev/triggers", body)
    drain()
    lists = [acme.viewer.ok("GET", path)["Results"][0] for path in ("units", f"{UNIT}/revisions")]
    for record in (acme.viewer.ok("GET", UNIT), *lists):
        assert ("is false" in record["ApplyGates"]["trigger/big"], record["ApplyWarnings"]) == (True, {})
    assert [each["Trigger"] for each in lists[1]["ValidationResults"]] == ["big"]

    acme.admin.ok("PATCH", "spaces/dev/triggers/big", {"Warn": True})
    unit = acme.viewer.ok("GET", UNIT)
    assert (unit["ApplyGates"], list(unit["ApplyWarnings"])) == ({}, ["trigger/big"])

    assert acme.viewer.ok("GET", "runs")["Results"] == []
    [run] = acme.viewer.ok("GET", "runs?kind=Triggers")["Results"]
    [result] = acme.viewer.ok("GET", f"runs/{run['ID']}/results")["Results"]
    assert (run["Status"], result["TriggerResults"][0]["Line"]) == ("Succeeded", 8)
