"""vet-immutable and vet-disruption, the former held to a real API server."""

import json

import pytest

from functions.catalog import FUNCTIONS
from functions.engine.executor import Pipeline
from functions.model.draft import LiveRevision
from functions.toolchains.table import parse_config
from tests.functions.helpers import DEPLOYMENT, HEAD, K8S, call, edit, error, succeed
from tests.support.cluster import cluster  # noqa: F401

LABELS = {"app": "web"}
POD = {"containers": [{"name": "web", "image": "web:1"}]}
TEMPLATE = {"metadata": {"labels": {**LABELS, "tier": "a"}}, "spec": POD}
WORKLOAD = {"selector": {"matchLabels": LABELS}, "template": TEMPLATE}
CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
JOB = {"template": {"spec": {**POD, "restartPolicy": "Never"}}}
PORTS = {"ports": [{"port": 80}]}
SELECTOR, IMAGE = "spec.selector.matchLabels.tier=a", "spec.template.spec.containers.0.image=web:2"
# A type, a resource of it, and changes to that: a path with a new value in YAML, or without one to delete it.
CASES = [
    *((f"apps/v1/{kind}", {"spec": WORKLOAD}, [SELECTOR, IMAGE]) for kind in ("Deployment", "DaemonSet", "ReplicaSet")),
    (
        "apps/v1/StatefulSet",
        {"spec": {**WORKLOAD, "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": CLAIM}]}},
        [
            *(SELECTOR, IMAGE, "spec.serviceName=other", "spec.replicas=3", "spec.volumeClaimTemplates"),
            *(f"spec.podManagementPolicy={policy}" for policy in ("Parallel", "OrderedReady")),
            *(f"spec.volumeClaimTemplates.0.spec.resources.requests.storage={size}" for size in ("2Gi", "1024Mi")),
        ],
    ),
    ("batch/v1/Job", {"spec": JOB}, [IMAGE, "spec.completions=3", "spec.parallelism=2", "spec.backoffLimit=1"]),
    ("batch/v1/Job", {"spec": {**JOB, "suspend": True}}, [IMAGE, "spec.template.spec.nodeSelector={a: b}"]),
    (
        "v1/Service",
        {"spec": {**PORTS, "clusterIP": "None"}},
        ["spec.clusterIP=10.0.0.77", "spec.ports.0.port=81", "spec={type: ExternalName, externalName: a.test}"],
    ),
    (
        "v1/Pod",
        {"spec": {**POD, "serviceAccountName": "runner", "tolerations": [{"key": "a", "operator": "Exists"}]}},
        ["spec.containers.0.image=web:2", "spec.containers.0.args=[a]", "spec.tolerations.0.key=b"],
    ),
    ("v1/Service", {"spec": PORTS}, ["spec.clusterIP=None", "spec.type=NodePort"]),
    ("v1/ConfigMap", {"data": {"a": "b"}}, ["data.a=c", "immutable=true"]),
    ("v1/ConfigMap", {"data": {"a": "b"}, "immutable": True}, ["data.a=c", "data.b=c", "data", "immutable"]),
    ("v1/Secret", {}, ["type=example.com/x", "type=Opaque", "stringData.a=b"]),
    (
        "v1/PersistentVolumeClaim",
        {"spec": CLAIM},
        [
            *("spec.accessModes.0=ReadWriteMany", "spec.volumeMode=Block", "spec.volumeMode=Filesystem"),
            "spec.resources.requests.storage=1Mi",
        ],
    ),
    (
        "rbac.authorization.k8s.io/v1/RoleBinding",
        {"roleRef": {"kind": "Role", "name": "a"}},
        ["roleRef.name=b", "roleRef.apiGroup=rbac.authorization.k8s.io", "subjects=[{kind: User, name: a}]"],
    ),
]
STORAGE = json.dumps({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "db"}, "spec": CLAIM})


def compare(live, text, invocation, **options):
    outcome = Pipeline(FUNCTIONS, [invocation], **options).run(
        parse_config(K8S, text), {}, live_revision=lambda: LiveRevision(live, 3)
    )
    assert outcome.errors == []
    return outcome.outputs["ValidationResult"][0]


def changed(text, change):
    path, _, value = change.partition("=")
    return edit(text, call("set-path", path, value) if value else call("delete-path", "*", path))


