"""Live values, discovery and import, through a real server and a real Kubernetes API."""

import secrets
import time

import pytest

from tests.factories import KUBERNETES, invocation
from tests.support.cluster import cluster  # noqa: F401

PAGED = 260  # more than one page of the API
TARGET = "spaces/dev/targets/cluster"
SERVICE = """\
apiVersion: v1
kind: Service
metadata: {name: db, namespace: NAMESPACE}
spec:
  type: NodePort
  ports: [{name: sql, port: 5432}]
"""
SETTINGS = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: app}\ndata:\n  DB: confighubplaceholder  # by a link\n"


@pytest.fixture
def admin(server, cluster):  # noqa: F811
    name = f"live-{secrets.token_hex(3)}"
    client = server.add_user(name, org=name, role="admin")
    client.cluster, client.namespace = cluster, cluster.namespace()
    client.ok("POST", "spaces", {"Slug": "dev"})
    target = {"Slug": "cluster", "Provider": "Kubernetes", "Config": cluster.config, "Credentials": cluster.credentials}
    client.ok("POST", "spaces/dev/targets", target)
    return client


def finished(client, path, body=None):
    run = client.wait(client.ok("POST", path, body or {}))
    details = [client.ok("GET", f"runs/{run['ID']}/{part}")["Results"] for part in ("results", "discovered")]
    assert run["Status"] == "Succeeded", details
    return run


def plant(client, plural, name, **body):
    url = f"/api/v1/namespaces/{client.namespace}/{plural}"
    client.cluster.http.post(url, json={"metadata": {"name": name}, **body}).raise_for_status()


def test_a_cluster_ip_reaches_another_unit_and_a_node_port_is_effective(admin):
    text = SERVICE.replace("NAMESPACE", admin.namespace)
    admin.ok("POST", "spaces/dev/units", {"Slug": "db", "ToolchainType": KUBERNETES, "Data": text, "Target": "cluster"})
    app = admin.create_unit("dev", "app", SETTINGS)
    ends = {
        "Source": {"ResourceType": "v1/Service", "Path": "spec.clusterIP"},
        "Destination": {"ResourceType": "v1/ConfigMap", "Path": "data.DB"},
    }
    assert admin.ok("POST", f"{app}/links", {"ToUnit": "db", **ends})["State"] == "Waiting"
    assert admin.send("POST", f"{app}/links", {"ToUnit": "db", **ends}).status_code == 409

    def node_port():
        read = invocation("get-effective-path", "v1/Service", "spec.ports.?name=sql.nodePort")
        [result] = admin.ok("GET", f"runs/{admin.run(read, Space='dev', Unit='db')['ID']}/results")["Results"]
        return result["Outputs"]["AttributeValueList"][0]

    assert node_port()["Unknown"]
    finished(admin, "spaces/dev/units/db/apply")
    spec = admin.cluster.http.get(f"/api/v1/namespaces/{admin.namespace}/services/db").json()["spec"]
    assert node_port().items() >= {"Value": spec["ports"][0]["nodePort"], "InLiveState": True}.items()
    deadline = time.monotonic() + 60
    while admin.ok("GET", f"{app}/links")["Results"][0]["State"] != "Filled":
        assert time.monotonic() < deadline
        time.sleep(0.1)
    assert admin.send("GET", f"{app}/data").text == SETTINGS.replace("confighubplaceholder", spec["clusterIP"])


def test_discovery_pages_and_an_import_plans_nothing(admin):
    for number in range(PAGED):
        plant(admin, "configmaps", f"map-{number}", data={"n": str(number)})
    plant(admin, "services", "web", spec={"ports": [{"port": 80}]})
    plant(admin, "secrets", "key", stringData={"key": "planted-in-cluster"})
    query = {"Where": f"metadata.namespace = '{admin.namespace}' AND kind != 'ServiceAccount'", "IncludeResource": True}

    def found(run):
        return admin.ok("GET", f"runs/{run['ID']}/discovered?limit=1000")

    short = found(finished(admin, f"{TARGET}/discover", {**query, "Limit": 5}))
    assert (short["CutShort"], sum(bool(each["Identity"]) for each in short["Results"])) == (True, 5)
    run = finished(admin, f"{TARGET}/discover", query)
    whole = found(run)
    by_name = {each["Identity"]["Values"]["name"]: each for each in whole["Results"]}
    assert not whole["CutShort"]
    assert by_name.keys() >= {"web", *(f"map-{number}" for number in range(PAGED))}
    assert "cGxhbnRlZC1pbi1jbHVzdGVy" not in str(whole)

    finished(admin, f"{TARGET}/import", {"Results": [by_name["web"]["ID"], by_name["map-0"]["ID"]]})
    finished(
        admin, f"{TARGET}/import", {"Identities": [by_name[f"map-{n}"]["Identity"] for n in (1, 2)], "Slug": "two"}
    )
    for slug in ("web-service", "map-0-configmap", "two"):
        unit = f"spaces/dev/units/{slug}"
        assert admin.ok("GET", unit)["LiveRevisionNum"] == 1
        assert not any(word in admin.send("GET", f"{unit}/data").text for word in ("status", "uid", "managedFields"))
        [plan] = admin.ok("GET", f"runs/{finished(admin, f'{unit}/plan')['ID']}/results")["Results"]
        assert plan["Outputs"]["Plan"]["Steps"] == []
    managers = {each["ManagedBy"] for each in found(run)["Results"] if each["Managed"]}
    assert managers == {"dev/web-service", "dev/map-0-configmap", "dev/two"}
    again = admin.send("POST", f"{TARGET}/import", {"Results": [by_name["web"]["ID"]], "Slug": "again"})
    assert (again.status_code, "dev/web-service" in again.text) == (409, True)


def test_a_failed_import_makes_no_unit_and_says_why(admin):
    plant(admin, "configmaps", "there")
    run = finished(
        admin, f"{TARGET}/discover", {"Where": f"metadata.namespace = '{admin.namespace}' AND kind = 'ConfigMap'"}
    )
    there = admin.ok("GET", f"runs/{run['ID']}/discovered")["Results"][0]["Identity"]
    missing = {**there, "Values": {**there["Values"], "name": "missing"}}
    run = admin.wait(admin.ok("POST", f"{TARGET}/import", {"Identities": [there, missing]}))
    [remark] = admin.ok("GET", f"runs/{run['ID']}/discovered")["Results"]
    assert (run["Status"], "does not exist" in remark["Diagnostics"][0]["Message"]) == ("Failed", True)
    assert admin.ok("GET", "spaces/dev/units")["Results"] == []
    assert admin.send("POST", f"{TARGET}/discover", {"Where": "kind LIKE 'a'"}).status_code == 400
