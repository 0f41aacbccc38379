"""Validation against built-in schemas, definitions in the unit and users' JSON Schemas; format and key checks."""

import json
import socket

import pytest

from tests.functions.helpers import HEAD, call, error, run, validate
from tests.support.programs import SHARED, needs_shared

POD = "apiVersion: v1\nkind: Pod\nmetadata: {name: shop, creationTimestamp: null}\nspec:\n  containers:\n  - "
WEB = "spec.containers.0"


def failed(text, invocation, **options):
    result = validate(text, invocation, **options)
    paths = [found["Path"] for found in result.get("FailedAttributes", [])]
    assert result["Passed"] is not bool(paths)
    assert len(result.get("Details", [])) == len(paths)
    return paths


@pytest.mark.parametrize(
    ("text", "paths"),
    [
        (POD + "{name: web, env: null, resources: {limits: {cpu: 1, memory: null}}}", []),
        (POD + "{name: web, livenessProbe: {tcpSocket: {port: http}}}", []),
        (POD + "{name: web, imagePolicy: Always, tty: 1}", [f"{WEB}.imagePolicy", f"{WEB}.tty"]),
        (POD + "{image: web}", [f"{WEB}.name"]),
        (POD + "{name: web, ports: [{containerPort: 99999999999999999999999}]}", [f"{WEB}.ports.0.containerPort"]),
        (POD + "{name: web, resources: {limits: {memory: 1GB}}}", [f"{WEB}.resources.limits.memory"]),
        (HEAD + "data: {'007': on, a/b.c: 1, '8': 8}", ["data.007", "data.8", "data.a/b~1c"]),
        (HEAD + "binaryData: {good: YQ==, bad: '%'}", ["binaryData.bad"]),
        (HEAD + "spec: {}", ["spec"]),
        (HEAD.replace("v1", "example.com/v1") + "spec: {}", []),
    ],
)
def test_built_in_types(text, paths):
    assert failed(text, call("validate")) == paths


@needs_shared
def test_published_manifests_are_valid():
    files = [path for path in (SHARED / "corpus/kubernetes").rglob("*") if path.is_file()]
    assert files
    for path in files:
        assert failed(path.read_text(), call("vet-schemas")) == failed(path.read_text(), call("vet-merge-keys")) == []


def custom(spec_schema, spec, **metadata):
    schema = {"type": "object", "properties": {"spec": spec_schema, "metadata": {"type": "object"}}}
    versions = [{"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}]
    names = {"kind": "Widget", "plural": "widgets"}
    definition = {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "widgets.example.com"},
        "spec": {"group": "example.com", "scope": "Namespaced", "names": names, "versions": versions},
    }
    widget = {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "w", **metadata}, "spec": spec}
    return f"{json.dumps(widget)}\n---\n{json.dumps(definition)}\n"


WIDGET = {
    "type": "object",
    "required": ["size", "colour"],
    "properties": {
        "size": {"type": "integer", "minimum": 0, "exclusiveMinimum": True},
        "colour": {"type": "string", "enum": ["red"], "default": "red"},
        "port": {"x-kubernetes-int-or-string": True, "anyOf": [{"type": "integer"}, {"type": "string"}]},
        "code": {"type": "string", "pattern": r"^(a+)+\z"},
        "notes": {"type": "array", "items": {"type": "string", "nullable": True}},
        "free": {"type": "object", "x-kubernetes-preserve-unknown-fields": True},
        "empty": {"type": "object"},
        "tags": {"type": "object", "additionalProperties": {"type": "string"}},
    },
}


