"""get-effective-path, and carrying its values to another unit."""

import pytest

from functions.linking import value_links
from functions.model.draft import Unit
from functions.toolchains.table import parse_config
from functions.values import SENSITIVE
from tests.functions.helpers import K8S, call, run

HCL = "OpenTofu/HCL"
SERVICE = """\
apiVersion: v1
kind: Service
metadata: {name: db}
spec:
  ports:
    - {name: sql, port: 5432}
    - {name: admin, port: 80, nodePort: 30080}
  externalIPs: []
"""
LIVE_SERVICE = f"""\
apiVersion: v1
kind: Service
metadata: {{name: db, namespace: shop, annotations: {{token: "{SENSITIVE}"}}}}
spec:
  clusterIP: 10.0.0.7
  loadBalancerIP: null
  externalIPs: [192.0.2.1]
  ports:
    - {{name: admin, port: 81, nodePort: 30081}}
    - {{name: sql, port: 5432, nodePort: 31000}}
"""
GROUP = 'resource "aws_security_group" "web" {\n  name   = "web"\n  vpc_id = aws_vpc.main.id\n}\n'
LIVE_GROUP = """\
confighub: {block_category: data, block_type: aws_security_group, block_name: web}
id: sg-other
---
confighub: {block_category: resource, block_type: aws_security_group, block_name: web}
id: sg-1
vpc_id: vpc-1
egress: [{cidr_blocks: [0.0.0.0/0], protocol: "-1"}]
"""
SETTINGS = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: app}\ndata:\n  DB: confighubplaceholder  # by a link\n"


def effective(text, path, live, toolchain=K8S):
    outcome = run(text, call("get-effective-path", "*", path), live_state=live, toolchain=toolchain)
    assert outcome.errors == []
    return [
        "unknown" if each.get("Unknown") else (each["Value"], each.get("InLiveState", False))
        for each in outcome.outputs["AttributeValueList"]
    ]


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("spec.clusterIP", ["unknown"], [("10.0.0.7", True)]),
        ("spec.ports.1.port", [(80, False)], [(80, False)]),
        ("spec.ports.0.nodePort", ["unknown"], [(31000, True)]),
        ("spec.ports.?name=sql.nodePort", ["unknown"], [(31000, True)]),
        ("spec.ports.*.nodePort", ["unknown", (30080, False)], [(31000, True), (30080, False)]),
        ("spec.loadBalancerIP", ["unknown"], [(None, True)]),
        ("spec.missing", ["unknown"], []),
        ("spec.externalIPs", [([], False)], [([], False)]),
        ("spec.externalIPs.0", [], []),
    ],
)
def test_the_text_wins_and_the_live_state_fills_in(path, before, after):
    assert effective(SERVICE, path, "") == before
    assert effective(SERVICE, path, LIVE_SERVICE) == after


def test_a_namesake_in_another_namespace_is_not_the_resource():
    assert effective(SERVICE.replace("name: db", "name: db, namespace: b"), "spec.clusterIP", LIVE_SERVICE) == [
        "unknown"
    ]


@pytest.mark.parametrize(
    ("path", "value"), [("id", "sg-1"), ("vpc_id", "vpc-1"), ("egress.0.cidr_blocks", ["0.0.0.0/0"])]
)
def test_computed_attributes_and_references_of_hcl(path, value):
    assert effective(GROUP, path, "", HCL) == ["unknown"]
    assert effective(GROUP, path, LIVE_GROUP, HCL) == [(value, True)]


@pytest.mark.parametrize(
    ("path", "live", "present", "written", "state", "after"),
    [
        ("spec.clusterIP", LIVE_SERVICE, "confighubplaceholder", None, "Pending", "10.0.0.7"),
        ("spec.ports.0.nodePort", LIVE_SERVICE, "confighubplaceholder", None, "Pending", '"31000"'),
        ("spec.clusterIP", LIVE_SERVICE, "10.0.0.1", "10.0.0.1", "Pending", "10.0.0.7"),
        ("spec.clusterIP", LIVE_SERVICE, "mine", "10.0.0.1", "Overridden", "mine"),
        ("spec.clusterIP", LIVE_SERVICE, "10.0.0.7", None, "Filled", "10.0.0.7"),
        ("spec.clusterIP", "", "old", None, "Waiting", "old"),
        ("metadata.annotations", LIVE_SERVICE, "old", None, "Blocked", "old"),
    ],
)
def test_carrying(path, live, present, written, state, after):
    provider = Unit(parse_config(K8S, SERVICE), {}, live)
    unit = Unit(parse_config(K8S, SETTINGS.replace("confighubplaceholder", present)), {})
    offered = value_links.offer(provider, {"ResourceType": "v1/Service", "ResourceName": "db", "Path": path})
    destination = {"ResourceType": "v1/ConfigMap", "ResourceName": "", "Path": "data.DB"}
    assert value_links.carry(unit, destination, offered, written).state == state
    assert unit.written().text == SETTINGS.replace("confighubplaceholder", after)
