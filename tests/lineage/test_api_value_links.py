"""Links that carry one value, and the warning about a Secret's data."""

import pytest

from tests.factories import KUBERNETES, MANIFEST, drain

UNITS = "spaces/dev/units"
SETTINGS = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: app}\ndata:\n  PEERS: confighubplaceholder\n"
SECRET = "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\nstringData: {password: planted}\n"
LINK = {
    "ToUnit": "web",
    "Source": {"ResourceType": "apps/v1/Deployment", "Path": "spec.replicas"},
    "Destination": {"ResourceType": "v1/ConfigMap", "ResourceName": "app", "Path": "data.PEERS"},
}


def create(acme, slug, text):
    return acme.admin.ok("POST", UNITS, {"Slug": slug, "ToolchainType": KUBERNETES, "Data": text})


def put(acme, slug, text):
    return acme.admin.ok("PUT", f"{UNITS}/{slug}/data", text.encode(), if_match="*")


def link_state(acme, slug="app"):
    drain()
    [link] = acme.admin.ok("GET", f"{UNITS}/{slug}/links")["Results"]
    return link["State"], acme.space.units.get(slug=slug).head.text.split()[-1]


def test_a_value_follows_its_source_until_someone_overrides_it(acme):
    create(acme, "app", SETTINGS)
    assert acme.admin.ok("POST", f"{UNITS}/app/links", LINK)["State"] == "Pending"
    assert link_state(acme) == ("Filled", '"2"')
    acme.admin.ok("POST", f"{UNITS}/app/clone", {"Slug": "copy"})
    put(acme, "web", MANIFEST.replace("replicas: 2", "replicas: 5"))
    assert link_state(acme) == link_state(acme, "copy") == ("Filled", '"5"')
    put(acme, "app", SETTINGS.replace("confighubplaceholder", "mine"))
    put(acme, "web", MANIFEST)
    assert link_state(acme) == ("Overridden", "mine")
    put(acme, "app", SETTINGS)
    assert link_state(acme) == ("Filled", '"2"')


@pytest.mark.parametrize(
    "change",
    [
        {"Destination": None},
        {"Source": {"ResourceType": "v1/Service", "Path": "a"}},
        {"Source": {**LINK["Source"], "Path": "spec.*"}},
        {"Destination": {**LINK["Destination"], "Path": '"a'}},
    ],
)
def test_unfit_ends_are_refused(acme, change):
    create(acme, "app", SETTINGS)
    assert next(iter(change)) in acme.admin.refused(400, "POST", f"{UNITS}/app/links", LINK | change)["detail"]


def test_a_secrets_data_warns_and_is_not_carried(acme):
    assert create(acme, "app", SETTINGS)["Warnings"] == []
    for reply in (create(acme, "db", SECRET), put(acme, "web", SECRET)):
        [warning] = reply["Warnings"]
        assert "Secret db (line 4)" in warning
    source = {"ResourceType": "v1/Secret", "Path": "stringData.password"}
    acme.admin.ok("POST", f"{UNITS}/app/links", LINK | {"Source": source})
    assert link_state(acme) == ("Blocked", "confighubplaceholder")
