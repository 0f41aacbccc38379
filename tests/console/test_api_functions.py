"""The function API."""

import base64
import json
import uuid

import pytest

from tests.factories import KUBERNETES, MANIFEST, invocation


def request(*invocations, data=None, **fields):
    encoded = base64.encodebytes(data or MANIFEST.encode()).decode()
    return {"ToolchainType": KUBERNETES, "ConfigData": encoded, "FunctionInvocations": invocations, **fields}


def test_signatures_and_paths(acme):
    signatures = acme.viewer.ok("GET", f"/functions?toolchain={KUBERNETES}")["Results"]
    assert {row["FunctionName"]: row["Mutating"] for row in signatures}["set-image"] is True
    assert "spec.replicas" in acme.viewer("GET", f"/paths?toolchain={KUBERNETES}").text
    for route in ("functions", "paths"):
        assert KUBERNETES in acme.viewer.refused(400, "GET", f"/{route}?toolchain=COBOL")["detail"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_execute_edits_and_reports(acme, encoding):
    unit_id = str(uuid.uuid4())
    calls = invocation("set-replicas", 3), invocation("get-replicas")
    reply = acme.viewer.ok("POST", "/execute", request(*calls, data=MANIFEST.encode(encoding), UnitID=unit_id))
    assert base64.b64decode(reply["ConfigData"]) == MANIFEST.replace("replicas: 2", "replicas: 3").encode(encoding)
    assert [found["Value"] for found in json.loads(base64.b64decode(reply["Outputs"]["AttributeValueList"]))] == [3]
    assert (reply["Success"], reply["Mutators"]) == (True, [0])
    assert (reply["UnitID"], reply["SpaceID"]) == (unit_id, str(uuid.UUID(int=0)))


def test_null_is_the_zero_value(acme):
    nulls = dict.fromkeys(["ConfigData", "LiveState", "NumFilters", "UnitLabels", "ApprovedBy", "UnitID", "New"])
    reply = acme.viewer.ok("POST", "/execute", request({"FunctionName": "get-replicas", "Arguments": None}, **nulls))
    assert (reply["Success"], reply["ConfigData"]) == (True, "")


@pytest.mark.parametrize(
    "call",
    [invocation("nope"), invocation("set-replicas", 1.5), invocation("set-replicas", None), invocation("set-replicas")],
)
def test_a_bad_invocation_is_a_reply_not_a_refusal(acme, call):
    reply = acme.viewer.ok("POST", "/execute", request(call, invocation("set-replicas", 3)))
    assert (reply["Success"], len(reply["ErrorMessages"]), reply["Mutators"]) == (False, 1, [1])


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"ToolchainType": "COBOL"}, "ToolchainType"),
        ({"ConfigData": "not base64!"}, "ConfigData"),
        ({"data": b"a: b: c\n"}, "ConfigData"),
        ({"UnitID": 5}, "UnitID"),
    ],
)
def test_a_bad_request_names_its_field(acme, fields, field):
    assert acme.viewer.refused(400, "POST", "/execute", request(**fields))["Errors"][0]["Field"] == field


def test_execute_takes_where_resource_and_the_fields_that_other_clients_send(acme):
    two = MANIFEST + "---\n" + MANIFEST.replace("name: web", "name: api")
    request = {
        "ToolchainType": KUBERNETES,
        "ConfigData": base64.b64encode(two.encode()).decode(),
        "FunctionInvocations": [{**invocation("set-replicas", 7), "WhereResource": "kind = 'Deployment'"}],
        "WhereResource": "metadata.name = 'api'",
        "CastStringArgsToScalars": True,
        "CombineValidationResults": False,
        "UnitLabels": {"tier": None},
        "LiveState": None,
    }
    web, api = base64.b64decode(acme.viewer.ok("POST", "/execute", request)["ConfigData"]).split(b"---")
    assert (b"replicas: 2" in web, b"replicas: 7" in api) == (True, True)
    refusal = acme.viewer.refused(400, "POST", "/execute", {**request, "WhereResource": "kind ="})
    assert refusal["Errors"][0]["Field"] == "WhereResource"


def test_execute_takes_and_returns_plain_text(acme):
    text = f"\ufeff# größer\n{MANIFEST}".replace("\n", "\r\n")
    body = {"ToolchainType": KUBERNETES, "Data": text, "FunctionInvocations": [invocation("set-replicas", 3)]}
    reply = acme.viewer.ok("POST", "/execute", body)
    assert reply["Data"] == base64.b64decode(reply["ConfigData"]).decode() == text.replace("replicas: 2", "replicas: 3")
    assert acme.viewer.ok("POST", "/execute", request(data=MANIFEST.encode("utf-16")))["Data"].endswith(MANIFEST)
    for refused in (request(Data=text), {**body, "Data": "a: ["}):
        assert acme.viewer.refused(400, "POST", "/execute", refused)["Errors"][0]["Field"] == "Data"


def test_execute_takes_the_live_revision_from_other_data(acme):
    def execute(other_data, call=invocation("vet-disruption", "Low")):  # noqa: B008
        return acme.viewer.ok("POST", "/execute", request(call, OtherData=other_data))

    live = MANIFEST.replace("replicas: 2", "replicas: 3")
    for given in (live, base64.b64encode(live.encode()).decode()):
        [result] = json.loads(
            base64.b64decode(execute({"LastReleasedRevisionNum": given})["Outputs"]["ValidationResult"])
        )
        assert [each["Path"] for each in result["FailedAttributes"]] == ["spec.replicas"]
    assert "under LastReleasedRevisionNum" in execute({"Live": live})["ErrorMessages"][0]
    assert execute([1], invocation("get-replicas"))["Success"]
