"""Whose credentials an OpenTofu plan gets, and what it may show, through REST and the real engine."""

import logging

import pytest

from tests.support.opentofu import opentofu, provider_mirror  # noqa: F401

T, U = "spaces/dev/targets/there", "spaces/dev/units/app"
HCL, PLANTED = "OpenTofu/HCL", "planted-sensitive-value"


@pytest.fixture
def tofu(opentofu):  # noqa: F811
    return opentofu


def test_an_unapproved_revision_is_planned_with_the_read_only_credentials(acme, tofu):
    text = 'variable "key" {}\n\nresource "terraform_data" "seen" {\n  input = length(var.key)\n}\n'
    full, weak = {"Environment": {"TF_VAR_key": "x" * 11}}, {"ReadOnlyEnvironment": {"TF_VAR_key": "y" * 7}}
    acme.admin.ok("PATCH", "spaces/dev", {"RequiredApprovals": 1})
    acme.admin.go_on({"Provider": "OpenTofu", "Config": tofu.config, "Credentials": full}, HCL, text)

    def key_length(api):
        [step] = api.carry_out(f"{U}/plan")["Outputs"]["Plan"]["Steps"]
        return next(each["After"] for each in step["Properties"] if each["Path"] == "input")

    assert "no read-only ones" in acme.editor.carry_out(f"{U}/plan", status="Failed")["ErrorMessages"][0]
    acme.admin.ok("PATCH", T, {"Credentials": full | weak})
    assert (key_length(acme.editor), key_length(acme.approver)) == (7, 11)
    acme.approver.ok("POST", f"{U}/revisions/1/approvals")
    assert key_length(acme.editor) == 11


def test_a_sensitive_attribute_is_in_no_plan_live_view_error_or_log(acme, tofu, caplog):
    caplog.set_level(logging.DEBUG)
    api, file = acme.admin, tofu.files / "key"
    text = f'resource "local_sensitive_file" "key" {{\n  filename = "{file}"\n  content  = "{PLANTED}"\n}}\n'
    quoting = 'resource "local_file" "bad" {\n  filename = "x"\n  content  = file(nonsensitive(%s))\n}\n'
    api.go_on({"Provider": "OpenTofu", "Config": tofu.config}, HCL, text)
    shown = [api.carry_out(f"{U}/apply"), api.ok("GET", f"{U}/live")]
    assert (file.read_text(), shown[1]["Resources"][0]["Outputs"]["content"]) == (PLANTED, "(sensitive)")

    file.unlink()
    shown += [api.carry_out(f"{U}/refresh"), api.ok("GET", f"{U}/live")]
    api.ok("PUT", f"{U}/data", (text + quoting % "local_sensitive_file.key.content").encode(), **{"If-Match": "*"})
    shown.append(api.carry_out(f"{U}/plan", status="Failed"))
    assert "(sensitive)" in shown[-1]["ErrorMessages"][0]
    assert PLANTED not in f"{shown}{api.ok('GET', 'audit')}{caplog.text}"
