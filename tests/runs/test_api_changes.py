"""Groups, commits, approvals and reverts over REST."""

import pytest

from tests.factories import MANIFEST, drain, invocation, make_space, make_unit

SCALE = {"FunctionInvocations": [invocation("set-replicas", 3)], "DryRun": True}


@pytest.fixture
def preview(acme):
    """The path of a finished preview of dev/web, dev/api and vault/keys."""
    make_unit(acme.editor.actor, acme.space, "api")
    vault = make_space(acme.admin.actor, acme.org, "vault")
    make_unit(acme.admin.actor, vault, "keys", MANIFEST.replace("replicas: 2", "replicas: 1"))
    run = acme.editor.ok("POST", "runs", SCALE)
    drain()
    return f"runs/{run['ID']}"


def test_groups_are_paged_and_select_results(acme, preview):
    first = acme.viewer.ok("GET", f"{preview}/groups?limit=1")
    second = acme.viewer.ok("GET", first["Next"])
    groups = first["Results"] + second["Results"]
    assert [(each["Summary"], each["Units"]) for each in groups] == [("replicas 2 → 3", 2), ("replicas 1 → 3", 1)]
    assert second["Next"] is None
    [result] = acme.viewer.ok("GET", f"{preview}/results?group={groups[1]['Group']}")["Results"]
    assert (result["Unit"], result["Group"]) == ("keys", groups[1]["Group"])


def test_commit_approve_and_revert(acme, preview):
    acme.editor.ok("PUT", "spaces/dev/units/api/data", f"{MANIFEST}# edited\n".encode(), if_match="*")
    problem = acme.editor.refused(409, "POST", f"{preview}/commit")
    assert "dev/api" in problem["detail"]
    assert [(each["Space"], each["Unit"]) for each in problem["Refused"]] == [("dev", "api")]
    acme.editor.refused(400, "POST", f"{preview}/commit", {"Exclude": "dev/api"})

    reply = acme.editor("POST", f"{preview}/commit", {"Exclude": ["dev/api"]})
    assert (reply.status_code, reply.json()["Kind"], f"runs/{reply.json()['OriginID']}") == (202, "Commit", preview)
    drain()
    commit = acme.editor.ok("GET", reply["Location"].removeprefix("/api/v1"))
    assert (commit["Status"], commit["Changed"]) == ("Succeeded", 2)

    acme.admin.ok("PUT", "spaces/vault/roles/approver", {"Role": "viewer"})
    account = acme.approver.ok("POST", f"runs/{commit['ID']}/approvals", {"Comment": "Fine"})
    assert (account["Done"], [each["Unit"] for each in account["Refused"]]) == (1, ["keys"])
    assert acme.viewer.ok("GET", "spaces/dev/units/web")["ApprovedBy"] == ["approver"]

    acme.editor.ok("POST", f"{preview}/revert")
    drain()
    assert acme.viewer("GET", "spaces/dev/units/web/data").content.decode() == MANIFEST


@pytest.mark.parametrize("finish", [False, True])
def test_counts_leave_out_hidden_spaces(acme, preview, finish):
    acme.admin.ok("PUT", "spaces/vault/roles/viewer", {"Role": "none"})
    path = f"runs/{acme.editor.ok('POST', 'runs', SCALE)['ID']}"
    if finish:
        drain()
    for caller, units in ((acme.viewer, 2), (acme.editor, 3)):
        for run in (caller.ok("GET", path), caller.ok("GET", "runs")["Results"][0]):
            assert (run["Total"], run["Done"], run["Changed"]) == (units, units * finish, units * finish)
