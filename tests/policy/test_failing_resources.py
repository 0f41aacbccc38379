"""A failed trigger names every resource that fails, and the line of the value."""

from tests.factories import MANIFEST, drain, make_trigger, make_unit


def test_a_gate_names_each_failing_resource(site):
    admin = site.users["admin"]
    make_trigger(admin, site.space, "big", "cel-validate", "r.spec.replicas > 2")
    make_trigger(admin, site.space, "never", "cel-validate", "false")
    make_unit(admin, site.space, "pair", f"{MANIFEST}---\n{MANIFEST.replace('name: web', 'name: web-canary', 1)}")
    drain()
    page = site.client("viewer").get("/orgs/acme/spaces/dev/units/pair").text
    others = "(and 1 more; also failing: apps/v1/Deployment shop/web-canary)"
    assert f"shop/web: the expression is false; look at spec.replicas {others}" in page
    assert f"shop/web: the expression is false {others}" in page
    assert 'href="#L8"' in page
    assert 'href="#L2"' in page
