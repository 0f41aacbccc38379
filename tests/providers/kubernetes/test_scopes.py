"""The built-in kinds that have no namespace are those that a real API server says have none."""

from functions.toolchains.kubernetes.types import is_cluster_scoped
from tests.functions.helpers import open_unit
from tests.support.cluster import PROGRAMS, Cluster
from tests.support.programs import need


def served_scopes(http):
    """Whether each served type is cluster-scoped."""
    groups = http.get("/apis").raise_for_status().json()["groups"]
    paths = ["/api/v1", *(f"/apis/{version['groupVersion']}" for group in groups for version in group["versions"])]
    listings = [http.get(path).raise_for_status().json() for path in paths]
    return {
        (listing["groupVersion"], resource["kind"]): not resource["namespaced"]
        for listing in listings
        for resource in listing["resources"]
        if "/" not in resource["name"]
    }


def test_scopes_agree_with_discovery_when_every_api_is_on():
    need(*PROGRAMS)
    cluster = Cluster()
    try:
        cluster.start("--runtime-config=api/all=true --feature-gates=AllAlpha=true,AllBeta=true")
        served = served_scopes(cluster.http)
    finally:
        cluster.stop()
    assert any("alpha" in version for version, _ in served)
    unit = open_unit("---\n".join(f"apiVersion: {v}\nkind: {kind}\nmetadata: {{name: a}}\n" for v, kind in served))
    assert dict(zip(served, map(is_cluster_scoped, unit.resources), strict=True)) == served
