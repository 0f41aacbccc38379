"""Saved functions over REST: their versions, and what keeps each."""

from datetime import timedelta

import pytest
from django.utils import timezone

from tests.factories import KUBERNETES, MANIFEST, drain, invocation, make_space, make_unit, make_user
from tests.support.api import Api
from units.models import Run
from units.queue.services import queue_due_runs
from units.store.services.blame import blame_revision
from units.store.services.redactions import redact

WEB, SCALE, BIG = "spaces/dev/units/web", "functions/saved/scale", "functions/saved/big"
COUNT = {"ParameterName": "count", "DataType": "int", "Min": 1}
SET, DOUBLE = 'r["spec"]["replicas"] = params["count"]', 'r["spec"]["replicas"] = 2 * params["count"]'
ABOVE = 'def validate(r):\n  return r["spec"]["replicas"] > {}'
TRIGGER = {"Slug": "t", "ToolchainType": KUBERNETES}


@pytest.fixture
def acme(acme):
    acme.admin.ok("POST", "functions", {"Slug": "scale", "Kind": "Change", "Program": SET, "Parameters": [COUNT]})
    acme.admin.ok("POST", "functions", {"Slug": "big", "Kind": "Check", "Program": ABOVE.format(1)})
    return acme


def steps(name, *values, **more):
    return {"FunctionInvocations": [invocation(name, *values)], **more}


def results(api, run):
    drain()
    return api.ok("GET", f"runs/{run['ID']}/results")["Results"]


def replicas(acme):
    drain()
    acme.unit.refresh_from_db()
    return int(acme.unit.head.text.split("replicas: ")[1].split()[0])


def contributors(acme, unit=WEB):
    drain()
    number = acme.admin.ok("GET", unit)["HeadRevisionNum"]
    return acme.admin.ok("GET", f"{unit}/revisions/{number}/standing")["Contributors"]


def test_it_is_known_only_in_its_organization(acme):
    def saved(api, path):
        return [each["FunctionName"] for each in api.ok("GET", path)["Results"] if "/" in each["FunctionName"]]

    assert saved(acme.viewer, "functions") == ["saved/big", "saved/scale"]
    assert saved(acme.viewer, "/functions") == saved(acme.outsider, "/orgs/other/functions") == []
    acme.outsider.refused(400, "POST", "/orgs/other/runs", steps("saved/big"))
    acme.editor.ok("POST", "runs", steps("saved/big"))
    drain()
    for name in ("saved/big", "saved/big@1"):
        [error] = acme.admin.ok("POST", "/execute", steps(name, ToolchainType=KUBERNETES))["ErrorMessages"]
        assert "unknown function" in error


def test_a_run_keeps_and_names_its_version(acme):
    later = (timezone.now() + timedelta(days=1)).isoformat()
    body = steps("saved/scale", "3", At=later)
    run = acme.editor.ok("POST", "runs", body, idempotency_key="k")
    acme.editor.ok("POST", "invocation-lists", steps("saved/scale", 5, Slug="five"))
    assert acme.admin.ok("PATCH", SCALE, {"Program": DOUBLE})["FunctionVersion"] == 2
    assert acme.editor.ok("POST", "runs", body, idempotency_key="k")["ID"] == run["ID"]
    detail = acme.admin.refused(409, "DELETE", SCALE)["detail"]
    assert f"the invocation list five, the unfinished run {run['ID']}" in detail

    Run.objects.update(not_before=timezone.now() - timedelta(minutes=1))
    queue_due_runs()
    [result] = results(acme.editor, run)
    assert (run["FunctionInvocations"][0]["FunctionVersion"], result["Functions"]) == (1, ["saved/scale@1"])
    assert (replicas(acme), acme.unit.head.details["Functions"]) == (3, ["saved/scale@1"])
    assert acme.unit.head.text == MANIFEST.replace("replicas: 2", "replicas: 3")
    for body, wanted in [({"InvocationList": "five"}, 5), (steps("saved/scale", 4), 8), (steps("saved/scale@1", 4), 4)]:
        acme.editor.ok("POST", "runs", body)
        assert replicas(acme) == wanted


@pytest.mark.parametrize(
    ("step", "words"),
    [
        (invocation("saved/scale", 0), "count: must be at least 1"),
        (invocation("saved/scale"), "count is required"),
        (invocation("saved/scale@7", 1), "has no version 7"),
        (invocation("saved/nothing"), "unknown function"),
        (invocation("saved/a\0"), "unknown function"),
        ({**invocation("set-replicas", 1), "FunctionVersion": 1}, "Only a saved function"),
    ],
)
def test_a_bad_invocation_is_refused(acme, step, words):
    assert words in acme.editor.refused(400, "POST", "runs", {"FunctionInvocations": [step]})["detail"]


