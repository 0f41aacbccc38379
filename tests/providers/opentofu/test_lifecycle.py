"""Plans, applies, drift and interruptions, with tofu and the local and random providers.

Starting a provider is most of a command's time, so the built-in `terraform_data` serves where any resource will do.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.support.processes import eventually
from units.providers.errors import MASK, DestructiveError, ProviderError


def test_from_plan_to_destroy(unit, opentofu):
    file = opentofu.files / "password"
    text = f"""resource "random_password" "p" {{ length = 20 }}
resource "local_file" "f" {{
  filename = "{file}"
  content  = random_password.p.result
}}
resource "terraform_data" "copy" {{ input = {{ key = random_password.p.result, zone = "a" }} }}
"""
    created = unit.apply(text)
    secret = file.read_text()
    steps = {step["Resource"]: step for step in created["Steps"]}
    assert {"Path": "result", "KnownAfterApply": True, "Sensitive": True} in steps["random_password p"]["Properties"]
    assert unit.events.index(("random_password p", "Create", "Done")) < unit.events.index(
        ("local_file f", "Create", "Started")
    )
    assert unit.state["Live"]
    assert "NeedsPerson" not in unit.state
    assert unit.live()["terraform_data copy"]["Outputs"]["output"] == {"key": MASK, "zone": "a"}
    assert unit.live()["random_password p"]["Attributes"]["special"]["Computed"]
    assert unit.refresh(text) == []

    longer = text.replace("= 20", "= 21")
    plan = unit.plan(longer)
    step = next(step for step in plan["Steps"] if step["Resource"] == "random_password p")
    assert step["Action"] == "Replace"
    assert {"Path": "length", "Before": 20, "After": 21, "ForcesReplacement": True} in step["Properties"]
    assert json.dumps(secret)[1:-1] not in json.dumps([plan, unit.driver.live(unit.state)])
    with pytest.raises(DestructiveError, match="replace random_password p"):
        unit.apply(longer)
    assert file.read_text() == secret
    unit.apply(longer, approved_steps=plan["Steps"])
    assert len(file.read_text()) == 21

    unit.destroy(longer)
    assert not file.exists()
    assert not unit.state["Live"]


def test_a_deleted_resource_drifts_until_it_is_adopted(unit, opentofu):
    file, kept = opentofu.files / "a", '# Stays.\nresource "terraform_data" "d" {}\n'
    text = f'{kept}resource "local_file" "f" {{\n  filename = "{file}"\n  content = "a"\n}}\n'
    unit.apply(text)
    file.unlink()
    for _ in range(2):
        assert [(each["Resource"], each["Gone"]) for each in unit.refresh(text)] == [("local_file f", True)]
    assert list(unit.live()) == ["terraform_data d"]
    assert unit.adopt(text) == kept


def test_failures_have_their_line_and_no_secret(unit):
    [failure] = unit.plan('\nresource "random_pet" "p" {\n  length = "many"\n}\n')["Failures"]
    assert (failure["Resource"], failure["Path"], failure["Line"]) == ("random_pet p", "length", 3)
    text = """locals { key = "planted-secret" }
resource "local_sensitive_file" "f" {
  filename        = "f"
  content         = local.key
  file_permission = local.key
}
"""
    reasons = str(unit.plan(text)["Failures"])
    assert MASK in reasons
    assert "planted-secret" not in reasons


def test_a_rejected_resource_leaves_true_state(unit):
    text = """resource "terraform_data" "p" {}
resource "local_file" "f" {
  filename = "/dev/null/f"
  content  = terraform_data.p.id
}
"""
    with pytest.raises(ProviderError, match="line 2: local_file f"):
        unit.apply(text)
    assert list(unit.live()) == ["terraform_data p"]
    assert "NeedsPerson" not in unit.state


def test_state_that_the_backend_refused_is_recovered(unit):
    save, refused = unit.save, []

    def flaky(state):
        if state["Data"].get("File", {}).get("resources") and not refused:
            refused.append(state)
            raise ConnectionError
        save(state)

    unit.save = flaky
    with pytest.raises(ConnectionError):
        unit.apply('resource "terraform_data" "p" {}\n')
    assert list(unit.live()) == ["terraform_data p"]


@pytest.fixture
def stuck(opentofu, monkeypatch):
    """Its second resource never finishes, because nobody reads the pipe that it writes to."""
    monkeypatch.setenv("HEDGEROW_OPENTOFU_GRACE", "1")
    os.mkfifo(pipe := opentofu.files / "pipe")
    return f"""resource "terraform_data" "p" {{}}
resource "local_file" "f" {{
  filename = "{opentofu.files / "f"}"
  source   = terraform_data.p.id == "" ? "" : "{pipe}"
}}
"""


def test_an_interrupted_apply_waits_for_a_person(unit, stuck):
    unit.stop_when = lambda events: ("local_file f", "Create", "Started") in events
    with pytest.raises(InterruptedError):
        unit.apply(stuck)
    unit.events.clear()
    made = unit.live()["terraform_data p"]["Outputs"]["id"]  # saved because SIGINT came first
    assert f"terraform_data.p: create finished (id {made})" in unit.state["NeedsPerson"]
    with pytest.raises(ProviderError, match=r"local_file\.f: create began"):
        unit.apply(stuck)

    del unit.state["NeedsPerson"]
    assert unit.apply('resource "terraform_data" "p" {}\n')["Steps"] == []
    assert unit.live()["terraform_data p"]["Outputs"]["id"] == made


def test_time_limit(unit, opentofu, stuck, monkeypatch):
    monkeypatch.setenv("HEDGEROW_OPENTOFU_TIMEOUT", "1")
    with pytest.raises(ProviderError, match="more than 1 s"):
        unit.plan(f'data "local_file" "f" {{ filename = "{opentofu.files / "pipe"}" }}\n')


WORKER = """
import json, sys
from tests.support.opentofu import Deployment
unit = Deployment(json.loads(sys.argv[1]))
unit.save = lambda state: print(json.dumps(state), flush=True)
unit.apply(sys.argv[2])
"""


def descendants(pid):
    children = [child for file in Path(f"/proc/{pid}/task").glob("*/children") for child in file.read_text().split()]
    return [*children, *(each for child in children for each in descendants(child))]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


@pytest.fixture
def temporary():
    """Unlike `tmp_path`, short enough to hold a socket."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


@pytest.mark.parametrize("unsandboxed", ["false", "true"])
def test_a_killed_worker_leaves_its_ids_and_no_process_or_file(opentofu, stuck, unsandboxed, temporary):
    environment = os.environ | {"HEDGEROW_OPENTOFU_UNSANDBOXED": unsandboxed, "TMPDIR": str(temporary)}
    command = [sys.executable, "-c", WORKER, json.dumps(opentofu.config), stuck]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as worker:
        try:
            state = next(json.loads(line) for line in worker.stdout if "local_file.f: create began" in line)
            started = descendants(worker.pid)
            assert any(temporary.glob("*/hedgerow.tfplan"))
            assert any(temporary.glob("*/plugin*")) == (unsandboxed == "true")
        finally:
            worker.kill()
    assert state["Live"]
    assert state["Data"]["Unrecorded"]["terraform_data.p"]["ID"] in state["NeedsPerson"]
    assert len(started) >= 4
    eventually(lambda: not any(map(is_running, started)))
    assert list(temporary.iterdir()) == []
