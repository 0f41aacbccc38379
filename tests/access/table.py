"""Every route, with the weakest role that may use it. A row is a method, a route, a valid body and that role.

A page's row may add the status of a success, where that is not 200 for GET or 302 for POST.
"""

from typing import Any, NamedTuple

from tests.factories import KUBERNETES, MANIFEST, PASSWORD, invocation
from tests.support.opentofu import EMPTY_STATE, state_upload
from tests.support.repository import GIT_TARGET
from tests.support.zips import zipped

ANYONE, USER, OWNER = "anyone", "any signed-in user", "only the record's owner, who is the viewer"
WRITER = "only the comment's writer, who is the editor"
API = "/api/v1"
ORG = "/orgs/{org}"
S = ORG + "/spaces/{space}"
U = S + "/units/{unit}"
GROUP = ORG + "/groups/{group}"
ACCOUNT = ORG + "/service-accounts/{account}"
RELEASE = S + "/releases/{release}"
SET = ORG + "/change-sets/{change_set}"
REVISION = U + "/revisions/{number}"
R, PREVIEW, QUEUED = (ORG + run for run in ("/runs/{run}", "/runs/{preview}", "/runs/{queued}"))

NEW_PASSWORD = "blackthorn and hazel"
SCALE = {"FunctionInvocations": [invocation("set-replicas", 4)]}
TRIGGER = {"Slug": "complete", "ToolchainType": KUBERNETES, "FunctionName": "no-placeholders"}
SCALE_FORM = {"step": "s0", "s0-function": "set-replicas", "s0-argument-replicas": "4", "start": "1"}
TRIGGER_FORM = {
    "slug": "t",
    "event": "Mutation",
    "toolchain": KUBERNETES,
    "call-function": "no-placeholders",
    "save": "1",
}
TARGET_FORM = {
    "slug": "other",
    "drift_check_seconds": 0,
    "Config.URL": GIT_TARGET["Config"]["URL"],
    "Config.Branch": "main",
}
SOURCE_FORM = {"slug": "other", "Config.URL": GIT_TARGET["Config"]["URL"]}
FREEZE = {"Slug": "holidays", "Start": "2020-12-24T00:00", "End": "2020-12-27T00:00"}
FREEZE_FORM = {"slug": "f", "start": FREEZE["Start"], "end": FREEZE["End"], "time_zone": "UTC", "repeat": "Never"}
WEBHOOK = {"Slug": "chat", "URL": "http://127.0.0.1/hook", "Events": ["*"]}  # loopback, so never connected to
WEBHOOK_FORM = {"slug": "other", "url": WEBHOOK["URL"], "format": "Slack", "events": "*"}
HOOK = ORG + "/webhooks/{webhook}"
SAVED_FUNCTION = ORG + "/functions/saved/{saved}"
FUNCTION = {"Kind": "Change", "Program": "pass"}
FUNCTION_FORM = {"slug": "new", "kind": "Change", "program": "r = r", "save": "1"}
RULE_FORM = {"slug": "other", "group": "owners", "count": 1}
TYPED = {"base": 2, "toolchain": KUBERNETES, "text": MANIFEST}


class Row(NamedTuple):
    method: str
    route: str
    body: Any  # or a function that makes it from the scene's keys
    role: str
    success: int | None = None


def _read(role, scope, *pages):
    return [("GET", scope + page, None, role) for page in pages]


def _press(role, scope, *buttons):
    return [("POST", scope + button, {}, role) for button in buttons]


def _form(route, body, role, *success, shown_to=None):
    return [("GET", route, None, shown_to or role), ("POST", route, body, role, *success)]


def _set_digest(keys):
    return {"Digest": keys["set_digest"]}