@pytest.mark.parametrize(
    ("spec", "paths"),
    [
        ({"size": 1, "colour": None, "port": None, "notes": [None], "free": {"a": 1}, "code": "aa"}, []),
        ({"size": 0, "colour": "blue"}, ["spec.colour", "spec.size"]),
        ({"port": "http", "shape": 1}, ["spec.shape", "spec.size"]),
        ({"size": 1, "empty": {"a": 1}, "tags": {"a": "b", "c": 1}}, ["spec.empty.a", "spec.tags.c"]),
        ({"size": 1, "code": "a" * 200 + "!"}, ["spec.code"]),
    ],
)
def test_custom_resources_follow_their_definition(spec, paths):
    assert failed(custom(WIDGET, spec), call("validate")) == paths


def test_custom_resources_have_the_usual_metadata_and_need_a_sound_definition():
    assert failed(custom(WIDGET, {"size": 1}, lables={}), call("validate")) == ["metadata.lables"]
    for broken in ({"type": "text"}, {"type": "string", "pattern": "("}):
        [detail] = validate(custom(broken, "x"), call("validate"))["Details"]
        assert "widgets.example.com has no usable spec.versions.0.schema" in detail


def vet(schema, resource_type="v1/ConfigMap"):
    return call("vet-jsonschema", json.dumps({resource_type: schema}))


def test_users_schemas_apply_by_type():
    schema = {"required": ["data"], "properties": {"kind": {"$ref": "#/$defs/no"}}, "$defs": {"no": {"const": "x"}}}
    assert failed(HEAD, vet(schema)) == failed(HEAD, vet(schema, "*")) == ["data", "kind"]
    assert failed(HEAD, vet(schema, "v1/Secret")) == []
    assert failed("port = 80\n", vet(False, "NoSchema"), toolchain="AppConfig/TOML") == [""]
    assert "cannot be used" in error(HEAD, vet({"type": 3}, "v1/Secret"))
    assert "must be a JSON object" in error(HEAD, vet("{}"))


def test_users_schemas_read_no_files_and_open_no_connections(tmp_path):
    (tmp_path / "schema.json").write_text("{}")
    assert "cannot be used" in error(HEAD, vet({"$ref": (tmp_path / "schema.json").as_uri()}))
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/schema.json"
        assert "cannot be used" in error(HEAD, vet({"$ref": url}))
        assert "cannot be used" in error(HEAD, vet({"$schema": url}))
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_schema_that_refers_to_itself_ends():
    outcome = run(HEAD, vet({"allOf": [{"$ref": "#"}], "required": ["data"]}))
    assert outcome.errors or not outcome.outputs["ValidationResult"][0]["Passed"]
    assert failed(HEAD, vet({})) == []


@pytest.mark.parametrize(
    ("data", "paths"),
    [
        ("a: 'yes'\nb: !!str no\nc: null\nd: ''\ne: 0\nf: 0.5\ng: {}\nh: '&x *x' # on\ni: |\n  off\n", []),
        ("a: &x {k: 1}\nb: *x\nc: {<<: *x}\n", ["a", "b", "c.<<"]),
        ("a:\nb:\n-\nc: {d}\n", ["a", "b.0", "c.d"]),
        ("a: {b: 1}\na: 2\n", ["a"]),
        ("a: [Yes, n, 0755]\non: 1\n", ["a.0", "a.1", "a.2", "on"]),
        ("a: [no]\na: 2\n", ["a", "a.0"]),
    ],
)
def test_vet_format(data, paths):
    assert failed(f"{HEAD}---\n{HEAD}{data}", call("vet-format")) == paths
    assert failed(data.replace("\n", "\r\n"), call("vet-format"), toolchain="AppConfig/YAML") == paths


def test_vet_merge_keys():
    ports = "[{containerPort: 53}, {containerPort: 53, protocol: UDP}, {containerPort: 53, protocol: TCP}]"
    text = POD + f"{{name: web, ports: {ports}, env: [{{name: A}}, {{value: x}}, {{name: A}}]}}\n  - name: web\n"
    assert failed(text, call("vet-merge-keys")) == [
        f"{WEB}.env.2.name",
        f"{WEB}.ports.2.containerPort",
        "spec.containers.1.name",
    ]
