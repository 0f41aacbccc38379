"""Credentials, refusals, drift and rollouts, through REST and a real Kubernetes API."""

import base64
import json

import pytest
from django.utils import timezone

from tests.factories import KUBERNETES, drain
from tests.support.cluster import cluster  # noqa: F401
from units.delivery.jobs.schedule import queue_due_refreshes
from units.models import UnitState

T, U = "spaces/dev/targets/there", "spaces/dev/units/app"
MAP = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: first}\ndata:\n  level: 'info'  # for now\n"
DEPLOYMENT = """\
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2  # by day
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - name: main
          image: "nginx:1.4"
"""


@pytest.fixture
def kube(cluster):  # noqa: F811
    return cluster


@pytest.fixture
def namespace(kube):
    return kube.namespace()


@pytest.fixture
def put_on_cluster(acme, kube, namespace):
    def put(text, credentials=kube.credentials):
        config = {**kube.config, "Namespace": namespace}
        acme.admin.go_on({"Provider": "Kubernetes", "Config": config, "Credentials": credentials}, KUBERNETES, text)

    return put


def live_names(api):
    return [each["Identity"]["Values"]["name"] for each in api.ok("GET", f"{U}/live")["Resources"]]


def test_a_revoked_token_is_named_and_new_credentials_converge(acme, kube, namespace, put_on_cluster):
    api, accounts = acme.admin, f"/api/v1/namespaces/{namespace}/serviceaccounts"
    kube.http.post(accounts, json={"metadata": {"name": "gone"}}).raise_for_status()
    token = kube.http.post(f"{accounts}/gone/token", json={"spec": {}}).json()["status"]["token"]
    kube.http.delete(f"{accounts}/gone").raise_for_status()
    put_on_cluster(MAP)
    api.carry_out(f"{U}/apply")
    api.ok("PATCH", T, {"Credentials": {"Token": token}})
    api.ok("PUT", f"{U}/data", f"{MAP}---\n{DEPLOYMENT}".encode(), **{"If-Match": "*"})

    messages = [api.carry_out(f"{U}/{verb}", status="Failed")["ErrorMessages"][0] for verb in ("apply", "refresh")]
    messages.append(api.ok("POST", f"{T}/test")["Message"])
    [message] = set(messages)
    assert message.startswith("The cluster does not accept the target's credentials")
    assert (api.ok("GET", U)["LiveRevisionNum"], live_names(api)) == (1, ["first"])

    api.ok("PATCH", T, {"Credentials": kube.credentials})
    [step] = api.carry_out(f"{U}/apply")["Outputs"]["Plan"]["Steps"]
    assert (step["Action"], api.ok("GET", U)["LiveRevisionNum"]) == ("Create", 2)


def test_a_resource_rejected_in_mid_apply_leaves_true_state(acme, put_on_cluster):
    """The two Services ask for one port, which no dry run notices."""
    api = acme.admin
    service = "---\napiVersion: v1\nkind: Service\nmetadata: {name: %s}\n"
    service += "spec: {type: NodePort, ports: [{port: 80, nodePort: %d}]}\n"
    put_on_cluster(service % ("a", 30011) + service % ("b", 30011))
    [message] = api.carry_out(f"{U}/apply", status="Failed")["ErrorMessages"]
    assert "already allocated" in message
    assert (api.ok("GET", U)["LiveRevisionNum"], live_names(api)) == (0, ["a"])
    api.refused(409, "DELETE", U)

    api.ok("PUT", f"{U}/data", (service % ("a", 30011) + service % ("b", 30012)).encode(), **{"If-Match": "*"})
    [step] = api.carry_out(f"{U}/apply")["Outputs"]["Plan"]["Steps"]
    assert (step["Action"], live_names(api)) == ("Create", ["a", "b"])


def test_a_client_certificate_logs_in(acme, kube, put_on_cluster):
    put_on_cluster(MAP, kube.certificate)
    acme.admin.carry_out(f"{U}/apply")
    assert live_names(acme.admin) == ["first"]


def test_a_pasted_kubeconfig_is_all_that_a_target_needs(acme, kube, namespace):
    pems = {"ca": kube.authority, **kube.certificate}
    data = {name: base64.b64encode(pem.encode()).decode() for name, pem in pems.items()}
    user = {"client-certificate-data": data["ClientCertificate"], "client-key-data": data["ClientKey"]}
    kubeconfig = {
        "contexts": [{"name": "x", "context": {"cluster": "x", "user": "x", "namespace": namespace}}],
        "clusters": [{"name": "x", "cluster": {"server": kube.server, "certificate-authority-data": data["ca"]}}],
        "users": [{"name": "x", "user": user}],
    }
    acme.admin.go_on({"Provider": "Kubernetes", "Credentials": {"Kubeconfig": json.dumps(kubeconfig)}}, KUBERNETES, MAP)
    acme.admin.carry_out(f"{U}/apply")
    assert kube.http.get(f"/api/v1/namespaces/{namespace}/configmaps/first").json()["data"] == {"level": "info"}
    assert acme.admin.ok("GET", T)["CredentialNames"] == ["ClientCertificate", "ClientKey"]


def test_a_rollout_is_followed_and_drift_is_adopted(acme, kube, namespace, put_on_cluster):
    api, web = acme.admin, f"/apis/apps/v1/namespaces/{namespace}/deployments/web"

    def rollout():
        return api.ok("GET", f"{U}/live")["Resources"][0]["Rollout"]["Status"]

    put_on_cluster(DEPLOYMENT)
    api.carry_out(f"{U}/apply")
    assert rollout() == "Progressing"
    counts = dict.fromkeys(("replicas", "updatedReplicas", "readyReplicas", "availableReplicas"), 2)
    kube.patch(f"{web}/status", {"status": {"observedGeneration": 1, **counts}})
    assert UnitState.objects.exclude(refresh_due_at=None).update(refresh_due_at=timezone.now()) == 1
    queue_due_refreshes()
    drain()
    assert (rollout(), UnitState.objects.get().refresh_due_at, api.ok("GET", U)["Drifted"]) == ("Ready", None, False)

    pod = {"spec": {"containers": [{"name": "main", "image": "nginx:1.5"}]}}
    kube.patch(web, {"spec": {"replicas": 5, "template": pod}})
    api.carry_out(f"{U}/refresh")
    assert api.ok("POST", f"{U}/adopt")["HeadRevisionNum"] == 2
    assert api("GET", f"{U}/data").content.decode() == DEPLOYMENT.replace(": 2", ": 5").replace("1.4", "1.5")
    api.carry_out(f"{U}/apply")
    assert api.carry_out(f"{U}/refresh")["Outputs"] == {"Drift": []}
