"""Images, replicas, env, labels and namespaces."""

import pytest

from tests.functions.helpers import DEPLOYMENT, HEAD, call, edit, values

PROXY = "image: edge.example.com:5000/proxy\n"
MODE = "        - name: MODE\n          value: fast\n"


@pytest.mark.parametrize(
    ("invocation", "old", "new"),
    [
        (call("set-image", "proxy", "envoy:2@sha256:" + "ab" * 32), PROXY, "image: envoy:2@sha256:" + "ab" * 32 + "\n"),
        (call("set-image-reference", "proxy", ":2"), "5000/proxy", "5000/proxy:2"),
        (call("set-image-uri", "proxy", "envoy"), PROXY, "image: envoy\n"),
        (call("set-image-reference-by-uri", "shop/web", ":1.1"), "web:1.0", "web:1.1"),
        (call("set-replicas", 0), "replicas: 2", "replicas: 0"),
        (call("set-namespace", "prod"), "namespace: dev", "namespace: prod"),
        (call("set-label", "a.b/c", "1"), "dev\n", 'dev\n  labels:\n    a.b/c: "1"\n'),
        (call("set-annotation", "*", "x"), "dev\n", 'dev\n  annotations:\n    "*": x\n'),
        (call("set-env-var", "web", "MODE", ""), "value: fast", 'value: ""'),
        (call("set-env", "web", "MODE=", "A=b=c"), MODE, "        - name: A\n          value: b=c\n"),
        (call("set-env", "proxy", "A=b"), PROXY, f"{PROXY}        env:\n        - name: A\n          value: b\n"),
        (call("search-replace", "web", "app"), "web", "app"),
    ],
)
def test_setters_change_only_their_value(invocation, old, new):
    assert old in DEPLOYMENT
    assert edit(DEPLOYMENT, invocation) == DEPLOYMENT.replace(old, new)


@pytest.mark.parametrize(
    ("invocation", "expected"),
    [
        (call("get-image", "migrate"), ["shop/web:1.0"]),
        (call("get-image", "nobody"), []),
        (call("get-image-uri", "proxy"), ["edge.example.com:5000/proxy"]),
        (call("get-image-reference", "*"), [":1.0", "", ":1.0"]),
        (call("get-env-var", "*", "MODE"), ["fast"]),
        (call("get-namespace"), ["dev"]),
        (call("get-annotation", "missing"), []),
    ],
)
def test_getters(invocation, expected):
    assert values(DEPLOYMENT, invocation) == expected


def test_kinds_that_a_crd_declares_cluster_scoped_have_no_namespace_field():
    crd = (
        "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: zones.example.com}\n"
        "spec: {group: example.com, scope: Cluster, names: {kind: Zone}}\n"
    )
    zone = "apiVersion: example.com/v2\nkind: Zone\nmetadata: {name: a, namespace: stray}\n"
    assert values(f"{crd}---\n{zone}---\n{HEAD}  namespace: dev\n", call("get-namespace")) == ["dev"]
