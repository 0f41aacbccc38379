"""Functions on whole resources, and on whole values at a path."""

import json

import pytest

from tests.functions.helpers import DEPLOYMENT, HEAD, call, edit, error, succeed, values

RED, BLUE = (f"{HEAD}  namespace: {name}\n" for name in ("red", "blue"))
CTR = "spec.template.spec.containers"


def resource_list(text):
    return json.dumps(succeed(text, call("get-resources")).outputs["ResourceList"])


def test_resources_of_a_type_come_in_order():
    found = succeed(f"{RED}---\n{DEPLOYMENT}---\n{BLUE}", call("get-resources-of-type", "v1/ConfigMap")).outputs
    assert [info["ResourceName"] for info in found["ResourceInfoList"]] == ["red/settings", "blue/settings"]


def test_upsert_appends_with_comments_or_edits_the_namesake_in_place():
    changed = DEPLOYMENT.replace("replicas: 2 # enough for weekdays", "replicas: 3 # more")
    upsert = call("upsert-resource", resource_list(changed), "apps/v1/Deployment", "shop")
    assert edit(HEAD, upsert) == f"{HEAD}---\n{changed}"
    assert edit(f"# Mine\n{DEPLOYMENT}---\n{HEAD}", upsert) == f"# Mine\n{changed}---\n{HEAD}"
    assert "the list has no" in error(HEAD, call("upsert-resource", "[]", "v1/Pod", "shop"))


def test_upserting_a_resource_over_itself_leaves_its_comments_alone():
    text = HEAD + "a: 1 ## doubled\nb: 2 #/etc/b\nc: 3 #! loud\n"
    assert edit(text, call("upsert-resource", resource_list(text), "v1/ConfigMap", "settings")) == text


def test_delete_needs_a_scope_only_to_settle_a_tie():
    both = f"{RED}---\n{BLUE}"
    assert edit(both, call("delete-resource", "v1/ConfigMap", "red/settings")) == BLUE
    assert edit(RED, call("delete-resource", "v1/ConfigMap", "other/settings")) == ""
    assert "red/settings, blue/settings" in error(both, call("delete-resource", "v1/ConfigMap", "settings"))
    assert "there is no" in error(both, call("delete-resource", "v1/Secret", "settings"))


def test_replicate_copies_the_text_in_place():
    copies = [DEPLOYMENT.replace("name: shop", f"name: shop{number}") for number in range(3)]
    after = edit(f"{DEPLOYMENT}---\n{HEAD}", call("replicate", "apps/v1/Deployment", "shop", 3))
    assert after == "---\n".join([*copies, HEAD])
    assert "at least 1" in error(HEAD, call("replicate", "v1/ConfigMap", "settings", 0))


def test_items_of_a_list_are_replicated_and_deleted_inside_it():
    item = "- apiVersion: v1\n  kind: Pod\n  metadata:\n    name: {} # why\n"
    head = "apiVersion: v1\nkind: List\nitems:\n"
    after = edit(head + item.format("a"), call("replicate", "v1/Pod", "a", 3), call("delete-resource", "v1/Pod", "a1"))
    assert after == head + item.format("a0") + item.format("a2")


@pytest.mark.parametrize(
    ("invocation", "old", "new"),
    [
        (call("set-path", "spec.replicas", "5"), "replicas: 2", "replicas: 5"),
        (call("set-path", f"{CTR}.0.env.?name=MODE", "value: slow"), "value: fast", "value: slow"),
        (
            call("set-path", f"{CTR}.0.ports.?containerPort=443", "{name: tls}"),
            "Port: 80\n",
            "Port: 80\n        - containerPort: 443\n          name: tls\n",
        ),
        (call("set-path", "metadata.labels", "a: b # why"), "dev\n", "dev\n  labels:\n    a: b # why\n"),
        (call("delete-path", "*", f"{CTR}.*.ports"), "        ports:\n        - containerPort: 80\n", ""),
        (
            call("delete-path", "*", f"{CTR}.0.env.*"),
            "env:\n        - name: MODE\n          value: fast\n",
            "env: []\n",
        ),
        (call("set-cel", '{"spec": {"replicas": r.spec.replicas * int(params.by)}}', "by=3"), "s: 2", "s: 6"),
        (call("set-cel", '{"metadata": {"namespace": null}}'), "  namespace: dev\n", ""),
        (
            call("set-cel", '{"spec": {"template": {"spec": {"containers": [{"name": "proxy", "image": "envoy"}]}}}}'),
            "edge.example.com:5000/proxy",
            "envoy",
        ),
    ],
)
def test_whole_values(invocation, old, new):
    assert old in DEPLOYMENT
    assert edit(DEPLOYMENT, invocation) == DEPLOYMENT.replace(old, new)


def test_get_path_reads_any_type_and_delete_path_removes_a_null():
    assert values(DEPLOYMENT, call("get-path", f"{CTR}.0.ports")) == [[{"containerPort": 80}]]
    assert edit(HEAD + "a:\n", call("delete-path", "*", "a")) == HEAD
