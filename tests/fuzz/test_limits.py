"""Input past each default limit, through REST, against a server with capped memory and processor time."""

import base64
import io
import json
import re
import sys
import zipfile

import pytest

from functions.limits import MIB
from tests.factories import KUBERNETES, MANIFEST, invocation
from tests.support.server import MANAGE, LiveServer

pytestmark = [pytest.mark.slow, pytest.mark.requires(sys.platform == "linux", "only Linux caps a process's data")]

# A process that passes a cap fails its request, so no test needs a clock.
CAPPED = ("sh", "-c", f'ulimit -d {1024 * 1024} && ulimit -t 90 && exec "$@"', "sh", *MANAGE)
DEEP = 100_000
MANY = 1_000_001
ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))
COUNT_MOST_CALLS = """
import time
from console.api.core.throttle import count_call
from units.models import Token
caller = f"token-{Token.objects.get().pk}"
for _ in range(12_000 - 40):
    count_call(caller, time.time())
"""

TEXTS = {
    "size": ("UNIT_BYTES", KUBERNETES, lambda: MANIFEST + "#" * 16 * MIB),
    "deep flow YAML": ("DEPTH", "AppConfig/YAML", lambda: "a: " + "[" * DEEP + "]" * DEEP),
    "deep block YAML": ("DEPTH", "AppConfig/YAML", lambda: "".join(f"{' ' * n}a:\n" for n in range(2000))),
    "deep JSON": ("DEPTH", "AppConfig/JSON", lambda: '{"a":' * DEEP + "1" + "}" * DEEP),
    "deep TOML array": ("DEPTH", "AppConfig/TOML", lambda: "a = " + "[" * DEEP + "]" * DEEP),
    "deep TOML key": ("DEPTH", "AppConfig/TOML", lambda: "a." * DEEP + "a = 1"),
    "deep HCL block": ("DEPTH", "OpenTofu/HCL", lambda: "a {\n" * DEEP + "}\n" * DEEP),
    "deep HCL value": ("DEPTH", "OpenTofu/HCL", lambda: "locals {\na = " + "[" * DEEP + "]" * DEEP + "\n}\n"),
    "deep Properties": ("DEPTH", "AppConfig/Properties", lambda: "a." * DEEP + "a=1"),
    "deep INI": ("DEPTH", "AppConfig/INI", lambda: "[" + "a." * DEEP + "a]\nb=1"),
    "aliases": ("NODES", "AppConfig/YAML", lambda: ALIASES),
    "wide YAML": ("NODES", "AppConfig/YAML", lambda: "a:\n" + "- 1\n" * MANY),
    "wide JSON": ("NODES", "AppConfig/JSON", lambda: '{"a":[' + "1," * MANY + "1]}"),
    "wide TOML": ("NODES", "AppConfig/TOML", lambda: "a = [" + "1," * MANY + "]"),
    "wide HCL": ("NODES", "OpenTofu/HCL", lambda: "locals {\na = [" + "1," * MANY + "]\n}\n"),
    "wide Env": ("NODES", "AppConfig/Env", lambda: "".join(f"A{n}=1\n" for n in range(MANY))),
}


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    with LiveServer(tmp_path_factory.mktemp("limits"), program=CAPPED, HEDGEROW_WEB_THREADS="4") as server:
        client = server.start("--workers", "0").add_user("admin")
        client.create_unit("dev", "web", MANIFEST)
        yield client
        assert not re.search("MemoryError|SIGKILL|SIGXCPU|Traceback", server.output), server.output


def assert_refused(reply, limit):
    assert reply.status_code in {400, 413}, reply.text[:500]
    assert f"HEDGEROW_MAX_{limit}" in reply.json()["detail"]


@pytest.mark.parametrize("name", TEXTS)
def test_text(api, name):
    limit, toolchain, make = TEXTS[name]
    assert_refused(
        api.send("POST", "spaces/dev/units", {"Slug": "new", "ToolchainType": toolchain, "Data": make()}), limit
    )


def test_invocations(api):
    api.ok("POST", "runs", {"FunctionInvocations": [invocation("get-replicas")] * 100})
    assert_refused(api.send("POST", "runs", {"FunctionInvocations": [invocation("get-replicas")] * 101}), "INVOCATIONS")


LONG = "a" * (64 * 1024 + 1)


@pytest.mark.parametrize(
    "fields",
    [
        *({"FunctionInvocations": [invocation(name, LONG)]} for name in ("cel-validate", "yq")),
        *({"FunctionInvocations": [invocation("get-replicas")], field: LONG} for field in ("Where", "WhereData")),
    ],
    ids=["CEL", "yq", "Where", "WhereData"],
)
def test_expression(api, fields):
    assert_refused(api.send("POST", "runs", fields), "EXPRESSION_BYTES")


@pytest.mark.parametrize(
    ("limit", "expression"), [("SECONDS", "last(range(1e15))"), ("BYTES", '[range(1000) | "a" * 100000000]')]
)
def test_evaluation(api, limit, expression):
    request = {
        "ToolchainType": KUBERNETES,
        "ConfigData": base64.b64encode(MANIFEST.encode()).decode(),
        "FunctionInvocations": [invocation("yq", expression)],
    }
    [message] = api.ok("POST", "/execute", request)["ErrorMessages"]
    assert f"HEDGEROW_MAX_EVALUATION_{limit}" in message


def test_upload(api):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for number in range(18):
            archive.writestr(f"{number}.yaml", b"#" * 15 * MIB)
    reply = api.send(
        "POST", "spaces/dev/import", content=buffer.getvalue(), headers={"Content-Type": "application/zip"}
    )
    assert_refused(reply, "UPLOAD_BYTES")


def test_request_body(api):
    body = json.dumps({"Slug": "a" * 128 * MIB})
    assert_refused(
        api.send("POST", "spaces", content=body, headers={"Content-Type": "application/json"}), "REQUEST_BYTES"
    )


def test_calls_are_counted_across_web_processes(tmp_path):
    """A small machine cannot answer 12,000 calls within the minute, so a third process counts all but the last 40."""
    with LiveServer(tmp_path, program=CAPPED) as server:
        client = server.start("--workers", "0").add_user("admin")
        done = server.manage("shell", "--no-imports", "-c", COUNT_MOST_CALLS)
        assert done.returncode == 0, done.stderr
        replies = [client.send("GET", "/me") for _ in range(42)]
    assert [reply.status_code for reply in replies] == [200] * 40 + [429] * 2
    assert "12000" in replies[-1].json()["detail"]
    assert 0 < int(replies[-1].headers["Retry-After"]) <= 60