_VERDICTS = ("/approvals", "/change-requests")
_REST = [
    ("GET", "/openapi.json", None, ANYONE),
    ("POST", "/join", lambda keys: {"Link": keys["secret_link"], "Username": "new", "Password": PASSWORD}, ANYONE),
    *[("GET", route, None, USER) for route in ("/functions", "/paths", "/providers", "/me", "/orgs", "/tokens")],
    ("POST", "/execute", {"ToolchainType": KUBERNETES}, USER),
    ("POST", "/orgs", {"Slug": "new"}, USER),
    ("POST", "/me/password", {"CurrentPassword": PASSWORD, "NewPassword": NEW_PASSWORD}, USER),
    ("PATCH", "/me", {"Email": "new@example.com"}, USER),
    ("POST", "/tokens", {"Name": "ci"}, USER),
    ("GET", "/tokens/{token}", None, OWNER),
    ("DELETE", "/tokens/{token}", None, OWNER),
    ("GET", ORG, None, "viewer"),
    ("PATCH", ORG, {"DisplayName": "Acme"}, "admin"),
    ("GET", ORG + "/members", None, "viewer"),
    ("POST", ORG + "/members", {"Username": "new", "Role": "viewer", "Password": PASSWORD}, "admin"),
    ("GET", ORG + "/members/{username}", None, "viewer"),
    ("PATCH", ORG + "/members/{username}", {"Role": "viewer"}, "admin"),
    ("DELETE", ORG + "/members/{username}", None, "admin"),
    *_read("viewer", ORG + "/service-accounts", "", "/{account}"),
    ("POST", ORG + "/service-accounts", {"Name": "new", "Role": "editor"}, "admin"),
    ("PATCH", ACCOUNT, {"Role": "viewer"}, "admin"),
    ("DELETE", ACCOUNT, None, "admin"),
    ("POST", ACCOUNT + "/tokens", {"Name": "ci"}, "admin"),
    *_read("admin", ORG, "/service-accounts/{account}/tokens", "/tokens", "/tokens/{token}"),
    ("DELETE", ORG + "/tokens/{token}", None, "admin"),
    ("GET", ORG + "/invitations", None, "admin"),
    ("POST", ORG + "/invitations", {"Role": "viewer"}, "admin"),
    ("GET", ORG + "/invitations/{invitation}", None, "admin"),
    ("DELETE", ORG + "/invitations/{invitation}", None, "admin"),
    ("GET", ORG + "/workers", None, "admin"),
    ("GET", ORG + "/events", None, "viewer"),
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
    *_read("viewer", ORG + "/groups", "", "/{group}", "/{group}/members", "/{group}/members/{username}"),
    ("POST", ORG + "/groups", {"Slug": "new"}, "admin"),
    ("PATCH", GROUP, {"Role": "editor"}, "admin"),
    ("DELETE", GROUP, None, "admin"),
    ("POST", GROUP + "/members", {"Username": "viewer"}, "admin"),
    ("DELETE", GROUP + "/members/{username}", None, "admin"),
    *_read("viewer", S + "/group-roles", "", "/{group}"),
    ("PUT", S + "/group-roles/{group}", {"Role": "editor"}, "admin"),
    ("DELETE", S + "/group-roles/{group}", None, "admin"),
    ("GET", ORG + "/units", None, "viewer"),
    ("GET", ORG + "/summary", None, "viewer"),
    ("POST", ORG + "/bulk/preview", {"All": True}, "viewer"),
    ("POST", ORG + "/bulk/target", {"All": True, "Target": ""}, "editor"),
    ("POST", ORG + "/bulk/label", {"All": True, "Set": {"a": "b"}}, "editor"),
    ("POST", ORG + "/bulk/approve", {"All": True}, "approver"),
    ("POST", ORG + "/bulk/delete", {"All": True}, "editor"),
    ("POST", ORG + "/bulk/undelete", {"DeletedAt": "2026-01-01T00:00:00Z"}, "editor"),
    ("POST", ORG + "/change-sets", {"Title": "New"}, "editor"),
    *_read("viewer", ORG + "/change-sets", ""),
    *_read("viewer", SET, "", "/items", "/groups", "/look", "/comments", "/approvals", "/change-requests"),
    *_press("editor", SET, "/update", "/close"),
    ("PATCH", SET, {"Title": "Renamed"}, "editor"),
    ("GET", SET + "/items/{space}/{unit}", None, "viewer"),
    ("PUT", SET + "/items/{space}/{unit}", {"Data": MANIFEST}, "editor"),
    ("DELETE", SET + "/items/{space}/{unit}", None, "editor"),
    ("POST", ORG + "/change-sets/{conflicted_set}/items/{space}/{unit}/settle", {"Choice": "Local"}, "editor"),
    ("POST", SET + "/viewed", {"Digests": []}, "viewer"),
    ("POST", SET + "/look", _set_digest, "viewer"),
    ("POST", SET + "/comments", {"Comment": "Why?"}, "editor"),
    ("PATCH", SET + "/comments/{set_comment}", {"Resolved": True}, "editor"),
    ("DELETE", SET + "/comments/{set_comment}", None, WRITER),
    *[(method, SET + verdicts, _set_digest, "approver") for method in ("POST", "DELETE") for verdicts in _VERDICTS],
    ("POST", SET + "/merge", _set_digest, "editor"),
    ("POST", ORG + "/change-sets/{closed_set}/reopen", {}, "editor"),
    ("POST", ORG + "/change-sets/{merged_set}/revert", {}, "editor"),
    ("GET", ORG + "/functions", None, "viewer"),
    ("POST", ORG + "/functions", {**FUNCTION, "Slug": "new"}, "admin"),
    ("POST", ORG + "/functions/try", FUNCTION, "admin"),
    *_read("viewer", SAVED_FUNCTION, "", "/versions", "/versions/{version}"),
    ("PATCH", SAVED_FUNCTION, {"Description": "Kept"}, "admin"),
    ("DELETE", SAVED_FUNCTION, None, "admin"),
    ("GET", ORG + "/fleet", None, "viewer"),
    ("GET", ORG + "/policy", None, "viewer"),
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
    ("GET", S + "/files", None, "viewer"),
    ("POST", S + "/files/check", {"Files": []}, "viewer"),
    ("POST", S + "/files/push", {"Title": "Add", "Files": [{"Path": "a.env", "Data": "QT0xCg=="}]}, "editor"),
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
    ("GET", U + "/revisions/{number}/standing", None, "viewer"),
    ("GET", U + "/revisions/{number}/approvals", None, "viewer"),
    ("POST", U + "/revisions/{number}/approvals", {}, "approver"),
    ("DELETE", U + "/revisions/{number}/approvals", None, "approver"),
    ("GET", U + "/revisions/{number}/comments", None, "viewer"),
    ("PATCH", U + "/revisions/{number}/comments/{thread}", {"Resolved": True}, "editor"),
    ("POST", U + "/revisions/{number}/comments", {"Comment": "Why?"}, "editor"),
    ("GET", U + "/revisions/{number}/change-requests", None, "viewer"),
    ("POST", U + "/revisions/{number}/change-requests", {"Comment": "Not yet"}, "approver"),
    ("DELETE", U + "/revisions/{number}/change-requests", None, "approver"),
    ("POST", U + "/revisions/{number}/check", None, "editor"),
    *(
        row
        for scope in (ORG, S)
        for row in [
            ("GET", scope + "/starter-set", None, "viewer"),
            ("POST", scope + "/starter-set", {}, "admin"),
            ("POST", scope + "/starter-set/preview", {}, "admin"),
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
    ("GET", ORG + "/pipeline", None, "viewer"),
    ("POST", S + "/promote", {}, "editor"),
    ("POST", ORG + "/surveys", GIT_TARGET["Config"], "admin"),
    ("POST", ORG + "/setups", {**GIT_TARGET["Config"], "Spaces": [{"Slug": "new", "Kind": "Git"}]}, "admin"),
    ("GET", S + "/namesakes", None, "viewer"),
    ("POST", S + "/namesakes", {}, "editor"),
    ("POST", S + "/upgrade", {}, "editor"),
    ("POST", U + "/upgrade", {}, "editor"),
    ("POST", U + "/detach", None, "editor"),
    ("GET", U + "/conflicts", None, "viewer"),
    ("POST", U + "/conflicts", {"Choice": "Upstream"}, "editor"),
    ("POST", R + "/conflicts", {"Choice": "Local"}, "editor"),
    ("POST", U + "/conflicts/{conflict}", {"Choice": "Upstream"}, "editor"),
    ("GET", U + "/links", None, "viewer"),
    ("POST", U + "/links", {"ToUnit": "base"}, "editor"),
    ("GET", U + "/links/{link}", None, "viewer"),
    ("DELETE", U + "/links/{link}", None, "editor"),
    ("GET", U + "/needs", None, "viewer"),
    ("POST", U + "/needs/fill", None, "editor"),
    ("POST", S + "/health", {"Revision": "0" * 40, "Health": "Healthy"}, "editor"),
    *_read("viewer", S, "/releases", "/live"),
    *_read("viewer", RELEASE, "", "/units", "/diff"),
    *_press("editor", S, "/releases"),
    *_press("editor", RELEASE, "/plan", "/apply", "/cancel"),
    *_press("approver", S, "/releases/{shipped}/rollback", "/live/{unit_id}/abandon"),
    ("DELETE", S + "/hold", None, "approver"),
    *_read("admin", ORG, "/webhooks"),
    ("POST", ORG + "/webhooks", {**WEBHOOK, "Slug": "other"}, "admin"),
    *_read("admin", HOOK, "", "/deliveries", "/deliveries/{delivery}"),
    ("PATCH", HOOK, {"Format": "Slack"}, "admin"),
    ("DELETE", HOOK, None, "admin"),
    *_press("admin", HOOK, "/test", "/rotate-secret", "/deliveries/{delivery}/retry"),
    *_read("viewer", S + "/approval-rules", "", "/{rule}"),
    ("POST", S + "/approval-rules", {"Slug": "other", "Group": "owners"}, "admin"),
    ("PATCH", S + "/approval-rules/{rule}", {"Count": 2}, "admin"),
    ("DELETE", S + "/approval-rules/{rule}", None, "admin"),
    ("GET", S + "/freezes", None, "viewer"),
    ("POST", S + "/freezes", {**FREEZE, "Slug": "other"}, "admin"),
    ("GET", S + "/freezes/{freeze}", None, "viewer"),
    ("PATCH", S + "/freezes/{freeze}", {"Repeat": "Yearly"}, "admin"),
    ("DELETE", S + "/freezes/{freeze}", None, "admin"),
    ("GET", S + "/folders", None, "viewer"),
    ("GET", "/source-kinds", None, USER),
    ("GET", S + "/sources", None, "viewer"),
    ("POST", S + "/sources", {"Slug": "other", "Kind": "Git", "Config": GIT_TARGET["Config"]}, "admin"),
    ("GET", S + "/sources/{source}", None, "viewer"),
    ("PATCH", S + "/sources/{source}", {"SyncSeconds": 60}, "admin"),
    ("DELETE", S + "/sources/{source}", None, "admin"),
    ("POST", S + "/sources/{source}/preview", {}, "editor"),
    ("POST", S + "/sources/{source}/sync", None, "editor"),
    ("GET", S + "/sources/{source}/versions", None, "viewer"),
    ("POST", S + "/sources/{source}/versions", None, "editor"),
    ("GET", S + "/targets", None, "viewer"),
    ("POST", S + "/targets", {"Slug": "other", **GIT_TARGET}, "admin"),
    ("GET", S + "/targets/{target}", None, "viewer"),
    ("PATCH", S + "/targets/{target}", {"DriftCheckSeconds": 60}, "admin"),
    ("DELETE", S + "/targets/{target}", None, "admin"),
    ("POST", S + "/targets/{target}/test", None, "admin"),
    ("GET", S + "/targets/{target}/schemas", None, "editor"),
    ("GET", S + "/targets/{target}/state", None, "viewer"),
    ("POST", S + "/targets/{target}/state/import", {"State": EMPTY_STATE}, "admin"),
    ("POST", S + "/targets/{target}/state/export", {}, "admin"),
    ("POST", S + "/targets/{target}/discover", {}, "editor"),
    ("POST", S + "/targets/{target}/import", {"Identities": [{"ResourceType": "a", "Values": {}}]}, "editor"),
    ("GET", R + "/discovered", None, "viewer"),
    *[("POST", f"{scope}/{verb}", {}, "editor") for scope in (ORG, U) for verb in ("plan", "apply", "refresh")],
    ("POST", ORG + "/destroy", {"AllowDestructive": True, "All": True}, "approver"),
    ("POST", U + "/destroy", {"AllowDestructive": True}, "approver"),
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
    ("POST", PREVIEW + "/commit", {}, "editor"),
    ("POST", R + "/revert", {}, "editor"),
    ("POST", R + "/approvals", {}, "approver"),
    ("DELETE", R + "/approvals", None, "approver"),
    ("POST", QUEUED + "/cancel", None, "editor"),
]

_PAGES = [
    *_read(ANYONE, "", "/healthz", "/readyz", "/api/docs"),
    ("GET", "/metrics", None, ANYONE, 404),  # No member's token or session opens it.
    ("GET", "/api/", None, ANYONE, 404),
    *_form("/sign-in", {"username": "colleague", "password": PASSWORD}, ANYONE),
    # Single sign-on is not set up here. test_sign_on.py has a provider.
    *[("GET", route, None, ANYONE, 400) for route in ("/sign-in/sso", "/sign-in/sso/callback")],
    *[(method, "/sign-in/sso/name", None, ANYONE, 302) for method in ("GET", "POST")],
    *_form("/sign-in/link", {"link": "any"}, ANYONE, 200),
    *_form("/account/sign-on", {}, USER, 400),
    *_form("/join", {"link": "any"}, ANYONE),
    *_press(ANYONE, "", "/sign-out"),
    ("GET", "/", None, USER, 302),
    *_read(USER, "", "/functions", "/paths"),
    *_form("/functions/{function}", {"text": MANIFEST, "run": "1"}, USER, 200),
    *_form("/new-organization", {"slug": "new"}, USER),
    *_form(
        "/account/password", {"current_password": PASSWORD, "new_password": NEW_PASSWORD, "again": NEW_PASSWORD}, USER
    ),
    *_form("/account/tokens", {"name": "ci", "days": 30}, USER, 200),
    *_form("/account/mail", {"email": "new@example.com"}, USER),
    *_press(OWNER, "", "/account/tokens/{token}/revoke"),
    # The organization
    *_read(
        "viewer",
        ORG,
        "",
        "/spaces",
        "/palette",
        "/saved",
        "/reviews",
        "/runs",
        "/audit",
        "/fleet",
        "/fleet/export",
        "/policy",
    ),
    *_read("viewer", ORG, "/events"),
    *_read("admin", ORG, "/workers"),
    *_form(ORG + "/settings", {"slug": "acme", "display_name": "Acme"}, "admin", shown_to="viewer"),
    *_form(ORG + "/members", {"username": "outsider", "role": "viewer"}, "admin", shown_to="viewer"),
    *_form(ORG + "/service-accounts", {"name": "new", "role": "editor"}, "admin", shown_to="viewer"),
    *_form(ACCOUNT, {"name": "ci", "days": 30}, "admin", 200),
    *_read("admin", ORG, "/tokens"),
    *_press("admin", ORG, "/tokens/{token}/shut-out"),
    ("POST", ORG + "/members/{username}/role", {"role": "viewer"}, "admin"),
    *_press("admin", ORG, "/members/{username}/remove", "/invitations/{invitation}/revoke"),
    *_form(ORG + "/invitations", {"role": "viewer", "days": 1}, "admin", 200),
    *_form(ORG + "/redact", {"value": "example.com", "confirmed": "yes"}, "admin"),
    *_form(ORG + "/search", {"slug": "new"}, "editor", shown_to="viewer"),
    *_read("viewer", ORG, "/functions"),
    *_form(ORG + "/functions/new", FUNCTION_FORM, "admin"),
    *_form(SAVED_FUNCTION, {"text": MANIFEST, "run": "1"}, "viewer", 200),
    *_form(SAVED_FUNCTION + "/versions/{version}", {"text": MANIFEST, "run": "1"}, "viewer", 200),
    *_form(SAVED_FUNCTION + "/edit", FUNCTION_FORM, "admin"),
    *_press("admin", SAVED_FUNCTION, "/delete"),
    *_form(ORG + "/saved/filters/{saved}", {"slug": "new"}, "editor"),
    *_form(ORG + "/saved/lists/{saved}", {"slug": "new"}, "editor"),
    *_press("editor", ORG, "/saved/filters/{saved}/delete", "/saved/lists/{saved}/delete"),
    *_form(ORG + "/new-space", {"slug": "prod", "required_approvals": 0}, "admin"),
    *_form(ORG + "/deleted-spaces/{space_id}/undelete", {}, "admin"),
    *(
        row
        for scope in (ORG, S)
        for row in [
            *_read("viewer", scope, "/triggers"),
            *_form(scope + "/starter-set", {"policies": "limits", "pod_security": "baseline", "turn_on": 1}, "admin"),
            *_form(scope + "/policy/{trigger}", {}, "editor", 200, shown_to="viewer"),
            *_form(scope + "/new-trigger", TRIGGER_FORM, "admin"),
            *_form(scope + "/triggers/{trigger}", TRIGGER_FORM, "admin"),
            *_press("admin", scope, "/triggers/{trigger}/check", "/triggers/{trigger}/delete"),
            *_form(scope + "/bulk?all=1&do=delete", lambda keys: {"digest": keys["digest"]}, "editor"),
            *_form(scope + "/bulk?all=1&do=approve", lambda keys: {"digest": keys["digest"]}, "approver"),
            *_press("editor", scope, "/bulk/undelete/{moment}"),
        ]
    ),
    *(row for scope in (ORG, S, U) for row in _form(scope + "/new-run", SCALE_FORM, "editor", shown_to="viewer")),
    # A space
    *_read("viewer", S, "", "/runs", "/export", "/targets"),
    ("GET", ORG + "/pipeline", None, "viewer"),
    *_form(S + "/promote", {"release": 1}, "editor"),
    *_form(ORG + "/start", {"Config.URL": GIT_TARGET["Config"]["URL"]}, "admin"),
    *_form(S + "/namesakes", {"all": 1}, "editor"),
    *_form(S + "/settings", {"slug": "dev", "required_approvals": 2}, "admin"),
    *_form(S + "/roles", {"username": "colleague", "role": "none"}, "admin", shown_to="viewer"),
    *_form(S + "/clone", {"slug": "prod"}, "admin", shown_to="viewer"),
    *_press("admin", S, "/delete", "/roles/{username}/clear", "/targets/{target}/delete"),
    *_press("editor", S, "/upgrade", "/plan", "/refresh"),
    *_form(S + "/import", {}, "editor", 200),
    *_form(S + "/new-unit", {"slug": "api", **TYPED}, "editor"),
    *[("POST", f"{S}/new-unit/{panel}", TYPED, "editor", 200) for panel in ("preview", "attributes", "try")],
    *_form(S + "/deleted-units/{unit_id}/undelete", {}, "editor"),
    ("POST", S + "/health", lambda keys: {"revision": keys["commit"], "health": "Healthy"}, "editor"),
    *_read("viewer", S, "/releases", "/releases/{shipped}/rollback/{plan}"),
    *_read("viewer", RELEASE, "", "/units", "/diff"),
    *_press("editor", S, "/new-release"),
    *_press("editor", RELEASE, "/plan", "/apply", "/cancel"),
    *_press("approver", S, "/releases/{shipped}/rollback", "/live/{unit_id}/abandon", "/lift-hold"),
    *_form(ORG + "/groups", {"slug": "new", "role": "none"}, "admin", shown_to="viewer"),
    *_form(GROUP, {"username": "viewer"}, "admin", shown_to="viewer"),
    *_form(GROUP + "/settings", {"slug": "other", "role": "none"}, "admin"),
    *_press("admin", GROUP, "/delete", "/members/{username}/remove"),
    *_form(S + "/group-roles", {"group": "owners", "role": "editor"}, "admin", shown_to="viewer"),
    *_press("admin", S, "/group-roles/{group}/clear"),
    *_read("admin", ORG, "/webhooks", "/webhooks/{webhook}"),
    *_form(ORG + "/new-webhook", WEBHOOK_FORM, "admin", 200),
    *_form(HOOK + "/settings", WEBHOOK_FORM, "admin"),
    *_form(HOOK + "/rotate-secret", {}, "admin", 200),
    *_press("admin", HOOK, "/test", "/delete", "/deliveries/{delivery}/retry"),
    *_read("viewer", S, "/approval-rules"),
    *_form(S + "/new-approval-rule", RULE_FORM, "admin"),
    *_form(S + "/approval-rules/{rule}", RULE_FORM, "admin"),
    *_press("admin", S, "/approval-rules/{rule}/delete"),
    *_read("viewer", S, "/freezes"),
    *_form(S + "/new-freeze", FREEZE_FORM, "admin"),
    *_form(S + "/freezes/{freeze}", FREEZE_FORM, "admin"),
    *_press("admin", S, "/freezes/{freeze}/delete"),
    *_read("viewer", S, "/sources", "/sources/{source}"),
    *_form(S + "/new-source/{provider}", SOURCE_FORM, "admin"),
    *_form(S + "/sources/{source}/settings", SOURCE_FORM, "admin"),
    ("GET", S + "/sources/{source}/values", None, "editor", 302),
    *_press("editor", S + "/sources/{source}", "/values", "/preview", "/sync", "/versions"),
    *_press("admin", S, "/sources/{source}/delete"),
    *_form(S + "/new-target/{provider}", TARGET_FORM, "admin"),
    *_form(S + "/targets/{target}", TARGET_FORM, "admin"),
    ("POST", S + "/targets/{target}/test", {}, "admin", 200),
    *_read("editor", S, "/targets/{target}/schemas"),
    *_read("viewer", S, "/targets/{target}/state"),
    ("POST", S + "/targets/{target}/state/import", lambda _: {"state": state_upload(EMPTY_STATE)}, "admin"),
    ("POST", S + "/targets/{target}/state/export", {}, "admin", 200),
    *_form(S + "/targets/{target}/discover", {"limit": 10}, "editor"),
    *_form(S + "/targets/{cluster}/import", {"identity-kind": "Service", "identity-name": "db"}, "editor"),
    # A unit
    *_read("viewer", REVISION, "/blame"),
    *_read("viewer", U, "/revisions", "/runs", "/compare", "/field-changes", "/blame", "/margin/{number}", "/live"),
    *_form(U, TYPED, "editor", shown_to="viewer"),
    *[("POST", U + panel, TYPED, "viewer", 200) for panel in ("/preview", "/try")],
    ("POST", U + "/attributes", TYPED, "editor", 200),
    ("POST", U + "/encoding", {"base": TYPED["base"], "encoding": "cp1251"}, "editor"),
    *_form(U + "/settings", {"slug": "web", "labels": "tier=front"}, "editor"),
    *_form(U + "/annotations", {"name": "owner", "value": "payments"}, "editor", shown_to="viewer"),
    *_form(U + "/lineage", {"to_unit": "base"}, "editor", shown_to="viewer"),
    *_form(U + "/upstream", {"upstream": "dev/base"}, "editor"),
    *_form(U + "/upgrade-to", {"revision_num": 1}, "editor"),
    *_form(U + "/clone", {"space": "dev", "slug": "copy"}, "editor", shown_to="viewer"),
    ("POST", U + "/conflicts", {"choice": "Upstream"}, "editor"),
    ("POST", R + "/conflicts", {"choice": "Local"}, "editor"),
    ("POST", U + "/target", {"target": ""}, "approver"),
    *_press("editor", U, "/delete", "/annotations/remove", "/upgrade", "/detach", "/links/{link}/delete"),
    *_press("editor", U, "/needs/fill", "/adopt", "/plan", "/refresh"),
    *_press("approver", U, "/abandon", "/resume", "/destroy"),
    # A revision
    *_read("viewer", REVISION, "/gates", "/lines/{number}", "/download"),
    ("GET", REVISION + "/next", None, "viewer", 302),
    *_form(REVISION, {}, "approver", shown_to="viewer"),
    ("POST", REVISION, {"verdict": "changes", "comment": "Not yet"}, "approver"),
    ("POST", REVISION + "/threads", {"line": 1, "comment": "Why?"}, "editor"),
    ("POST", REVISION, {"verdict": "comment", "comment": "Why?"}, "editor"),
    *_form(REVISION + "/plan", {}, "editor", shown_to="viewer"),
    ("POST", U + "/revisions/{first}/restore", {"base": 2}, "editor"),
    *_press("editor", REVISION, "/check"),
    *_press("approver", REVISION, "/withdraw", "/withdraw-request"),
    # A run
    *_read("viewer", R, "", "/progress", "/diffs/{unit_id}"),
    *_press("viewer", PREVIEW, "/leave-out"),  # It changes only the visitor's own session.
    *_press("editor", "", QUEUED + "/cancel", PREVIEW + "/commit", R + "/revert", ORG + "/runs/{plan}/apply"),
    *_press("editor", ORG, "/runs/{plan}/plan"),
    *_press("editor", PREVIEW, "/preview-again"),
    *_press("approver", R, "/approve", "/withdraw"),
]

_OPEN, _STALE, _CLOSED, _MERGED = (
    f"{ORG}/change-sets/{{{key}}}" for key in ("change_set", "conflicted_set", "closed_set", "merged_set")
)
_ITEM = "/items/{space}/{unit}"
_REST += [("GET", _OPEN + "/plan", None, "viewer"), ("POST", _OPEN + "/plan", {}, "editor")]
_PAGES += [
    *_read("viewer", ORG, "/change-sets"),
    *_form(ORG + "/new-change-set", {"title": "Scale"}, "editor"),
    *_press("editor", PREVIEW, "/propose"),
    *_press("editor", U, "/propose-deletion"),
    ("POST", U, {"propose": 1, "base": 2, "text": MANIFEST}, "editor"),
    *_read("viewer", _OPEN, "", "/conversation", "/plan", _ITEM, _ITEM + "/fields"),
    *_read("editor", _OPEN, "/add"),
    ("GET", _OPEN + "/progress?run={run}", None, "viewer"),
    *_form(_OPEN + "/edit", {"title": "Scale up"}, "editor"),
    ("POST", _OPEN, lambda keys: {"digest": keys["set_digest"]}, "approver"),
    ("POST", _OPEN, {"verdict": "comment", "comment": "Why?"}, "editor"),
    ("POST", _OPEN + "/merge", lambda keys: {"digest": keys["set_digest"]}, "editor"),
    *[("POST", _OPEN + page + "/threads", {"comment": "Why?"}, "editor") for page in ("", _ITEM)],
    *_press("viewer", _OPEN, "/viewed"),
    *_press("editor", _OPEN, "/plan", "/update", "/close", _ITEM + "/remove"),
    ("POST", _STALE + _ITEM + "/settle", {"choice": "Local"}, "editor"),
    *_press("editor", _CLOSED, "/reopen"),
    *_press("editor", _MERGED, "/revert"),
]

TABLE = [*(Row(method, API + route, *rest) for method, route, *rest in _REST), *(Row(*row) for row in _PAGES)]
