"""What a unit's HCL and a target's settings may not do."""

import shutil

import httpx
import pytest

from tests.support.opentofu import Deployment
from units.providers.errors import MASK, ProviderError, SettingError
from units.providers.opentofu.backend import Backend


def shows(expression):
    return f'resource "terraform_data" "d" {{ input = {expression} }}\n'


def planned_input(plan):
    return next(change["After"] for change in plan["Steps"][0]["Properties"] if change["Path"] == "input")


def test_off_until_enabled(unit, monkeypatch):
    assert unit.driver.test_connection().startswith("OpenTofu 1.")
    monkeypatch.delenv("HEDGEROW_OPENTOFU_ENABLED")
    assert unit.driver.disabled_reason()
    with pytest.raises(ProviderError, match="HEDGEROW_OPENTOFU_ENABLED"):
        unit.plan(shows(1))


def test_files_outside_are_hidden_unless_the_operator_opts_out(unit, tmp_path, monkeypatch):
    (planted := tmp_path / "planted").write_text("outside")
    text = shows(f'file("{planted}")')
    assert "no file exists" in unit.plan(text)["Failures"][0]["Reason"]

    (tmp_path / "tofu").symlink_to(shutil.which("tofu"))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(ProviderError, match="only under bubblewrap"):
        unit.plan(text)
    monkeypatch.setenv("HEDGEROW_OPENTOFU_UNSANDBOXED", "true")
    assert planned_input(unit.plan(text)) == "outside"


def test_the_environment_is_clean(unit, monkeypatch):
    monkeypatch.setenv("TF_VAR_planted", "leaked")
    text = 'variable "planted" { default = "unset" }\n' + shows('"${var.planted} ${fileexists("/proc/self/environ")}"')
    assert planned_input(unit.plan(text)) == "unset false"


def test_credentials_are_masked_and_read_only_ones_are_apart(opentofu):
    credentials = {"Environment": {"TF_VAR_key": "full-access"}}
    text = 'variable "key" {}\n' + shows('"${var.key} ${length(var.key)}"')
    with pytest.raises(ProviderError, match="no read-only"):
        Deployment(opentofu.config, credentials).plan(text, read_only=True)
    unit = Deployment(opentofu.config, credentials | {"ReadOnlyEnvironment": {"TF_VAR_key": "reader"}})
    assert planned_input(unit.plan(text)) == f"{MASK} 11"
    assert planned_input(unit.plan(text, read_only=True)) == f"{MASK} 6"


def test_empty_read_only_credentials_count_as_none(opentofu):
    credentials = {"Environment": {"TF_VAR_key": "full-access"}, "ReadOnlyEnvironment": {}}
    assert Deployment({"Providers": ["random"]}, credentials).driver.schemas() == ([], [])


PROVISIONER = 'resource "terraform_data" "d" {\n  provisioner "local-exec" { command = "true" }\n}\n'
PROVISIONER_JSON = '{"resource": {"terraform_data": {"d": {"provisioner": {"local-exec": {"command": "true"}}}}}}'
MODULE = 'module "m" {\n  source = "./modules/m"\n}\n'


@pytest.mark.parametrize(
    ("text", "line", "reason"),
    [
        (PROVISIONER, 2, "provisioners are refused"),
        ('terraform {\n  backend "local" {}\n}\n', 2, "backend is refused"),
        ("terraform {\n  cloud {}\n}\n", 2, "cloud is refused"),
        ("terraform {\n  encryption {}\n}\n", 2, "encryption is refused"),
        ('data "terraform_remote_state" "s" {}\n', 1, "opens a backend"),
        ('resource "null_resource" "n" {}\n', 1, "hashicorp/null is not among"),
        (MODULE, 2, "not among this target's Modules"),
    ],
)
def test_refused_text(unit, text, line, reason):
    [failure] = unit.plan(text)["Failures"]
    assert failure["Line"] == line
    assert reason in failure["Reason"]


@pytest.mark.parametrize(
    ("name", "text", "reason"),
    [
        ("main.tf", 'resource "random_pet" "p" { count = 1 }\n', ""),
        ("main.tf", PROVISIONER, "provisioners are refused"),
        ("main.tf", 'resource "local_file" "f" {}\n', "hashicorp/local"),
        ("main.tf.json", PROVISIONER_JSON, "provisioners are refused"),
    ],
)
def test_modules_obey_the_same_rules(opentofu, name, text, reason):
    (opentofu.modules / "m").mkdir()
    (opentofu.modules / "m" / name).write_text(text)
    plan = Deployment({"Providers": ["random"], "Modules": ["./modules/*"]}).plan(MODULE)
    assert [step["Resource"] for step in plan["Steps"]] == ([] if reason else ["random_pet module.m.p[0]"])
    assert reason in str(plan["Failures"])


@pytest.mark.parametrize("name", ["TF_CLI_ARGS", "TF_HTTP_ADDRESS", "LD_PRELOAD", "PATH", "https_proxy", "A=B"])
def test_variables_that_steer_the_program_are_refused(name):
    Deployment({"Providers": ["random"]}, {"Environment": {"GOOGLE_CREDENTIALS": "x"}})
    with pytest.raises(SettingError, match=r"Credentials\.Environment"):
        Deployment({"Providers": ["random"]}, {"Environment": {name: "x"}})


def test_the_engine_is_pinned_and_tofu_cannot_discover(unit):
    with pytest.raises(ProviderError, match="Engine is terraform"):
        next(unit.driver.discover({}))
    unit.state = {"Live": True, "Data": {"Engine": "terraform"}}
    with pytest.raises(ProviderError, match="written by terraform"):
        unit.plan(shows(1))


def test_the_backend_wants_its_password():
    with Backend({"serial": 1}) as backend, httpx.Client(trust_env=False) as client:
        address = backend.environment()["TF_HTTP_ADDRESS"]
        assert client.get(address, auth=("hedgerow", backend.password)).json() == {"serial": 1}
        assert client.get(address, auth=("hedgerow", "wrong")).status_code == 401
