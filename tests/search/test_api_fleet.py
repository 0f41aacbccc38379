"""The fleet view: how units line up, what differs, and its export."""

import csv
import io
import json
from urllib.parse import urlencode

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from console.common.fleet_csv import as_plain_text
from functions.model.config import Config
from tests.factories import MANIFEST, make_space, make_unit
from units.lineage.services.clones import clone_unit
from units.store.services.revisions import save_text

pytestmark = pytest.mark.postgres

IMAGE = "example.com/shop/web:1.4"
SIDECAR = "        - name: proxy\n          image: envoy:1\n"


@pytest.fixture
def fleet(acme):
    """dev/web has the clone stage/shop, which has the clone prod/front with an older image."""
    admin = acme.admin.actor
    acme.stage, acme.prod = (make_space(admin, acme.org, slug) for slug in ("stage", "prod"))
    shop = clone_unit(actor=admin, unit=acme.unit, space=acme.stage, slug="shop")
    front = clone_unit(actor=admin, unit=shop, space=acme.prod, slug="front")
    save_text(actor=admin, unit=front, text=MANIFEST.replace("1.4", "1.3"), base_number=None)
    make_unit(admin, acme.space, "api", MANIFEST + SIDECAR)
    make_unit(admin, acme.prod, "api", MANIFEST.replace("containers:\n", "containers:\n" + SIDECAR))
    make_unit(admin, acme.space, "names", "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: shop\n")
    return acme


def grid(caller, **query):
    rows = caller.ok("GET", f"fleet?{urlencode(query)}")["Results"]
    return {row["Name"]: {f"{c['Space']}/{c['Unit']}": c["Differs"] for c in row["Cells"]} for row in rows}


def exported(caller, **query):
    reply = caller("GET", f"fleet/export?{urlencode(query)}")
    return list(csv.reader(io.StringIO(b"".join(reply.streaming_content).decode("utf-8-sig"), newline="")))


def test_clones_line_up_with_their_upstream_and_others_by_slug(fleet, monkeypatch):
    monkeypatch.delattr(Config, "parse")
    web = {"dev/web": False, "prod/front": True, "stage/shop": False}
    assert grid(fleet.viewer) == {"api": {"dev/api": False, "prod/api": False}, "web": web}
    assert grid(fleet.viewer, different="true") == {"web": web}
    assert grid(fleet.viewer, where="Space.Slug = 'prod'", where_data="spec.replicas = 2")["web"] == {
        "prod/front": False
    }
    assert grid(fleet.viewer, path="spec.replicas", different="true") == {}
    assert list(grid(fleet.viewer, path="metadata.name", resource_type="v1/Namespace")) == ["names"]


def test_a_clone_beside_its_upstream_has_its_own_row_and_two_in_another_space_share_one(fleet):
    clone_unit(actor=fleet.admin.actor, unit=fleet.unit, space=fleet.space, slug="copy")
    clone_unit(actor=fleet.admin.actor, unit=fleet.unit, space=fleet.stage, slug="second")
    rows = grid(fleet.viewer)
    assert list(rows["copy"]) == ["dev/copy"]
    assert list(rows["web"]) == ["dev/web", "prod/front", "stage/second", "stage/shop"]


def test_a_hidden_upstream_names_no_row_and_offers_no_upgrade(fleet):
    save_text(actor=fleet.admin.actor, unit=fleet.unit, text=f"{MANIFEST}# newer\n", base_number=None)

    def behind():
        rows = fleet.viewer.ok("GET", "fleet")["Results"]
        return [cell["Unit"] for row in rows for cell in row["Cells"] if cell["UpgradeAvailable"]]

    assert behind() == ["shop"]
    fleet.admin.ok("PUT", "spaces/dev/roles/viewer", {"Role": "none"})
    assert behind() == []
    assert list(grid(fleet.viewer)) == ["api", "shop"]
    assert exported(fleet.viewer)[0][4:] == ["prod", "stage"]


def test_pages_follow_each_other_in_a_fixed_number_of_queries(fleet):
    def first_page():
        with CaptureQueriesContext(connection) as queries:
            return fleet.viewer.ok("GET", "fleet?limit=1&attribute=container-image-reference"), len(queries)

    first_page()
    first, count = first_page()
    second = fleet.viewer.ok("GET", first["Next"])
    [value] = second["Results"][0]["Cells"][0]["Values"]
    assert (value["Path"], value["Value"]) == ("spec.template.spec.containers.?name=web.image#reference", ":1.4")
    assert second["Next"] is None
    for number in range(5):
        make_unit(fleet.admin.actor, make_space(fleet.admin.actor, fleet.org, f"more{number}"), "api")
    assert first_page()[1] == count


@pytest.mark.parametrize(
    ("name", "value"),
    [("attribute", "nope"), ("path", "a..b"), ("path", "a.-"), ("path", "a" * 70_000), ("where", "Slug =")],
    ids=["attribute", "empty segment", "append", "long", "where"],
)
def test_a_fault_names_its_parameter(acme, name, value):
    for route in ("fleet", "fleet/export"):
        assert f'"{name}"' in json.dumps(acme.viewer.refused(400, "GET", f"{route}?{urlencode({name: value})}"))


def test_the_export_has_a_column_for_each_space_and_no_formula(fleet):
    make_unit(fleet.admin.actor, fleet.stage, "zed", MANIFEST.replace(IMAGE, "=1+1").replace("web\n", '"@me"\n', 1))
    header, *lines = exported(fleet.viewer)
    assert header == ["Unit", "Resource type", "Resource", "Path", "dev", "prod", "stage"]
    assert lines[-2][4:] == [IMAGE, IMAGE.replace("1.4", "1.3"), IMAGE]
    assert (lines[-1][2], lines[-1][4:]) == ("'@me", ["", "", "'=1+1"])
    assert [line[0] for line in exported(fleet.viewer, different="true")[1:]] == ["web"]


@pytest.mark.parametrize(
    ("text", "written"),
    [("-3", "-3"), ("-3+1", "'-3+1"), (" +a", "' +a"), ("\t=a", "\t'=a"), ("a;=b", "a;'=b"), ("a=b-c", "a=b-c")],
)
def test_only_what_could_be_a_formula_is_quoted(text, written):
    assert as_plain_text(text) == written
