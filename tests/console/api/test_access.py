"""Every operation under an organization, against the weakest role that may do it and those that may not."""

import re

import pytest
from drf_spectacular.generators import SchemaGenerator

from tests.factories import KUBERNETES, MANIFEST, PASSWORD, drain, invocation, make_space, make_unit, make_user
from tests.support.lineage import make_lineage
from tests.support.repository import GIT_TARGET, put_on_git
from tests.support.zips import zipped
from units.models import AuditEvent

ROLES = ["viewer", "editor", "approver", "admin"]
ORG = "/orgs/{org}"
S = ORG + "/spaces/{space}"
U = S + "/units/{unit}"
R = ORG + "/runs/{run}"
SCALE = {"FunctionInvocations": [invocation("set-replicas", 3)]}
TRIGGER = {"Slug": "complete", "ToolchainType": KUBERNETES, "FunctionName": "no-placeholders"}

OPERATIONS = [
    ("GET", ORG, None, "viewer"),
    ("PATCH", ORG, {"DisplayName": "Acme"}, "admin"),
    ("GET", ORG + "/members", None, "viewer"),
    ("POST", ORG + "/members", {"Username": "new", "Role": "viewer", "Password": PASSWORD}, "admin"),
    ("GET", ORG + "/members/{username}", None, "viewer"),
    ("PATCH", ORG + "/members/{username}", {"Role": "viewer"}, "admin"),
    ("DELETE", ORG + "/members/{username}", None, "admin"),
    ("GET", ORG + "/invitations", None, "admin"),
    ("POST", ORG + "/invitations", {"Role": "viewer"}, "admin"),
    ("GET", ORG + "/invitations/{invitation}", None, "admin"),
    ("DELETE", ORG + "/invitations/{invitation}", None, "admin"),
    ("GET", ORG + "/workers", None, "admin"),
    ("GET", ORG + "/audit", None, "viewer"),
    ("GET", ORG + "/audit/{event}", None, "viewer"),
    ("POST", ORG + "/redactions", {"Value": "example.com"}, "admin"),
    ("GET", ORG + "/spaces", None, "viewer"),
    ("POST", ORG + "/spaces", {"Slug": "prod"}, "admin"),
    ("GET", S, None, "viewer"),
    ("PATCH", S, {"RequiredApprovals": 1}, "admin"),
    ("DELETE", S, None, "admin"),
    ("POST", S + "/undelete", {}, "admin"),
    ("GET", S + "/roles", None, "viewer"),
    ("GET", S + "/roles/{username}", None, "viewer"),
    ("PUT", S + "/roles/{username}", {"Role": "none"}, "admin"),
    ("DELETE", S + "/roles/{username}", None, "admin"),
    ("GET", ORG + "/units", None, "viewer"),
    ("GET", ORG + "/summary", None, "viewer"),
    ("POST", ORG + "/bulk/preview", {"All": True}, "viewer"),
    ("POST", ORG + "/bulk/label", {"All": True, "Set": {"a": "b"}}, "editor"),
    ("POST", ORG + "/bulk/approve", {"All": True}, "approver"),
    ("POST", ORG + "/bulk/delete", {"All": True}, "editor"),
    ("POST", ORG + "/bulk/undelete", {"DeletedAt": "2026-01-01T00:00:00Z"}, "editor"),
    ("GET", ORG + "/fleet", None, "viewer"),
    ("GET", ORG + "/fleet/export", None, "viewer"),
    *[
        row
        for route, body in [(ORG + "/filters", {}), (ORG + "/invocation-lists", SCALE)]
        for row in [
            ("GET", route, None, "viewer"),
            ("POST", route, {"Slug": "new", **body}, "editor"),
            ("GET", route + "/{saved}", None, "viewer"),
            ("PATCH", route + "/{saved}", {"DisplayName": "Kept"}, "editor"),
            ("DELETE", route + "/{saved}", None, "editor"),
        ]
    ],
    ("GET", S + "/units", None, "viewer"),
    ("POST", S + "/units", {"Slug": "api", "ToolchainType": KUBERNETES, "Data": MANIFEST}, "editor"),
    ("POST", S + "/import", zipped({"api.yaml": MANIFEST}), "editor"),
    ("GET", S + "/export", None, "viewer"),
    ("GET", U, None, "viewer"),
    ("PATCH", U, {"Labels": {"a": "b"}}, "editor"),
    ("DELETE", U, None, "editor"),
    ("POST", U + "/undelete", {}, "editor"),
    ("GET", U + "/data", None, "viewer"),
    ("PUT", U + "/data", f"{MANIFEST}# edited\n".encode(), "editor"),
    ("POST", U + "/restore", {"RevisionNum": 1}, "editor"),
    ("GET", U + "/blame", None, "viewer"),
    ("POST", U + "/check", {"Data": MANIFEST}, "viewer"),
    ("POST", S + "/check", {"ToolchainType": "Kubernetes/YAML", "Data": MANIFEST}, "editor"),
    ("GET", U + "/diff", None, "viewer"),
    ("GET", U + "/field-changes", None, "viewer"),
    ("GET", ORG + "/reviews", None, "viewer"),
    ("GET", U + "/revisions/{number}/plan", None, "viewer"),
    ("GET", U + "/revisions", None, "viewer"),
    ("GET", U + "/revisions/{number}", None, "viewer"),
    ("GET", U + "/revisions/{number}/data", None, "viewer"),
    ("GET", U + "/revisions/{number}/approvals", None, "viewer"),
    ("POST", U + "/revisions/{number}/approvals", {}, "approver"),
    ("DELETE", U + "/revisions/{number}/approvals", None, "approver"),
    ("GET", U + "/revisions/{number}/comments", None, "viewer"),
    ("POST", U + "/revisions/{number}/comments", {"Comment": "Why?"}, "editor"),
    ("GET", U + "/revisions/{number}/change-requests", None, "viewer"),
    ("POST", U + "/revisions/{number}/change-requests", {"Comment": "Not yet"}, "approver"),
    ("DELETE", U + "/revisions/{number}/change-requests", None, "approver"),
    ("POST", U + "/revisions/{number}/check", None, "editor"),
    *(
        row
        for scope in (ORG, S)
        for row in [
            ("GET", scope + "/triggers", None, "viewer"),
            ("POST", scope + "/triggers", {**TRIGGER, "Slug": "other"}, "admin"),
            ("GET", scope + "/triggers/{trigger}", None, "viewer"),
            ("PATCH", scope + "/triggers/{trigger}", {"Warn": True}, "admin"),
            ("DELETE", scope + "/triggers/{trigger}", None, "admin"),
            ("POST", scope + "/triggers/{trigger}/check", None, "admin"),
        ]
    ),
    ("POST", S + "/clone", {"Slug": "prod"}, "admin"),
    ("POST", U + "/clone", {"Slug": "copy"}, "editor"),
    ("GET", U + "/clones", None, "viewer"),
    ("POST", ORG + "/upgrades", {}, "editor"),
    ("POST", S + "/upgrade", {}, "editor"),
    ("POST", U + "/upgrade", {}, "editor"),
    ("POST", U + "/detach", None, "editor"),
    ("GET", U + "/conflicts", None, "viewer"),
    ("POST", U + "/conflicts/{conflict}", {"Choice": "Upstream"}, "editor"),
    ("GET", U + "/links", None, "viewer"),
    ("POST", U + "/links", {"ToUnit": "base"}, "editor"),
    ("GET", U + "/links/{link}", None, "viewer"),
    ("DELETE", U + "/links/{link}", None, "editor"),
    ("GET", U + "/needs", None, "viewer"),
    ("POST", U + "/needs/fill", None, "editor"),
    ("GET", S + "/targets", None, "viewer"),
    ("POST", S + "/targets", {"Slug": "other", **GIT_TARGET}, "admin"),
    ("GET", S + "/targets/{target}", None, "viewer"),
    ("PATCH", S + "/targets/{target}", {"DriftCheckSeconds": 60}, "admin"),
    ("DELETE", S + "/targets/{target}", None, "admin"),
    ("POST", S + "/targets/{target}/test", None, "admin"),
    ("GET", S + "/targets/{target}/schemas", None, "editor"),
    ("POST", S + "/targets/{target}/discover", {}, "editor"),
    ("POST", S + "/targets/{target}/import", {"Identities": [{"ResourceType": "a", "Values": {}}]}, "editor"),
    ("GET", R + "/discovered", None, "viewer"),
    *[("POST", f"{scope}/{verb}", {}, "editor") for scope in (ORG, U) for verb in ("plan", "apply", "refresh")],
    *[("POST", f"{scope}/destroy", {"AllowDestructive": True}, "approver") for scope in (ORG, U)],
    ("GET", U + "/live", None, "viewer"),
    ("POST", U + "/adopt", None, "editor"),
    ("POST", U + "/abandon", None, "approver"),
    ("POST", U + "/resume", None, "approver"),
    ("GET", R + "/operations", None, "viewer"),
    ("GET", ORG + "/runs", None, "viewer"),
    ("POST", ORG + "/runs", SCALE, "editor"),
    ("GET", R, None, "viewer"),
    ("GET", R + "/results", None, "viewer"),
    ("GET", R + "/groups", None, "viewer"),
    ("POST", R + "/commit", {}, "editor"),
    ("POST", R + "/revert", {}, "editor"),
    ("POST", R + "/approvals", {}, "approver"),
    ("DELETE", R + "/approvals", None, "approver"),
    ("POST", R + "/cancel", None, "editor"),
]


