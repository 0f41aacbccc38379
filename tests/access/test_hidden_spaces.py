"""A space that a member may not see leaves no trace in what they can read."""

from tests.access.table import SCALE
from tests.factories import make_space, make_unit


def test_a_hidden_space_is_nowhere(acme):
    make_unit(acme.admin.actor, make_space(acme.admin.actor, acme.org, "vault"), "keys")
    run = acme.admin.ok("POST", "runs", {**SCALE, "Space": "vault"})
    assert acme.editor.slugs("units") == ["web", "keys"]

    acme.admin.ok("PUT", "spaces/vault/roles/editor", {"Role": "none"})
    assert acme.editor.slugs("spaces") == ["dev"]
    assert acme.editor.slugs("units") == ["web"]
    assert b"vault" not in acme.editor("GET", "audit").content
    acme.editor.refused(404, "GET", "spaces/vault/units/keys/data")
    acme.editor.refused(404, "GET", f"runs/{run['ID']}")
    acme.editor.refused(404, "POST", "runs", {**SCALE, "Space": "vault"})
