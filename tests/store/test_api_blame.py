"""Blame names the revision, the person and the means."""

from tests.factories import MANIFEST, drain, invocation

UNIT = "spaces/dev/units/web"


def blame(api, unit=UNIT, query=""):
    rows = api.ok("GET", f"{unit}/blame{query}")["Results"]
    return {row["Path"]: (row["RevisionNum"], row["Author"], row["Source"], row["Via"]) for row in rows}


def test_each_value_goes_to_its_last_writer(acme):
    edited = MANIFEST.replace("replicas: 2", "replicas: 3").replace('"', "'").encode()
    acme.approver.ok("PUT", f"{UNIT}/data", edited, **{"If-Match": "*"})
    steps = [invocation("set-namespace", "prod"), invocation("set-label", "tier", "web")]
    acme.admin.ok("POST", "runs", {"FunctionInvocations": steps})
    drain()
    trigger = {"Slug": "owner", "Event": "Mutation", "ToolchainType": "Kubernetes/YAML"}
    acme.admin.ok("POST", "spaces/dev/triggers", trigger | invocation("set-annotation", "owner", "shop"))
    drain()

    found = blame(acme.viewer)
    assert found["spec.template.spec.containers.0.image"] == (1, "editor", "Create", "")
    assert found["spec.replicas"] == (2, "approver", "Edit", "")
    assert found["metadata.namespace"] == (3, "admin", "Function", "set-namespace")
    assert found["metadata.labels.tier"] == (3, "admin", "Function", "set-label")
    assert found["metadata.annotations.owner"] == (4, "admin", "Trigger", "owner")
    assert blame(acme.viewer, query="?revision=1&path=spec.replicas") == {"spec.replicas": (1, "editor", "Create", "")}
    assert "malformed path" in str(acme.viewer.refused(400, "GET", f"{UNIT}/blame?path=a..b"))


def test_an_upstream_is_named_only_to_those_who_can_read_it(acme):
    acme.admin.ok("POST", "spaces", {"Slug": "prod"})
    acme.editor.ok("POST", f"{UNIT}/clone", {"Space": "prod", "Slug": "web"})
    acme.editor.ok("PUT", f"{UNIT}/data", MANIFEST.replace(":1.4", ":1.5").encode(), **{"If-Match": "*"})
    acme.editor.ok("POST", "spaces/prod/units/web/upgrade", {})
    drain()
    image = "spec.template.spec.containers.0.image"
    assert blame(acme.viewer, "spaces/prod/units/web")[image] == (2, "editor", "Upgrade", "dev/web")
    acme.admin.ok("PUT", "spaces/dev/roles/viewer", {"Role": "none"})
    assert blame(acme.viewer, "spaces/prod/units/web")[image] == (2, "editor", "Upgrade", "")