def test_the_table_covers_every_operation():
    paths = SchemaGenerator().get_schema(public=True)["paths"]
    documented = {(method.upper(), re.sub(r"^/api/v1", "", path)) for path in paths for method in paths[path]}
    assert {pair for pair in documented if pair[1].startswith(ORG)} == {row[:2] for row in OPERATIONS}


@pytest.mark.parametrize(("method", "route", "body", "role"), OPERATIONS, ids=[" ".join(row[:2]) for row in OPERATIONS])
def test_who_may(acme, method, route, body, role):
    make_user("colleague", acme.org)
    acme.admin.ok("PUT", "spaces/dev/roles/colleague", {"Role": "viewer"})
    if "{saved}" in route:
        acme.admin.ok("POST", "filters", {"Slug": "kept"})
        acme.admin.ok("POST", "invocation-lists", {"Slug": "kept", **SCALE})
    if re.search("/(targets|plan|apply|refresh|destroy|adopt)", route):
        put_on_git(acme.admin.user, acme.unit, drifted=route.endswith("/adopt"))
    if route.endswith("{number}/plan"):
        acme.admin.ok("POST", "spaces/dev/units/web/plan", {})
    path = route.format(
        target="git",
        saved="kept",
        invitation="{invitation}" in route and acme.admin.ok("POST", "invitations", {"Role": "viewer"})["ID"],
        org="acme",
        space="dev",
        unit="web",
        number=1,
        trigger="complete",
        username="colleague",
        **(make_lineage(acme.admin.user, acme.unit) if re.search("/(upgrade|detach|conflicts|links)", route) else {}),
        event=AuditEvent.objects.get(action="unit.create", unit=acme.unit).pk,
        run=acme.admin.ok("POST", "runs", {**SCALE, "DryRun": route == R + "/commit"})["ID"],
    )
    if route in (R + "/commit", R + "/revert", R + "/approvals"):
        drain()
    if "/triggers" in path or path.endswith("/check"):
        for collection in ("triggers", "spaces/dev/triggers"):
            acme.admin.ok("POST", collection, TRIGGER)
    if path.endswith("/undelete") and "/bulk/" not in path:
        acme.admin.ok("DELETE", path.removesuffix("/undelete"))

    acme.nobody.refused(401, method, path, body, if_match="*")
    acme.outsider.refused(404, method, path, body, if_match="*")
    for weaker in ROLES[: ROLES.index(role)]:
        getattr(acme, weaker).refused(403, method, path, body, if_match="*")
    assert getattr(acme, role)(method, path, body, if_match="*").status_code in {200, 201, 202, 204}


def test_a_hidden_space_is_nowhere(acme):
    make_unit(acme.admin.user, make_space(acme.admin.user, acme.org, "vault"), "keys")
    run = acme.admin.ok("POST", "runs", {**SCALE, "Space": "vault"})
    assert acme.editor.slugs("units") == ["web", "keys"]

    acme.admin.ok("PUT", "spaces/vault/roles/editor", {"Role": "none"})
    assert acme.editor.slugs("spaces") == ["dev"]
    assert acme.editor.slugs("units") == ["web"]
    assert b"vault" not in acme.editor("GET", "audit").content
    acme.editor.refused(404, "GET", "spaces/vault/units/keys/data")
    acme.editor.refused(404, "GET", f"runs/{run['ID']}")
    acme.editor.refused(404, "POST", "runs", {**SCALE, "Space": "vault"})
