"""The documented example package, installed for real and run against a throwaway PostgreSQL."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SCRIPT = r"""
import os
from urllib.parse import urlsplit
from functions.toolchains.table import parse_config
from tests.support.journal import MemoryJournal
from units.providers.driver import Desired, Options
from units.providers.registry import get_driver

head = "---\napiVersion: postgresql.example/v1\nmetadata: {name: shop}\n"
text = head + "kind: Database\nspec: {name: shop, owner: 'a\"; b'}\n"
text += head + "kind: Role\nspec: {name: 'a\"; b', password: hunter2}\n"
port = urlsplit(os.environ["HEDGEROW_DATABASE_URL"]).port
driver = get_driver("PostgreSQL")({"Host": "127.0.0.1", "Port": port}, {"Username": "hedgerow"})
desired, journal = Desired(parse_config("Kubernetes/YAML", text)), MemoryJournal()
names = lambda: {found["DisplayName"] for found in driver.discover({})}
driver.apply(desired, {}, journal, Options())
assert {"shop", 'a"; b'} < names() and "hunter2" not in str(journal.state)
role = journal.state["Data"]["Resources"]["postgresql.example/v1/Role /shop"]
role["Identity"].update(Version=0, Values={"rolname": 'a"; b'})
assert driver.plan(desired, journal.state, Options()) == {"Steps": [], "Failures": [], "Warnings": []}
driver.destroy(desired, journal.state, journal, Options())
print(sorted(names()))
"""


@pytest.mark.requires(Path("/usr/lib/postgresql").exists(), "PostgreSQL is not installed")
def test_the_example_manages_roles_and_databases(tmp_path):
    install = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-build-isolation", "--target", tmp_path]
    subprocess.run([*install, ROOT / "docs/examples/provider"], check=True)
    command = [ROOT / ".ci/with-services", sys.executable, "-c", SCRIPT]
    printed = subprocess.check_output(command, cwd=ROOT, env=os.environ | {"PYTHONPATH": str(tmp_path)}, text=True)
    assert printed == "['hedgerow', 'postgres']\n"
