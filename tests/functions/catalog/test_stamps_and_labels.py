"""set-hash, get-paths, the workload labels, and removed API versions."""

import hashlib
import json

import pytest

from functions.toolchains.kubernetes.removed_apis import REMOVALS
from tests.functions.helpers import DEPLOYMENT, HEAD, attributes, call, edit, error, succeed, validate, values
from tests.support.cluster import cluster  # noqa: F401

HASH = "metadata.annotations.confighub~1com/Hash"
MAP = HEAD + "  namespace: dev\ndata:\n  b: two # kept\n  a: one\n"
USER = DEPLOYMENT + "      volumes:\n      - name: v\n        configMap: {name: settings}\n"
ON_TEMPLATE = call("get-path", f"spec.template.{HASH}")


def resource(resource_type, spec):
    version, _, kind = resource_type.rpartition("/")
    return json.dumps({"apiVersion": version, "kind": kind, "metadata": {"name": "a"}, "spec": spec})


def test_the_hash_is_of_the_values_in_path_order_and_nothing_else_changes():
    digest = hashlib.sha256(b"onetwo").hexdigest()[:10]
    stamped = MAP.replace("dev\n", f"dev\n  annotations:\n    confighub.com/Hash: {digest}\n")
    assert edit(f"{MAP}---\n{DEPLOYMENT}", call("set-hash", "data.*")) == f"{stamped}---\n{DEPLOYMENT}"
    assert edit(stamped, call("ensure-context", False)) == stamped
    properties = edit("a=onetwo\n", call("set-hash", "a"), toolchain="AppConfig/Properties")
    assert f"configHub.hash={digest}" in properties


@pytest.mark.parametrize("path", ["data", "data.*", "**"])
def test_pods_restart_when_their_configmap_changes_and_only_then(path):
    stamp = call("set-hash", path)
    first = edit(f"{USER}---\n{MAP}", stamp)
    assert edit(first, stamp) == first
    [before], [after] = values(first, ON_TEMPLATE), values(first.replace("a: one", "a: uno"), stamp, ON_TEMPLATE)
    assert before != after


def test_a_template_follows_each_thing_that_it_uses_but_no_namesake_and_a_job_is_left():
    secret = MAP.replace("ConfigMap", "Secret").replace("\ndata", "\nstringData")
    text = f"{USER}      - name: s\n        secret: {{secretName: settings}}\n---\n{MAP}---\n{secret}"
    stamps = call("set-hash", "data"), call("set-hash", "stringData")
    first = edit(text, *stamps)
    assert succeed(first, *stamps).mutators == []
    assert values(first.removesuffix("one\n") + "uno\n", *stamps, ON_TEMPLATE) != values(first, ON_TEMPLATE)
    job = USER.replace("apps/v1", "batch/v1").replace("Deployment", "Job")
    for user in (job, USER.replace("dev", "prod")):
        assert values(f"{user}---\n{MAP}", stamps[0], ON_TEMPLATE) == []


def test_a_hash_cannot_cover_itself():
    assert "would change itself" in error(MAP, call("set-hash", "metadata"))


def test_get_paths_reads_back_what_a_getter_reported():
    text = f"{DEPLOYMENT}---\n{DEPLOYMENT.replace('name: shop', 'name: other').replace('replicas: 2', 'replicas: 5')}"
    reported = [each for each in attributes(text, call("get-replicas")) if each["ResourceName"] == "dev/other"]
    wanted = json.dumps([*reported, *reported, {"Path": "spec.missing"}])
    assert attributes(text, call("get-paths", wanted)) == reported
    assert values(text, call("get-paths", '[{"Path": "spec.replicas"}]')) == [5, 2]
    assert "item 1: Path is required" in error(text, call("get-paths", '[{"Path": "a"}, {}]'))


def test_labels_and_selectors_move_together():
    labels = {"app": "a", "old": "x"}
    template = {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "a", "image": "a"}]}}
    peers = [{"from": [{"podSelector": {"matchLabels": labels}}]}]
    text = "\n---\n".join(
        [
            resource("apps/v1/Deployment", {"selector": {"matchLabels": labels}, "template": template}),
            resource("batch/v1/CronJob", {"jobTemplate": {"spec": {"template": template}}}),
            resource("v1/Service", {"selector": labels}),
            resource("networking.k8s.io/v1/NetworkPolicy", {"podSelector": {"matchLabels": labels}, "ingress": peers}),
        ]
    )
    after = edit(text, call("set-workload-labels", "old=", "app=b", "example.com/n=1"))
    assert values(after, call("get-workload-labels")) == ['app: b\nexample.com/n: "1"\n'] * 5
    assert values(after, call("get-path", "**.old")) == ["x"]


def test_selectors_that_name_no_labels_keep_their_meaning():
    policy = resource("networking.k8s.io/v1/NetworkPolicy", {"podSelector": {}})
    text = f"{policy}\n---\n{resource('v1/Service', {'type': 'ExternalName'})}"
    assert edit(text, call("set-workload-labels", "app=b")) == text
    emptied = succeed(resource("v1/Service", {"selector": {"app": "a"}}), call("set-workload-labels", "app="))
    assert "no label is left" in emptied.warnings[0]


@pytest.mark.parametrize("label", ["app", "=a", "app=a b", "a/b/c=d", "a=b=c"])
def test_a_label_that_kubernetes_would_refuse_is_an_error(label):
    assert "not well formed" in error(DEPLOYMENT, call("set-workload-labels", label))


def test_an_api_version_fails_from_the_release_that_removed_it():
    text = resource("batch/v1beta1/CronJob", {})
    assert validate(text, call("vet-api-versions", "1.24"))["Passed"]
    assert validate(text, call("vet-api-versions", "1.9"))["Passed"]
    result = validate(text, call("vet-api-versions", "v1.25.3-eks.1"))
    assert result["Details"] == ["batch/v1beta1/CronJob /a: apiVersion: removed in Kubernetes 1.25; use batch/v1"]
    assert "not checked" in succeed(DEPLOYMENT, call("vet-api-versions", "1.99")).warnings[0]


def test_the_api_server_serves_every_successor(cluster):  # noqa: F811
    for resource_type, removal in REMOVALS.items():
        if removal.successor:
            served = cluster.http.get(f"/apis/{removal.successor}").json()["resources"]
            assert resource_type.rpartition("/")[2] in {each["kind"] for each in served}
