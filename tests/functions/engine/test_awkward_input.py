"""Files and arguments at the edges: pasted fences, empty files, JSON manifests, and results past the limits."""

import json

import pytest

from functions.errors import ParseError
from functions.toolchains.table import parse_config
from tests.functions.helpers import call, edit, error, succeed, validate, values

YAML = "AppConfig/YAML"
BODIES = {
    YAML: "a: 1",
    "AppConfig/JSON": "{}",
    "AppConfig/TOML": "a = 1",
    "AppConfig/Properties": "a=1",
    "AppConfig/INI": "[s]",
    "AppConfig/Env": "A=1",
    "OpenTofu/HCL": "a {}",
}


@pytest.mark.parametrize("toolchain", BODIES)
@pytest.mark.parametrize(("layout", "line"), [("\n```text\n%s\n```\n", 2), ("%s\r\n```\r\n", 2)])
def test_a_markdown_fence_is_named(toolchain, layout, line):
    with pytest.raises(ParseError, match=rf"line {line},.*Markdown"):
        parse_config(toolchain, layout % BODIES[toolchain])


def test_a_fence_inside_a_value_is_text():
    assert values('A="x\n```\n"\n', call("get-path", "A"), toolchain="AppConfig/Env") == ["x\n```\n"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "a:\n  b: 1\n"),
        ("# overrides", "# overrides\na:\n  b: 1\n"),
        ("---\r\n", "---\r\na:\r\n  b: 1\r\n"),
        ("---\n...\n", "---\n...\n---\na:\n  b: 1\n"),
    ],
)
@pytest.mark.parametrize("invocation", [call("set-int-path", "*", "a.b", 1), call("set-path", "a", "b: 1")])
def test_the_first_key_of_an_empty_yaml_file(text, expected, invocation):
    assert edit(text, invocation, toolchain=YAML) == expected


def test_an_empty_file_stays_empty_when_nothing_matches():
    assert edit("# none\n", call("set-int-path", "*", "a.*.b", 1), toolchain=YAML) == "# none\n"


def test_items_of_a_typed_list_take_its_type():
    text = "apiVersion: apps/v1\nkind: DeploymentList\nitems:\n- metadata: {name: a}\n  spec: {replicas: 1}\n"
    outcome = succeed(text, call("set-replicas", 2))
    assert outcome.config.text == text.replace("replicas: 1", "replicas: 2")
    assert outcome.config.resources[0].type == "apps/v1/Deployment"


@pytest.mark.parametrize("indent", [2, 4])
@pytest.mark.parametrize("eol", ["\n", "\r\n"])
def test_a_json_manifest_stays_indented_json(indent, eol):
    def written(**fields):
        manifest = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p", **fields}}
        return (json.dumps(manifest, indent=indent) + "\n").replace("\n", eol)

    steps = [
        call("set-string-path", "*", "metadata.uid", "abc"),
        call("set-annotation", "c", "d"),
        call("set-path", "metadata.owners.-", "{name: x}"),
        call("set-label", "a", "b"),
    ]
    assert edit(written(uid=1, annotations=None, owners=[1]), *steps) == written(
        uid="abc", annotations={"c": "d"}, owners=[1, {"name": "x"}], labels={"a": "b"}
    )


def test_a_result_that_is_too_deep_is_refused():
    invocation = call("set-path", "a." * 190 + "a", "{a: " * 190 + "1" + "}" * 190)
    assert "HEDGEROW_MAX_DEPTH" in error("{b: 1}", invocation, toolchain=YAML)


def test_a_result_of_gigabytes_is_refused_before_it_is_written():
    invocation = call("set-string-path", "*", "*", "x" * 1_000_000)
    assert "HEDGEROW_MAX_UNIT_BYTES" in error("- a\n" * 10_000, invocation, toolchain=YAML)


@pytest.mark.parametrize("earlier", ["{}", "[{}]", "confighub: 1"])
def test_converted_hcl_needs_the_identity_of_each_block(earlier):
    assert "confighub" in error("a {}\n", call("compute-mutations", earlier, 0, True), toolchain="OpenTofu/HCL")


@pytest.mark.parametrize("text", ["5", "null"])
def test_a_json_file_that_is_a_single_value_has_no_shared_keys(text):
    assert validate(text, call("vet-merge-keys"), toolchain="AppConfig/JSON")["Passed"]
