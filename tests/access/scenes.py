"""The records that the table's routes name. Routes whose needs clash have different scenes."""

import re

from tests.access.table import FREEZE, FUNCTION, SCALE, TRIGGER, WEBHOOK
from tests.factories import KUBERNETES, MANIFEST, drain, invocation, make_space, make_user
from tests.support.lineage import make_lineage
from tests.support.opentofu import EMPTY_STATE
from tests.support.repository import GIT_TARGET, git, make_repository, put_on_git
from units.models import AuditEvent


def common(acme):
    """Returns the value of each key. The editor is the author, so that both stronger roles may approve."""
    admin, editor = acme.admin, acme.editor
    make_user("colleague", acme.org)
    admin.ok("PUT", "spaces/dev/roles/colleague", {"Role": "viewer"})
    admin.ok("POST", "filters", {"Slug": "kept"})
    admin.ok("POST", "invocation-lists", {"Slug": "kept", **SCALE})
    admin.ok("POST", "functions", {**FUNCTION, "Slug": "kept"})
    for collection in ("triggers", "spaces/dev/triggers"):
        admin.ok("POST", collection, TRIGGER)
    run = editor.ok("POST", "runs", {"FunctionInvocations": [invocation("set-replicas", 3)]})
    drain()
    preview = editor.ok("POST", "runs", {**SCALE, "DryRun": True})
    drain()
    acme.unit.refresh_from_db()
    invitation = admin.ok("POST", "invitations", {"Role": "viewer"})
    return {
        "org": "acme",
        "space": "dev",
        "unit": "web",
        "first": 1,
        "number": 2,
        "username": "colleague",
        "saved": "kept",
        "version": 1,
        "trigger": "complete",
        "function": "get-replicas",
        "provider": "Git",
        "moment": 0,
        "space_id": acme.space.pk,
        "unit_id": acme.unit.pk,
        "run": run["ID"],
        "preview": preview["ID"],
        "invitation": invitation["ID"],
        "secret_link": invitation["Link"],
        "token": acme.viewer.ok("POST", "/tokens", {"Name": "spare"})["ID"],
        "event": AuditEvent.objects.get(action="unit.create", unit=acme.unit).pk,
    }


def plain(acme):
    return {
        "digest": acme.admin.ok("POST", "bulk/preview", {"All": True})["Digest"],
        "queued": acme.editor.ok("POST", "runs", SCALE)["ID"],
    }


def lineage(acme):
    return make_lineage(acme.admin.actor, acme.unit)


def planned(acme):
    put_on_git(acme.admin.actor, acme.unit)
    plan = acme.editor.ok("POST", "spaces/dev/units/web/plan", {})
    drain()
    cluster = {"Provider": "Kubernetes", "Config": {"Server": "https://127.0.0.1:1"}, "Credentials": {"Token": "t"}}
    acme.admin.ok("POST", "spaces/dev/targets", {"Slug": "cluster", **cluster})  # Nothing connects to it.
    return {"target": "git", "cluster": "cluster", "plan": plan["ID"]}


def with_root_module(acme):
    """Made directly, since OpenTofu targets are off here."""
    config = {"Engine": "tofu", "Providers": ["random"], "RootModule": True}
    acme.space.targets.create(slug="infra", provider="OpenTofu", config=config, author=acme.admin.actor.user)
    acme.admin.ok("POST", "spaces/dev/targets/infra/state/import", {"State": EMPTY_STATE})
    return {"target": "infra"}


def reportable(acme):
    put_on_git(acme.admin.actor, acme.unit)
    for path in ("releases", "releases/1/apply"):
        acme.editor.ok("POST", f"spaces/dev/{path}", {})
        drain()
    return {"commit": git("rev-parse", "main").strip()}


def released(acme):
    """Release 1 is live, with the plan of a rollback to it, and release 2 is planned."""
    put_on_git(acme.admin.actor, acme.unit)
    for path, body in [("", {}), ("/1/apply", {}), ("", {}), ("/1/rollback", {"DryRun": True})]:
        run = acme.approver.ok("POST", f"spaces/dev/releases{path}", body)
        drain()
    return {"shipped": 1, "release": 2, "plan": run["ID"]}