def test_vet_immutable_fails_where_the_api_server_refuses_the_update(cluster):  # noqa: F811
    namespace, ours, theirs = cluster.namespace(), {}, {}
    cluster.create(f"/api/v1/namespaces/{namespace}/serviceaccounts", "metadata: {name: runner}")
    for number, (resource_type, body, changes) in enumerate(CASES):
        version, _, kind = resource_type.rpartition("/")
        live = json.dumps({"apiVersion": version, "kind": kind, "metadata": {"name": f"r{number}"}, **body})
        path = f"/{'api' if version == 'v1' else 'apis'}/{version}/namespaces/{namespace}/{kind.lower()}s/r{number}"

        def apply(text, query="", path=path):
            headers = {"Content-Type": "application/apply-patch+yaml"}
            return cluster.http.patch(f"{path}?fieldManager=test&force=true{query}", content=text, headers=headers)

        apply(live).raise_for_status()
        for change in changes:
            text = changed(live, change)
            theirs[number, kind, change] = apply(text, "&dryRun=All").status_code
            ours[number, kind, change] = 200 if compare(live, text, call("vet-immutable"))["Passed"] else 422
    assert ours == theirs


@pytest.mark.parametrize("invocation", [call("vet-immutable"), call("vet-disruption", "Low")])
def test_with_nothing_live_it_passes_and_says_so(invocation):
    outcome = succeed(DEPLOYMENT, invocation)
    [result] = outcome.outputs["ValidationResult"]
    assert result["Passed"]
    assert "No revision was live" in result["Details"][0]
    assert not outcome.reusable


def test_a_finding_names_the_value_and_what_is_live_but_no_secret():
    live = changed(DEPLOYMENT, "spec.selector={matchLabels: {app: a}}")
    result = compare(live, changed(live, "spec.selector.matchLabels.app=b"), call("vet-immutable"))
    assert result["Details"] == [
        (
            "apps/v1/Deployment dev/shop: spec.selector.matchLabels.app: may not change, "
            'but differs from live revision 3, where it is "a"'
        )
    ]
    assert [(each["Path"], each["Value"]) for each in result["FailedAttributes"]] == [
        ("spec.selector.matchLabels.app", "b")
    ]
    secret = HEAD.replace("ConfigMap", "Secret") + "immutable: true\nstringData: {key: hunter2}\n"
    result = compare(secret, secret.replace("hunter2", "x"), call("vet-immutable"))
    assert not result["Passed"]
    assert "hunter2" not in str(result)


def test_a_claim_may_grow_and_a_new_resource_is_no_change():
    assert compare(STORAGE, STORAGE.replace("1Gi", "2Gi"), call("vet-immutable"))["Passed"]
    assert compare(HEAD, f"{HEAD}---\n{STORAGE}", call("vet-disruption", "Low"))["Passed"]


def test_any_group_can_be_held_still_and_its_elements_may_move():
    head, _, containers = DEPLOYMENT.partition("      containers:\n")
    moved = f"{head}      containers:\n      - name: proxy\n        image: edge.example.com:5000/proxy\n"
    moved += containers.partition("      - name: proxy")[0]
    images = call("vet-immutable", "container-image")
    assert compare(DEPLOYMENT, moved, images)["Passed"]
    [failed] = compare(DEPLOYMENT, moved.replace("5000", "5001"), images)["FailedAttributes"]
    assert failed["Path"] == "spec.template.spec.containers.0.image"


@pytest.mark.parametrize("invocation", [call("vet-immutable", "imutable"), call("vet-disruption", "Low", "disrupt")])
def test_a_misspelt_group_is_no_pass(invocation):
    assert "unknown attribute" in error(DEPLOYMENT, invocation)


@pytest.mark.parametrize(
    ("live", "text", "failing"),
    [
        (STORAGE, STORAGE.replace("Once", "Many"), "Critical High Medium Low"),
        (f"{HEAD}---\n{STORAGE}", HEAD, "Critical High Medium Low"),
        (f"{HEAD}---\n{DEPLOYMENT}", HEAD, "High Medium Low"),
        (DEPLOYMENT, DEPLOYMENT + "  selector: {matchLabels: {a: b}}\n", "High Medium Low"),
        (DEPLOYMENT, DEPLOYMENT.replace("fast", "slow"), "Medium Low"),
        (DEPLOYMENT, DEPLOYMENT.replace("replicas: 2", "replicas: 3"), "Low"),
        (STORAGE, STORAGE.replace("1Gi", "2Gi"), "Low"),
        (DEPLOYMENT.replace("apps/v1", "extensions/v1beta1"), DEPLOYMENT.replace("enough", "plenty"), ""),
    ],
)
def test_a_change_fails_at_its_grade_and_below_and_is_named_once(live, text, failing):
    results = {
        score: compare(live, text, call("vet-disruption", score)) for score in ("Critical", "High", "Medium", "Low")
    }
    assert [score for score, result in results.items() if not result["Passed"]] == failing.split()
    assert {len(result["Details"]) for result in results.values()} == {1}


def test_a_resource_that_is_filtered_out_does_not_count_as_deleted():
    both = f"{HEAD}---\n{STORAGE}"
    for text in (both, HEAD):
        assert compare(both, text, call("vet-disruption", "Low"), where_resource="kind = 'ConfigMap'")["Passed"]