def test_a_trigger_moves_only_when_asked_and_then_checks_again(acme):
    def state():
        return acme.viewer.ok("GET", "triggers/t")["FunctionVersion"], list(acme.viewer.ok("GET", WEB)["ApplyGates"])

    acme.admin.ok("POST", "triggers", {**TRIGGER, "FunctionName": "saved/big"})
    acme.admin.ok("PATCH", BIG, {"Program": ABOVE.format(5)})
    acme.admin.ok("PATCH", "triggers/t", {"FunctionName": "saved/big", "WhereResource": "kind = 'Deployment'"})
    drain()
    assert state() == (1, [])
    acme.admin.ok("PATCH", "triggers/t", {"FunctionVersion": 2})
    assert state()[1]
    drain()
    assert state() == (2, ["org-trigger/t"])
    [found] = acme.viewer.ok("GET", f"{WEB}/revisions/1")["ValidationResults"]
    assert (found["FunctionName"], found["FunctionVersion"], found["Passed"]) == ("saved/big", 2, False)

    assert "the trigger t" in acme.admin.refused(409, "DELETE", BIG)["detail"]
    assert acme.admin.ok("PATCH", "triggers/t", {"FunctionName": "no-placeholders"})["FunctionVersion"] is None
    acme.admin.ok("DELETE", BIG)


def test_versions_never_change_and_numbers_are_never_reused(acme):
    assert acme.admin.ok("PATCH", SCALE, {"Program": SET})["FunctionVersion"] == 1
    acme.admin.ok("PATCH", SCALE, {"Program": DOUBLE, "BaseVersion": 1})
    acme.admin.refused(409, "PATCH", SCALE, {"Program": "pass", "BaseVersion": 1})
    acme.admin.refused(400, "PATCH", SCALE, {"Kind": "Check", "Program": ABOVE.format(1)})
    again = {"Slug": "scale", "Kind": "Change", "Program": "pass"}
    acme.admin.refused(409, "POST", "functions", again)
    acme.admin.ok("DELETE", SCALE)
    acme.admin.refused(404, "GET", SCALE)
    assert acme.admin.ok("POST", "functions", again)["FunctionVersion"] == 3
    acme.editor.refused(400, "POST", "runs", steps("saved/scale@1", 1))
    assert [each["Program"] for each in acme.viewer.ok("GET", f"{SCALE}/versions")["Results"]] == ["pass", DOUBLE, SET]
    actions = [each["Action"] for each in acme.admin.ok("GET", "audit")["Results"]]
    assert [each for each in actions if each.startswith("function.")][:3] == [
        "function.create",
        "function.delete",
        "function.update",
    ]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"Program": "x = 1\ny = ("}, "line 2"),
        ({"Kind": "Check"}, "must define validate"),
        ({"Program": "# \0"}, "NUL"),
        ({"Slug": "a@1"}, "Slug must"),
        ({"Toolchains": ["Cobol"]}, "Toolchains must"),
        ({"Parameters": [COUNT, COUNT]}, "declared twice"),
        ({"Parameters": [{**COUNT, "Default": 0}]}, "Default must be at least 1"),
        ({"Parameters": [{**COUNT, "Max": 0}]}, "Min is above Max"),
        ({"Parameters": [{"ParameterName": "a", "DataType": "enum"}]}, "needs EnumValues"),
        ({"Parameters": [{"ParameterName": "a", "Regexp": "("}]}, "not valid"),
    ],
)
def test_a_bad_definition_is_refused(acme, change, words):
    body = {"Slug": "new", "Kind": "Change", "Program": "pass", **change}
    assert words in acme.admin.refused(400, "POST", "functions", body)["detail"]


