"""Passwords, an organization's names, and the audit log's filters."""

from datetime import UTC, datetime

import pytest
from django.test import Client

from tests.factories import PASSWORD, make_space, make_unit
from units.models import AuditEvent

CHANGE = {"CurrentPassword": PASSWORD, "NewPassword": "a quite different phrase"}


def test_a_new_password_ends_other_sessions_and_keeps_tokens(acme):
    here, elsewhere = Client(), Client()
    for client in (here, elsewhere):
        client.force_login(acme.editor.actor.user)
    for field, value in [("CurrentPassword", "wrong"), ("NewPassword", "short"), ("NewPassword", "password")]:
        assert field in str(acme.editor.refused(400, "POST", "/me/password", CHANGE | {field: value}))
    assert elsewhere.get("/api/v1/me").status_code == 200

    assert here.post("/api/v1/me/password", CHANGE, "application/json").status_code == 204
    assert [client.get("/api/v1/me").status_code for client in (here, elsewhere)] == [200, 401]
    assert Client().login(username="editor", password=CHANGE["NewPassword"])
    assert len(acme.editor.ok("GET", "audit?action=account")["Results"]) == 1


def test_an_organization_can_take_a_free_slug(acme):
    acme.admin.refused(409, "PATCH", "/orgs/acme", {"Slug": "other"})
    acme.admin.refused(400, "PATCH", "/orgs/acme", {"Slug": "a/b"})
    assert acme.admin.ok("PATCH", "/orgs/acme", {"Slug": "apex"})["Slug"] == "apex"
    acme.admin.refused(404, "GET", "spaces")
    assert acme.admin.ok("GET", "/orgs/apex/audit")["Results"][0]["Details"] == {"Slug": {"From": "acme", "To": "apex"}}


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("action=space.create", ["dev/", "prod/"]),
        ("action=unit", ["dev/web", "prod/api"]),
        ("action=uni", []),
        ("action=unit&actor=editor", ["dev/web"]),
        ("action=unit&space=prod", ["prod/api"]),
        ("action=unit&unit=web", ["dev/web"]),
        ("action=unit&since=2020-01-01T00:00:01Z", ["prod/api"]),
        ("action=unit&since=2020-01-01T00:00:00Z&until=2021-01-01T00:00:00Z", ["dev/web"]),
        ("action=unit&until=2020-01-01T00:00:00Z", []),
    ],
)
def test_the_audit_log_filters_alike_by_rest_and_on_its_page(acme, query, expected):
    make_unit(acme.admin.actor, make_space(acme.admin.actor, acme.org, "prod"), "api")
    AuditEvent.objects.filter(unit=acme.unit).update(created_at=datetime(2020, 1, 1, tzinfo=UTC))
    events = acme.admin.ok("GET", f"audit?{query}")["Results"]
    assert sorted(f"{event['Space']}/{event['Unit'] or ''}" for event in events) == expected
    browser = Client()
    browser.force_login(acme.admin.actor.user)
    shown = browser.get(f"/orgs/acme/audit?{query}").context["events"]
    assert [event.pk for event in shown] == [event["ID"] for event in events]


@pytest.mark.parametrize("query", ["since=soon", "until=0001-01-01T00:00:00%2B05:00", "actor=%00"])
def test_a_bad_audit_filter_is_named(acme, query):
    assert query.partition("=")[0] in str(acme.admin.refused(400, "GET", f"audit?{query}"))
    browser = Client()
    browser.force_login(acme.admin.actor.user)
    assert list(browser.get(f"/orgs/acme/audit?{query}").context["form"].errors) == [query.partition("=")[0]]
