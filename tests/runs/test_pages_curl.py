"""Each kind of run's page offers a command which, run by a real shell, starts an equivalent run."""

import html
import json
import os
import re
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest
from django.test import Client

from tests.factories import KUBERNETES, drain, invocation, make_space, make_unit
from tests.support.lineage import make_lineage
from tests.support.programs import require
from tests.support.repository import put_on_git
from units.access.services.members import set_space_role
from units.access.services.tokens import create_token
from units.lineage.services.links import LINKS_RUN
from units.models import Run
from units.policy.services.checks import TRIGGERS_RUN
from units.store.services.units import delete_unit

AWKWARD = 'it\'s "$(echo a)" `echo b` $HOME \\n !! ; # </pre> é \u202e \U000e0041\nJSON\n\ttab\r'
UNIT = "spaces/dev/units/web"
SCALE = {"FunctionInvocations": [invocation("set-replicas", 7)]}


def offered(client, run_id, **headers):
    page = client.get(f"/orgs/acme/runs/{run_id}", follow=True, headers=headers).text
    return html.unescape(re.search(r'<pre id="curl"[^>]*>(.*?)</pre>', page, re.DOTALL)[1])


@pytest.fixture
def shell(site):
    """Sends a page's command through sh and curl to a socket, and hands what arrives to the API.

    The test's own thread answers, since only it can see the test's database.
    """
    require(shutil.which("curl"), "curl is not on PATH")
    secret, arrived = create_token(actor=site.users["admin"], name="test")[1], []

    def post(path, body, headers):
        reply = Client().generic("POST", path, body, "application/json", headers=headers)
        assert reply.status_code < 300, reply.content
        return reply.json()

    class Recorder(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            arrived.append((self.path, body, {"Authorization": self.headers["Authorization"]}))
            self.send_response(204)
            self.end_headers()

    def repeat(run_id):
        with HTTPServer(("127.0.0.1", 0), Recorder) as server:
            command = offered(site.client("admin"), run_id, host=f"127.0.0.1:{server.server_port}")
            assert secret not in command
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            try:
                environment = {"PATH": os.environ["PATH"], "HEDGEROW_TOKEN": secret}
                subprocess.run(["sh"], input=command.encode(), env=environment, check=True, timeout=60)
            finally:
                server.shutdown()
        return [post(*arrived.pop(0)) for _ in list(arrived)]

    def start(path, body):
        return post(f"/api/v1/orgs/acme/{path}", json.dumps(body), {"Authorization": f"Bearer {secret}"}).get("ID")

    return SimpleNamespace(start=start, repeat=repeat)


def request_of(run_id):
    fields = ("kind", "space", "unit", "origin", "parameters", "dry_run", "description")
    return Run.objects.values(*fields).get(pk=run_id)


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("runs", {"FunctionInvocations": [invocation("set-annotation", "note", AWKWARD)], "Description": AWKWARD}),
        ("runs", {**SCALE, "Space": "dev", "Where": "Slug != '$x'", "DryRun": True, "StopOnError": True}),
        ("runs", {**SCALE, "Space": "dev", "Unit": "web"}),
        (f"{UNIT}/upgrade", {"DryRun": True}),
        ("upgrades", {"Where": "Slug = 'web'"}),
        (f"{UNIT}/plan", {"RevisionNum": 1, "ForceConflicts": True}),
        ("apply", {"Space": "dev", "Description": AWKWARD}),
        ("refresh", {"WhereData": "spec.replicas > 1"}),
        (f"{UNIT}/destroy", {"AllowDestructive": True}),
        ("spaces/dev/targets/git/discover", {"Where": "path = 'a'", "Filters": [{"Type": "b", "Values": [AWKWARD]}]}),
        ("spaces/dev/targets/git/import", {"Identities": [{"ResourceType": "a", "Values": {"b": AWKWARD}}]}),
    ],
)
def test_the_command_repeats_the_request(site, shell, path, body):
    if "upgrade" in path:
        make_lineage(site.users["admin"], site.unit)
    elif path != "runs":
        put_on_git(site.users["admin"], site.unit)
    first = shell.start(path, body)
    [second] = shell.repeat(first)
    assert second["ID"] != first
    assert request_of(second["ID"]) == request_of(first)


def test_a_commit_keeps_its_exclusions_and_a_revert_its_origin(site, shell):
    make_unit(site.users["admin"], site.space, "spared")
    preview = site.run(invocation("set-replicas", 7), dry_run=True)
    commit = shell.start(f"runs/{preview.pk}/commit", {"Exclude": ["dev/spared"]})
    for _queued_then_finished in range(2):
        assert [reply["ID"] for reply in shell.repeat(commit)] == [commit]  # other exclusions would be 409
        drain()
    revert = shell.start(f"runs/{commit}/revert", {"DryRun": True})
    assert request_of(shell.repeat(revert)[0]["ID"]) == request_of(revert)


def test_a_run_that_started_itself_is_repeated_unit_by_unit(site, shell):
    admin = site.users["admin"]
    make_lineage(admin, site.unit)
    shell.repeat(Run.objects.filter(kind=LINKS_RUN).latest("created_at").pk)
    assert Run.objects.filter(kind=LINKS_RUN, status="Queued", unit=site.unit).count() == 1

    vault = make_space(admin, site.org, "vault")
    make_unit(admin, vault, "keys")
    set_space_role(actor=admin, space=vault, membership=site.users["viewer"].user.memberships.get(), role="none")
    shell.start("triggers", {"Slug": "whole", "ToolchainType": KUBERNETES, "FunctionName": "no-placeholders"})
    check = Run.objects.get(kind=TRIGGERS_RUN).pk
    repeated = [(run["Kind"], run["Unit"]) for run in shell.repeat(check)]
    assert repeated == [("Triggers", slug) for slug in ("base", "provider", "web", "keys")]
    assert "vault" not in offered(site.client("viewer"), check)


def test_no_command_aims_at_a_slug_that_was_given_up(site):
    run = site.run(invocation("get-replicas"), unit=site.unit)
    delete_unit(actor=site.users["admin"], unit=site.unit)
    assert "There is no command for this run" in site.client("admin").get(f"/orgs/acme/runs/{run.pk}").text
