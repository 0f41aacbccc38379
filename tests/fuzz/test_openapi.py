"""schemathesis against a real server: no server error, and no reply outside the OpenAPI document."""

import json
import os
import re
import shutil
import subprocess

import pytest

from tests.access.table import FREEZE, SCALE, TABLE, WEBHOOK
from tests.factories import KUBERNETES, MANIFEST
from tests.support.programs import require
from tests.support.repository import make_repository
from tests.support.server import LiveServer

pytestmark = pytest.mark.slow

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
# With these left out, the only address that the server knows is the test's own repository.
CONNECTING = re.compile(
    r"(POST|PATCH|PUT) .*/(targets(/\{target\}(/test)?)?|sources(/\{source\})?|webhooks(/\{webhook\})?)"
)
# Generated bodies are mostly refused. These valid ones reach the replies of success.
EXAMPLES = {(row.method.lower(), row.route): row.body for row in TABLE if isinstance(row.body, dict)}
U = "spaces/dev/units/web"


def stage_of(method, path):
    """What renames or removes records would leave the other operations nothing to find, so it gets its own."""
    if method == "delete" or path.endswith(("/bulk/delete", "/detach", "/abandon", "/destroy")):
        return "removing"
    return {"get": "reading", "patch": "renaming"}.get(method, "writing")


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    require(shutil.which("schemathesis"), "schemathesis is not on PATH; make test-slow installs it")
    with LiveServer(tmp_path_factory.mktemp("openapi")) as server:
        yield server.start()


def make_records(server, api):
    """One of everything. Returns the value of each path parameter."""
    repository = make_repository(server.folder / "data/repositories" / f"{api.org}.git")
    base = api.create_unit("dev", "base", MANIFEST)
    api.create_unit("dev", "provider", MANIFEST)
    api.ok("POST", f"{base}/clone", {"Slug": "web"})
    for unit, replicas in [(base, 8), (U, 9)]:
        text = MANIFEST.replace("replicas: 2", f"replicas: {replicas}")
        api.ok("PUT", f"{unit}/data", content=text, headers={"If-Match": "*"})
    api.wait(api.ok("POST", f"{U}/upgrade", {}))
    api.ok("POST", "spaces/dev/targets", {"Slug": "git", "Provider": "Git", "Config": {"URL": str(repository)}})
    api.ok("PATCH", U, {"Target": "git"})
    api.ok("POST", "spaces/dev/sources", {"Slug": "repo", "Kind": "Git", "Config": {"URL": str(repository)}})
    for verb in ("plan", "apply"):
        api.wait(api.ok("POST", f"{U}/{verb}", {}))
    for scope in ("", "spaces/dev/"):
        trigger = {"Slug": "complete", "ToolchainType": KUBERNETES, "FunctionName": "no-placeholders"}
        api.ok("POST", f"{scope}triggers", trigger)
    api.ok("POST", "filters", {"Slug": "kept"})
    api.ok("POST", "invocation-lists", {"Slug": "kept", **SCALE})
    api.ok("POST", "functions", {"Slug": "kept", "Kind": "Change", "Program": "pass"})
    colleague = f"{api.org}-colleague"
    api.ok("POST", "members", {"Username": colleague, "Role": "editor", "Password": "blackthorn and hazel"})
    api.ok("PUT", f"spaces/dev/roles/{colleague}", {"Role": "viewer"})
    api.ok("POST", "groups", {"Slug": "owners"})
    api.ok("POST", "groups/owners/members", {"Username": colleague})
    api.ok("PUT", "spaces/dev/group-roles/owners", {"Role": "approver"})
    rule = {"Slug": "secrets", "Group": "owners", "ResourceType": "v1/Secret"}
    item = {"Space": "dev", "Unit": "web", "Data": f"{MANIFEST}# proposed\n"}
    change_set = api.ok("POST", "change-sets", {"Title": "Ship it", "Items": [item]})["Number"]
    return {
        "change_set": change_set,
        "comment": api.ok("POST", f"change-sets/{change_set}/comments", {"Comment": "Why?"})["ID"],
        "thread": api.ok("POST", f"{U}/revisions/2/comments", {"Comment": "Why?", "Line": 1})["ID"],
        "release": api.wait(api.ok("POST", "spaces/dev/releases", {}))["Release"],
        "freeze": api.ok("POST", "spaces/dev/freezes", FREEZE)["Slug"],
        "webhook": api.ok("POST", "webhooks", WEBHOOK)["Slug"],
        "delivery": api.ok("POST", "webhooks/chat/test")["ID"],
        "unit_id": api.ok("GET", U)["ID"],
        "org": api.org,
        "space": "dev",
        "unit": "web",
        "number": 2,
        "username": colleague,
        "group": "owners",
        "rule": api.ok("POST", "spaces/dev/approval-rules", rule)["Slug"],
        "target": "git",
        "source": "repo",
        "trigger": "complete",
        "saved": "kept",
        "function": "kept",
        "version": 1,
        "conflict": api.ok("GET", f"{U}/conflicts")["Results"][0]["ID"],
        "link": api.ok("POST", f"{U}/links", {"ToUnit": "provider"})["ID"],
        "run": api.run(*SCALE["FunctionInvocations"], DryRun=True)["ID"],
        "event": api.ok("GET", "audit")["Results"][0]["ID"],
        "account": api.ok("POST", "service-accounts", {"Name": "ci", "Role": "editor"})["Name"],
        "invitation": api.ok("POST", "invitations", {"Role": "viewer"})["ID"],
        "token": api.ok("POST", "/tokens", {"Name": "spare"})["ID"],
    }


def narrowed(document, stage, records):
    """The stage's operations with the records in their paths, a parent after what it holds."""
    paths = {}
    for path in sorted(document["paths"], key=len, reverse=True):
        for method, operation in document["paths"][path].items():
            if stage_of(method, path) == stage and not CONNECTING.fullmatch(f"{method.upper()} {path}"):
                if content := operation.get("requestBody", {}).get("content", {}).get("application/json"):
                    content |= {"example": EXAMPLES[method, path]} if (method, path) in EXAMPLES else {}
                others = [each for each in operation.get("parameters", []) if each["in"] != "path"]
                paths.setdefault(path.format(**records), {})[method] = {**operation, "parameters": others}
    return {**document, "paths": paths}


@pytest.mark.parametrize("stage", ["reading", "writing", "renaming", "removing"])
def test_replies_match_the_document(served, stage, tmp_path):
    api = served.add_user(stage, org=stage)
    document = narrowed(api.ok("GET", "/openapi.json"), stage, make_records(served, api))
    (tmp_path / "openapi.json").write_text(json.dumps(document))
    (tmp_path / "schemathesis.toml").write_text('[phases.fuzzing]\noperation-ordering = "none"\n')
    options = {
        "url": served.url,
        "header": f"Authorization: Bearer {api.token}",
        "checks": CHECKS,
        "phases": "examples,fuzzing",  # The coverage phase also sends methods that were left out.
        "max-examples": os.environ.get("FUZZ_EXAMPLES", "15"),
        "seed": os.environ.get("FUZZ_SEED", "1"),
        "max-redirects": "0",
        "request-timeout": "60",
        "suppress-health-check": "all",
    }
    command = ["schemathesis", "run", "openapi.json", "--no-shrink", *(f"--{k}={v}" for k, v in options.items())]
    env = {**os.environ, "no_proxy": "*"}
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, check=False, timeout=900)
    print(done.stdout, done.stderr, served.output)  # noqa: T201
    assert done.returncode == 0
    assert f"Tested: {sum(map(len, document['paths'].values()))}" in done.stdout
