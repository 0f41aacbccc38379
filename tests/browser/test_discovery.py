"""Discovering and importing, linking a live value, and redacting, in the browser."""

import uuid

from playwright.sync_api import expect

from tests.support.cluster import cluster  # noqa: F401

SETTINGS = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: app}\ndata: {DB: confighubplaceholder}\n"
SECRET = "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\nstringData: {password: planted-by-mistake}\n"


def test_a_service_is_imported_and_its_address_linked(admin, cluster):  # noqa: F811
    page, space, namespace = admin.page, f"space-{uuid.uuid4().hex[:8]}", cluster.namespace()
    service = {"metadata": {"name": "db"}, "spec": {"ports": [{"port": 5432}]}}
    address = cluster.http.post(f"/api/v1/namespaces/{namespace}/services", json=service).json()["spec"]["clusterIP"]
    app = admin.api.create_unit(space, "app", SETTINGS)
    target = {"Slug": "cluster", "Provider": "Kubernetes", "Config": cluster.config, "Credentials": cluster.credentials}
    admin.api.ok("POST", f"spaces/{space}/targets", target)

    admin.visit(f"spaces/{space}/targets/cluster/discover")
    page.get_by_label("Where").fill(f"metadata.namespace = '{namespace}'")
    page.get_by_role("button", name="Discover").click()
    expect(page.locator("#found")).to_contain_text("Succeeded")
    tick, everything = (
        page.get_by_role("row").filter(has_text="name: db").get_by_role("checkbox"),
        page.locator("#tick-all"),
    )
    everything.check()
    expect(tick).to_be_checked()
    everything.uncheck()
    expect(tick).not_to_be_checked()
    tick.check()
    page.get_by_role("button", name="Import the ticked").click()
    expect(page.locator("#outcome")).to_contain_text("db-service")

    admin.visit(f"{app}/lineage")
    page.get_by_label("Link to").fill("db-service")
    page.get_by_text("Carry one value").click()
    page.get_by_label("Its resource type").fill("v1/Service")
    page.get_by_label("Its path").fill("spec.clusterIP")
    page.get_by_label("Resource type here").fill("v1/ConfigMap")
    page.get_by_label("Path here").fill("data.DB")
    page.get_by_role("button", name="Link", exact=True).click()
    expect(page.get_by_text(address, exact=True)).to_be_visible()


def test_a_secret_warns_and_is_redacted(admin):
    page, unit = admin.page, admin.open_new_unit(SECRET)
    page.locator(".ace_editor").click()
    page.keyboard.type("# note")
    expect(page.get_by_text("every viewer of the space can read it")).to_be_visible()
    page.on("dialog", lambda dialog: dialog.accept())
    admin.visit("redact")
    page.get_by_label("Value").fill("planted-by-mistake")
    page.get_by_role("button", name="Find it").click()
    page.get_by_role("button", name="Redact everywhere").click()
    expect(page.get_by_text("redaction.create")).to_be_visible()
    assert "redacted" in admin.api.ok("GET", unit)["ApplyGates"]