def test_a_trial_has_typed_parameters_diffs_and_lines_and_stores_nothing(acme, settings):
    settings.HEDGEROW_INTERACTIVE_UNITS = 1
    make_unit(acme.editor.actor, acme.space, "worker")

    def tried(kind, program, **more):
        trial = acme.admin.ok("POST", "functions/try", {"Kind": kind, "Program": program, **more})
        assert trial["Total"] == 2
        [result] = trial["Results"]
        return result

    assert "+  replicas: 9" in tried("Change", SET, Parameters=[{**COUNT, "Default": 9}])["Diff"]
    assert tried("Change", 'x = 1\nr["no"]["such"] = 1')["Line"] == 2
    assert tried("Check", 'def validate(r):\n  x = 1\n  return r["no"]')["Line"] == 3
    parameters = [COUNT, {"ParameterName": "on", "DataType": "bool"}, {"ParameterName": "note", "Required": False}]
    program = 'def extract(r):\n  return [{"Path": "kind", "Value": repr(params)}]'
    read = tried("Read", program, Parameters=parameters, Arguments=[{"Value": "4"}, {"Value": "true"}])
    assert read["Outputs"]["AttributeValueList"][0]["Value"] == '{"count": 4, "on": True, "note": None}'
    assert (replicas(acme), Run.objects.count()) == (2, 0)


@pytest.mark.parametrize("route", ["run", "commit", "proposed", "into", "trigger", "clone"])
def test_its_writers_are_contributors_to_what_it_changes(acme, route):
    Api(make_user("second", acme.org, "admin")).ok("PATCH", SCALE, {"Description": "Scales"})
    other, editor, unit = Api(make_user("other", acme.org, "admin")), acme.editor, WEB
    trigger = {**TRIGGER, **invocation("saved/scale", 2)}
    if route == "trigger":
        other.ok("POST", "triggers", trigger)
        drain()
        assert contributors(acme) == ["editor"]
        editor.ok("PUT", f"{WEB}/data", MANIFEST.replace("replicas: 2", "replicas: 9").encode(), if_match="*")
        assert (replicas(acme), acme.unit.head.description) == (2, "Triggers: t (saved/scale@2)")
    elif route == "clone":
        other.ok("POST", "triggers", {**trigger, **invocation("saved/scale", 3), "Event": "PostClone"})
        make_space(other.actor, acme.org, "prod")
        editor.ok("POST", f"{WEB}/clone", {"Space": "prod"})
        unit = "spaces/prod/units/web"
    else:
        into = editor.ok("POST", "change-sets", {"Title": "Scale"}) if route == "into" else {}
        options = {"DryRun": route in ("commit", "proposed"), "ChangeSet": into.get("Number")}
        run = editor.ok("POST", "runs", steps("saved/scale", 3, **options))
        drain()
        if route == "commit":
            editor.ok("POST", f"runs/{run['ID']}/commit", {})
        if route == "proposed":
            into = editor.ok("POST", "change-sets", {"Title": "Scale", "Run": run["ID"]})
        if into:
            path = f"change-sets/{into['Number']}"
            editor.ok("POST", f"{path}/merge", {"Digest": editor.ok("GET", path)["Digest"]})
    assert contributors(acme, unit) == ["admin", "editor", "second"]


def test_a_redacted_version_no_longer_runs(acme):
    acme.admin.ok("PATCH", BIG, {"Program": 'def validate(r):\n  return "hunter2-hunter2" not in str(r)'})
    acme.admin.ok("POST", "triggers", {**TRIGGER, "FunctionName": "saved/big"})
    redact(actor=acme.admin.actor, organization=acme.org, value="hunter2-hunter2")
    drain()
    latest = acme.viewer.ok("GET", BIG)
    assert (latest["Redacted"], "hunter2" in latest["Program"]) == (True, False)
    assert "redacted" in acme.viewer.ok("GET", WEB)["ApplyGates"]["org-trigger/t"]
    acme.editor.refused(400, "POST", "runs", steps("saved/big"))


def test_hedge_runs_it(acme, hedge):
    acme.admin.ok("PATCH", SCALE, {"Program": DOUBLE})
    hedge("run", "saved/scale@1", "5")
    assert replicas(acme) == 5


def test_each_run_onto_an_item_is_named_in_the_merged_revision(acme):
    number = acme.editor.ok("POST", "change-sets", {"Title": "Scale"})["Number"]
    for each in (steps("set-replicas", 5), steps("saved/scale", 3)):
        results(acme.editor, acme.editor.ok("POST", "runs", {**each, "ChangeSet": number}))
    path = f"change-sets/{number}"
    acme.editor.ok("POST", f"{path}/merge", {"Digest": acme.editor.ok("GET", path)["Digest"]})
    assert (replicas(acme), acme.unit.head.details["Functions"]) == (3, ["set-replicas", "saved/scale@1"])
    blamed = blame_revision(actor=acme.editor.actor, revision=acme.unit.head)
    assert {each.means for each in blamed} == {"", "set-replicas, saved/scale@1"}
