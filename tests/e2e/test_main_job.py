"""The product as a script meets it: real `serve`, real workers, real HTTP."""

import contextlib
import http.client
import json
import os
import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.e2e.main_job import MANIFEST, do_the_main_job
from tests.factories import KUBERNETES, invocation
from tests.support.server import CHECKOUT, LiveServer

pytestmark = pytest.mark.postgres


def test_edit_run_and_approve(server):
    do_the_main_job(server, "main-job")


def test_the_curl_example_in_the_readme(server, tmp_path):
    blocks = re.findall(r"```sh\n(.*?)```", (CHECKOUT / "README.md").read_text(), re.DOTALL)
    [script] = [block for block in blocks if "curl" in block]
    client = server.add_user("readme-script", org="acme")
    done = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script.replace("http://127.0.0.1:8000", server.url)],
        cwd=tmp_path,
        env={"PATH": os.environ["PATH"], "TOKEN": client.token},
        capture_output=True,
        text=True,
        check=True,
    )
    assert "image: nginx:1.28 # pinned" in done.stdout
    assert client.ok("GET", "spaces/sandbox/units/web")["HeadRevisionNum"] == 2


def test_bodies_as_real_clients_send_them(server):
    client = server.add_user("uploader", org="uploads")
    unit = client.create_unit("dev", "web", MANIFEST)
    force = {"If-Match": "*"}

    chunks = [b"# sent in chunks\n", MANIFEST.encode()]
    client.ok("PUT", f"{unit}/data", content=iter(chunks), headers=force)
    assert client.send("GET", f"{unit}/data").content == b"".join(chunks)

    head = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: big\ndata:\n  blob: "
    largest = head + "x" * (16 * 2**20 - len(head) - 1) + "\n"
    client.ok("POST", "spaces/dev/units", {"Slug": "big", "ToolchainType": KUBERNETES, "Data": largest})
    refused = client.send("PUT", "spaces/dev/units/big/data", content=largest + "\n", headers=force)
    assert refused.status_code == 400
    assert "HEDGEROW_MAX_UNIT_BYTES" in refused.json()["detail"]

    # Unlike httpx, this client gives up if the server hangs up before the whole body is sent.
    with contextlib.closing(http.client.HTTPConnection(server.url.removeprefix("http://"))) as connection:
        connection.request("PUT", f"/api/v1/orgs/uploads/{unit}/data", largest)
        assert connection.getresponse().status == 401


def test_long_polls_leave_threads_for_other_requests(tmp_path):
    with LiveServer(tmp_path, HEDGEROW_WEB_PROCESSES="1", HEDGEROW_WEB_THREADS="2") as server:
        client = server.start("--workers", "0").add_user("poller")
        client.create_unit("dev", "web", MANIFEST)
        run = client.ok("POST", "runs", {"FunctionInvocations": [invocation("set-replicas", 5)]})
        with ThreadPoolExecutor() as pool:
            polls = [pool.submit(client.ok, "GET", f"runs/{run['ID']}?wait=60") for _ in range(3)]
            while sum(poll.done() for poll in polls) < 2:  # Those that found no spare thread are answered early.
                time.sleep(0.05)
            assert httpx.get(f"{server.url}/healthz", trust_env=False).status_code == 200
            client.ok("POST", f"runs/{run['ID']}/cancel")
        assert sorted(poll.result()["Status"] for poll in polls) == ["Cancelled", "Queued", "Queued"]


def test_logs_hold_no_values_or_arguments(server):
    client = server.add_user("discreet", org="logs")
    unit = client.create_unit("dev", "web", MANIFEST + "# planted-in-text\n")
    client.send("PUT", f"{unit}/data", content="planted-in-text: [", headers={"If-Match": "*"})
    run = client.run(invocation("cel-validate", "r['planted-in-argument'] == 1"))
    assert "planted-in-argument" in json.dumps(client.ok("GET", f"runs/{run['ID']}/results"))
    assert "planted" not in server.output
    assert client.token not in server.output
