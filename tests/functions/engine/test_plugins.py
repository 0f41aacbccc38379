"""The documented example package, installed for real and used through a running server."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.functions.helpers import DEPLOYMENT, call
from tests.support.server import LiveServer

DOCS = Path(__file__).resolve().parents[3] / "docs"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    install = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-build-isolation", "--target", folder]
    subprocess.run([*install, DOCS / "examples/functions"], check=True)
    return folder


def test_an_installed_package_adds_functions_to_the_api_and_the_workers(site, tmp_path):
    operations = [{"op": "replace", "path": "/spec/replicas", "value": 7}]
    patches = json.dumps({"apps/v1/Deployment#shop": {"Patches": operations}})
    with LiveServer(tmp_path, PYTHONPATH=str(site)) as server:
        client = server.start().add_user("operator", org="plugins", role="admin")
        client.ok("POST", "spaces", {"Slug": "dev"})
        client.create_unit("dev", "shop", DEPLOYMENT)
        invocations = (
            call("set-pull-policy", "Never", "proxy"),
            call("apply-patches", patches),
            call("vet-pinned-images"),
        )
        run = client.run(*invocations, Space="dev")
        [result] = client.ok("GET", f"runs/{run['ID']}/results")["Results"]
        revision = client.ok("GET", "spaces/dev/units/shop/revisions/2")
    assert revision["Data"] == DEPLOYMENT.replace("replicas: 2", "replicas: 7") + "        imagePullPolicy: Never\n"
    [loose] = result["Outputs"]["ValidationResult"][0]["FailedAttributes"]
    assert loose["Path"] == "spec.template.spec.containers.1.image#reference"


def test_a_package_that_cannot_load_is_named(tmp_path):
    (tmp_path / "broken.py").write_text("import nowhere_to_be_found\n")
    (tmp_path / "broken-1.dist-info").mkdir()
    (tmp_path / "broken-1.dist-info/METADATA").write_text("Name: broken\nVersion: 1\n")
    (tmp_path / "broken-1.dist-info/entry_points.txt").write_text("[hedgerow.functions]\nbroken = broken\n")
    script = f"import sys; sys.path.append({str(tmp_path)!r}); import functions.catalog"
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert "The functions of broken cannot be loaded: No module named 'nowhere_to_be_found'" in ended.stderr


def test_the_manual_shows_code_that_the_example_has():
    example = "".join(path.read_text() for path in (DOCS / "examples/functions").glob("*.*"))
    blocks = (DOCS / "extend/functions.md").read_text().split("```")[1::2]
    shown = [block.partition("\n")[2] for block in blocks if block.startswith(("python", "toml"))]
    assert shown
    assert all(code in example for code in shown)
