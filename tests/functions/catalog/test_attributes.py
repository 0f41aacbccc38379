"""Functions on registered settings, names, context fields and host names."""

import json

import pytest
from ruamel.yaml import YAML

from tests.functions.helpers import DEPLOYMENT, HEAD, attributes, call, edit, error, succeed, values

CONTEXT = {"UnitSlug": "My_Shop", "SpaceSlug": "Prod", "SpaceID": "c0ffee"}
SERVICE = """\
apiVersion: v1
kind: Service
metadata:
  name: shop
  annotations:
    external-dns.alpha.kubernetes.io/hostname: www.example.com # public
spec:
  selector: {app: confighubplaceholder, tier: web}
  ports: [{port: 80, targetPort: http}]
"""


def assign(*items):
    defaults = {"ResourceType": "apps/v1/Deployment", "DataType": "string"}
    return call("set-attributes", json.dumps([defaults | item for item in items]))


def test_an_item_with_a_name_changes_only_that_resource_as_it_was_named():
    other = DEPLOYMENT.replace("namespace: dev", "namespace: test")
    items = [
        {"ResourceName": "dev/shop", "Path": "metadata.name", "Value": "store"},
        {"ResourceName": "dev/shop", "Path": "spec.replicas", "DataType": "int", "Value": 5},
        {"Path": "spec.absent", "Value": "never created"},
    ]
    changed = DEPLOYMENT.replace("name: shop", "name: store").replace("replicas: 2", "replicas: 5")
    assert edit(f"{DEPLOYMENT}---\n{other}", assign(*items)) == f"{changed}---\n{other}"


def test_reported_values_can_be_handed_back():
    text = f"{DEPLOYMENT}---\n{SERVICE}"
    assert edit(text, call("set-attributes", json.dumps(attributes(text, call("get-attributes"))))) == text


@pytest.mark.parametrize(
    ("item", "message"),
    [
        ({"Path": "metadata.name#uri", "Value": "x"}, "no accessor"),
        ({"Path": "spec.replicas", "DataType": "int", "Value": True}, "item 0: Value is of type bool"),
        ({"Path": "spec.replicas", "DataType": "int", "Value": 2**63}, "64 bits"),
        ({"Path": "spec.replicas", "DataType": "bool", "Value": True}, "spec.replicas: the value is of type int"),
        ({"Path": "spec", "DataType": "JSON", "Value": {}}, "DataType must be"),
        ({"Path": "a..b", "Value": "x"}, "malformed path"),
        ({"Path": 3, "Value": "x"}, "Path must be of type string"),
        ({"Value": "x"}, "Path is required"),
    ],
)
def test_a_bad_item_is_refused(item, message):
    assert message in error(DEPLOYMENT, assign(item))


def test_any_group_can_be_read():
    assert values(DEPLOYMENT, call("get-attribute", "env-value")) == ["fast"]
    assert len(values(DEPLOYMENT, call("get-attribute", "container-images"))) == 3
    assert "unknown attribute 'colour'" in error(DEPLOYMENT, call("get-attribute", "colour"))
    details = {found["AttributeName"]: found["Value"] for found in attributes(SERVICE, call("get-details"))}
    assert details == {"port": 80, "target-port": "http"}


def test_default_names_keep_selectors_matching():
    pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: x-confighubplaceholder, labels: {app: confighubplaceholder}}\n"
    text = f"{pod}---\n{SERVICE}"
    for arguments, name in [((), "my-shop-prod"), (("store",), "store")]:
        expected = text.replace("x-confighubplaceholder", name).replace("confighubplaceholder", name)
        assert edit(text, call("set-default-names", *arguments), context=CONTEXT) == expected
    assert "give the argument name" in error(text, call("set-default-names"))


@pytest.mark.parametrize(
    ("toolchain", "text"),
    [
        ("Kubernetes/YAML", HEAD),
        ("Kubernetes/YAML", SERVICE),
        ("AppConfig/YAML", "port: 80\n"),
        ("AppConfig/JSON", '{\n  "port": 80\n}\n'),
        ("AppConfig/TOML", "port = 80\n"),
        ("AppConfig/INI", "[web]\nport = 80\n"),
        ("AppConfig/Properties", "port=80\n"),
        ("AppConfig/Env", "PORT=80\n"),
    ],
)
def test_context_is_added_and_removed(toolchain, text):
    options = {"toolchain": toolchain, "context": CONTEXT}
    added = edit(text, call("ensure-context", True), **options)
    assert "My_Shop" in added
    assert "c0ffee" in added
    assert edit(added, call("ensure-context", True), **options) == added
    assert edit(added, call("ensure-context", False), **options) == text
    assert edit(text, call("ensure-context", False), **options) == text


def test_removing_context_removes_the_revision_number():
    text = HEAD + "  annotations:\n    owner: web\n"
    assert edit(text + '    confighub.com/RevisionNum: "3"\n', call("ensure-context", False)) == text


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("hostname", "www.example.com", "a.b.org"),
        ("hostname-subdomain", "www", "m"),
        ("hostname-domain", "example.com", "lan"),
    ],
)
def test_host_names_and_their_parts(name, old, new):
    assert values(SERVICE, call(f"get-{name}")) == [old]
    assert edit(SERVICE, call(f"set-{name}", new)) == SERVICE.replace(old, new)


@pytest.mark.parametrize("host", ["localhost", "a.example.com,b.example.com"])
def test_a_host_without_one_domain_cannot_be_given_another(host):
    text = SERVICE.replace("www.example.com", host)
    assert values(text, call("get-hostname-domain")) == [""]
    assert "no #domain" in error(text, call("set-hostname-domain", "example.org"))


def rendered(text, toolchain, *arguments):
    outcome = succeed(text, call("render-configmap", *arguments), toolchain=toolchain, context=CONTEXT)
    assert outcome.config.text == text
    return YAML(typ="safe").load(outcome.outputs["YAML"]["Payload"])


def test_a_rendered_configmap_holds_the_file_without_its_metadata():
    body = "# ports\nport = 080\n"
    result = rendered(f"configHub.configName=shop\n{body}", "AppConfig/Properties")
    assert result["data"] == {"my-shop.properties": body}
    assert (result["immutable"], result["metadata"]["namespace"]) == (True, "confighubplaceholder")
    assert len(result["metadata"]["name"].removeprefix("my-shop-")) == 10
    assert rendered(body, "AppConfig/Properties") == result
    assert rendered("port = 81\n", "AppConfig/Properties")["metadata"] != result["metadata"]


def test_a_rendered_configmap_can_hold_one_entry_for_each_variable():
    result = rendered('configHub.configName=shop\nPORT=80\nRATE=1.10\nMODE="on"\n', "AppConfig/Env", False, True)
    assert result["data"] == {"PORT": "80", "RATE": "1.10", "MODE": "on"}
    assert result["metadata"]["name"] == "my-shop"
    assert "immutable" not in result
