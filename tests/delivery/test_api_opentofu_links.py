"""What OpenTofu computed reaches another unit through a link, unless it is sensitive."""

from tests.factories import KUBERNETES, drain
from tests.support.opentofu import opentofu, provider_mirror  # noqa: F401

UNITS = "spaces/dev/units"
SETTINGS = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: app}\ndata: {}\n"
RANDOM = 'resource "random_pet" "db" {}\n\nresource "random_password" "db" {\n  length = 20\n}\n'


def test_a_computed_value_is_carried_and_a_sensitive_one_is_not(acme, opentofu):  # noqa: F811
    api = acme.admin
    api.ok("POST", "spaces/dev/targets", {"Slug": "tofu", "Provider": "OpenTofu", "Config": opentofu.config})
    api.ok("POST", UNITS, {"Slug": "db", "ToolchainType": "OpenTofu/HCL", "Data": RANDOM, "Target": "tofu"})
    api.ok("POST", UNITS, {"Slug": "app", "ToolchainType": KUBERNETES, "Data": SETTINGS})
    for kind, path in (("random_pet", "id"), ("random_password", "result")):
        source, destination = (
            {"ResourceType": kind, "Path": path},
            {"ResourceType": "v1/ConfigMap", "Path": f"data.{path}"},
        )
        link = api.ok("POST", f"{UNITS}/app/links", {"ToUnit": "db", "Source": source, "Destination": destination})
        assert link["State"] == "Waiting"
    run = api.ok("POST", f"{UNITS}/db/apply", {})
    drain()
    assert api.ok("GET", f"runs/{run['ID']}/results")["Results"][0]["ErrorMessages"] == []
    name, password = api.ok("GET", f"{UNITS}/app/links")["Results"]
    assert (name["State"], password["State"], password["Value"]) == ("Filled", "Blocked", None)
    assert api("GET", f"{UNITS}/app/data").content.decode() == SETTINGS.replace(" {}", f"\n  id: {name['Value']}")