def with_service_account(acme):
    return {"account": acme.admin.ok("POST", "service-accounts", {"Name": "ci", "Role": "editor"})["Name"]}


def with_freeze(acme):
    return {"freeze": acme.admin.ok("POST", "spaces/dev/freezes", FREEZE)["Slug"]}


def with_group(acme):
    acme.admin.ok("POST", "groups", {"Slug": "owners"})
    acme.admin.ok("POST", "groups/owners/members", {"Username": "colleague"})
    acme.admin.ok("PUT", "spaces/dev/group-roles/owners", {"Role": "approver"})
    acme.admin.ok("POST", "spaces/dev/approval-rules", {"Slug": "all", "Group": "owners"})
    return {"group": "owners", "rule": "all"}


def with_webhook(acme):
    slug = acme.admin.ok("POST", "webhooks", WEBHOOK)["Slug"]
    return {"webhook": slug, "delivery": acme.admin.ok("POST", f"webhooks/{slug}/test")["ID"]}


def with_source(acme):
    make_repository()
    source = {"Slug": "repo", "Kind": "Git", "Config": GIT_TARGET["Config"]}
    return {"source": acme.admin.ok("POST", "spaces/dev/sources", source)["Slug"]}


def downstream(acme):
    upstream = make_space(acme.admin.actor, acme.org, "first")
    upstream.releases.create(number=1, status="Live", live_at=upstream.created_at)
    acme.admin.ok("PATCH", "spaces/dev", {"Upstream": "first"})
    return {}


def drifted(acme):
    put_on_git(acme.admin.actor, acme.unit, drifted=True)
    return {}


def discussed(acme):
    said = acme.editor.ok("POST", "spaces/dev/units/web/revisions/2/comments", {"Comment": "Why?", "Line": 1})
    return {"thread": said["ID"]}


def with_change_sets(acme):
    put_on_git(acme.admin.actor, acme.unit)
    editor = acme.editor

    def opened(unit, text, **fields):
        item = {"Space": "dev", "Unit": unit, "Data": text, "ToolchainType": KUBERNETES, **fields}
        return editor.ok("POST", "change-sets", {"Title": "Ship it", "Items": [item]})

    ready, closed, merged = (opened(unit, MANIFEST + "# more\n") for unit in ("web", "web", "api"))
    conflicted = opened("web", re.sub(r"replicas: \d+", "replicas: 8", MANIFEST), BaseRevisionNum=1)
    editor.ok("POST", f"change-sets/{closed['Number']}/close")
    editor.ok("POST", f"change-sets/{merged['Number']}/merge", {"Digest": merged["Digest"]})
    editor.ok("POST", f"change-sets/{conflicted['Number']}/update")
    drain()
    return {
        "change_set": ready["Number"],
        "set_digest": ready["Digest"],
        "set_comment": editor.ok("POST", f"change-sets/{ready['Number']}/comments", {"Comment": "Why?"})["ID"],
        "closed_set": closed["Number"],
        "merged_set": merged["Number"],
        "conflicted_set": conflicted["Number"],
    }


def deleted_unit(acme):
    acme.admin.ok("DELETE", "spaces/dev/units/web")
    return {}


def deleted_space(acme):
    acme.admin.ok("DELETE", "spaces/dev")
    return {}


# A route has the first scene whose pattern it holds.
SCENES = {
    with_change_sets: "/change-sets",
    deleted_unit: r"\{unit(_id)?\}/undelete",
    deleted_space: r"\{space(_id)?\}/undelete",
    discussed: r"/revisions/.*(/threads|\{thread\})",
    downstream: "/(promote|namesakes)",
    released: r"\{space\}/(releases|new-release|live|hold|lift-hold)",
    drifted: "/adopt",
    reportable: "/health$",
    with_source: "/(sources|new-source)",
    with_group: "/groups|/group-roles|approval-rule",
    with_webhook: "/webhooks",
    with_service_account: "/service-accounts",
    with_freeze: "/freezes",
    with_root_module: r"\{target\}/state",
    planned: "/(new-target|target|plan|apply|refresh|destroy)",
    lineage: "/(upgrade|upstream|detach|conflicts|links|lineage)",
    plain: "",
}


def scene_of(route):
    return next(scene for scene, pattern in SCENES.items() if re.search(pattern, route))
