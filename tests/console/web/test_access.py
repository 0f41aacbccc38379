"""Who may open each page and send each form."""

import pytest
from django.db import connection, transaction
from django.test import Client
from django.test.utils import CaptureQueriesContext

from tests.factories import KUBERNETES, MANIFEST, PASSWORD, invocation, make_space, make_unit, make_user
from units.models import AuditEvent
from units.services.approvals import approve
from units.services.revisions import save_text

ROLES = ["viewer", "editor", "approver", "admin"]
ORG = "/orgs/acme"
SPACE = f"{ORG}/spaces/dev"
UNIT = f"{SPACE}/units/web"
RUN = ORG + "/runs/{run}"

LISTS = [
    *(f"{ORG}/settings", f"{SPACE}/roles"),
    f"{ORG}/fleet",
    *(
        ORG + page
        for page in ("", "/spaces", "/palette", "/search", "/saved", "/reviews", "/runs", "/members", "/audit")
    ),
    *(SPACE, f"{SPACE}/runs", f"{UNIT}/revisions", f"{UNIT}/runs", RUN),
]
PAGES = {
    **dict.fromkeys([f"{UNIT}/field-changes", f"{UNIT}/revisions/2/plan"], "viewer"),
    f"{ORG}/fleet/export": "viewer",
    **dict.fromkeys([f"{UNIT}/lineage", f"{UNIT}/clone", f"{SPACE}/clone"], "viewer"),
    **dict.fromkeys(
        [f"{ORG}/triggers", f"{SPACE}/triggers", f"{UNIT}/revisions/1/gates", f"{UNIT}/revisions/1/lines/3"], "viewer"
    ),
    **dict.fromkeys([f"{ORG}/new-trigger", f"{SPACE}/new-trigger"], "admin"),
    **dict.fromkeys([f"{SPACE}/targets", f"{UNIT}/live"], "viewer"),
    f"{SPACE}/new-target/Kubernetes": "admin",
    **dict.fromkeys(LISTS, "viewer"),
    **dict.fromkeys([f"{UNIT}/annotations"], "viewer"),
    f"{ORG}/invitations": "admin",
    f"{ORG}/workers": "admin",
    **dict.fromkeys([f"{scope}/new-run" for scope in (ORG, SPACE, UNIT)], "viewer"),
    **dict.fromkeys([f"{UNIT}/blame", f"{UNIT}/margin/1"], "viewer"),
    **dict.fromkeys([UNIT, f"{UNIT}/compare", f"{UNIT}/revisions/1", f"{UNIT}/revisions/2/download"], "viewer"),
    **dict.fromkeys([f"{RUN}/progress", RUN + "/diffs/{unit}", f"{SPACE}/export"], "viewer"),
    **dict.fromkeys([f"{SPACE}/new-unit", f"{SPACE}/import", f"{UNIT}/settings"], "editor"),
    **dict.fromkeys([f"{ORG}/redact", f"{ORG}/new-space", f"{SPACE}/settings"], "admin"),
}
SCALE = {"step": "s0", "s0-function": "set-replicas", "s0-argument-replicas": "3", "start": "1"}
TRIGGER = {"slug": "t", "event": "Mutation", "toolchain": KUBERNETES, "call-function": "no-placeholders", "save": "1"}
WRITES = [
    ("editor", f"{SPACE}/new-unit", {"slug": "api", "toolchain": KUBERNETES, "text": MANIFEST}),
    ("editor", UNIT, {"base": 2, "text": MANIFEST}),
    ("editor", f"{UNIT}/settings", {"slug": "web", "labels": "tier=front"}),
    ("editor", f"{UNIT}/delete", {}),
    ("editor", f"{UNIT}/revisions/1/restore", {"base": 2}),
    ("editor", f"{SPACE}/new-run", SCALE),
    ("approver", f"{UNIT}/revisions/2", {}),
    ("approver", f"{UNIT}/revisions/2", {"verdict": "changes", "comment": "Not yet"}),
    ("editor", f"{UNIT}/revisions/2", {"verdict": "comment", "comment": "Why?"}),
    ("admin", f"{ORG}/new-trigger", TRIGGER),
    ("admin", f"{SPACE}/new-trigger", TRIGGER),
    ("admin", f"{ORG}/new-space", {"slug": "prod", "required_approvals": 0}),
    ("admin", f"{SPACE}/settings", {"slug": "dev", "required_approvals": 2}),
    ("admin", f"{SPACE}/delete", {}),
    ("admin", f"{ORG}/redact", {"value": "example.com", "confirmed": "yes"}),
    ("admin", f"{ORG}/members", {"username": "outsider", "role": "viewer"}),
    ("admin", f"{ORG}/settings", {"slug": "acme", "display_name": "Acme"}),
    ("admin", f"{SPACE}/roles", {"username": "leaver", "role": "none"}),
    ("editor", f"{UNIT}/annotations", {"name": "owner", "value": "payments"}),
    ("admin", f"{ORG}/members/editor/role", {"role": "viewer"}),
    ("admin", f"{ORG}/members/leaver/remove", {}),
]


def address(site, page):
    return page.format(run=site.first_run.pk, unit=site.unit.pk)


@pytest.mark.parametrize("name", [*ROLES, "outsider", None])
def test_each_page_opens_for_its_roles_alone(site, name):
    client = site.client(name) if name else Client()

    def expected(needed):
        if name in ROLES:
            return 200 if ROLES.index(name) >= ROLES.index(needed) else 403
        return 404 if name else 302

    statuses = {page: client.get(address(site, page)).status_code for page in PAGES}
    assert statuses == {page: expected(needed) for page, needed in PAGES.items()}


@pytest.mark.parametrize(("needed", "page", "data"), WRITES)
def test_each_write_needs_its_role(site, needed, page, data):
    make_user("leaver", site.org)
    before = AuditEvent.objects.count()
    for name in [*ROLES, "outsider"]:
        with transaction.atomic():
            reply = site.client(name).post(page, data)
            allowed = name in ROLES[ROLES.index(needed) :]
            assert (AuditEvent.objects.count() > before, reply.status_code == 302) == (allowed, allowed), name
            transaction.set_rollback(True)


def test_lists_make_no_more_queries_as_they_grow(site):
    client = site.client("admin")

    def query_counts():
        counts = {}
        for page in LISTS:
            with CaptureQueriesContext(connection) as queries:
                assert client.get(address(site, page)).status_code == 200
            counts[page] = len(queries)
        return counts

    site.first_run = site.run(invocation("set-replicas", 8))  # a run that wrote has more on its page
    before = query_counts()
    for number in range(3):
        author = make_user(f"author{number}", site.org)
        make_unit(author, make_space(site.users["admin"], site.org, f"space{number}", required_approvals=1))
        make_unit(author, site.space, f"unit{number}")
        saved = save_text(actor=author, unit=site.unit, text=f"{MANIFEST}# {number}\n", base_number=None)
        approve(actor=site.users["approver"], revision=saved.revision)
    site.first_run = site.run(invocation("set-replicas", 9), invocation("cel-validate", "false"))
    assert query_counts() == before


@pytest.mark.parametrize(
    "page",
    ["/nowhere", f"{ORG}/spaces/a%00b", f"{UNIT}/revisions/3", f"{UNIT}/revisions/{10**30}", f"{ORG}/new-run?from=x"],
)
def test_what_does_not_exist_gets_our_own_page(site, page):
    reply = site.client("admin").get(page)
    assert (reply.status_code, "Nothing here" in reply.text) == (404, True)
    assert "script-src 'self';" in reply.headers["Content-Security-Policy"]


@pytest.mark.parametrize("value", ["%00", "-1", "9" * 5000, "%ff"], ids=["nul", "negative", "huge", "not utf-8"])
def test_odd_query_parameters_break_no_page(site, value):
    query = "&".join(
        f"{name}={value}" for name in ("page", "sort", "q", "text", "days", "name", "show", "to", "function")
    )
    client = site.client("admin")
    assert {client.get(f"{address(site, page)}?{query}").status_code for page in PAGES} == {200}


def test_a_form_without_its_token_is_refused(site):
    client = Client(enforce_csrf_checks=True)
    client.force_login(site.users["admin"])
    reply = client.post(f"{UNIT}/delete")
    assert (reply.status_code, "This form has expired" in reply.text) == (403, True)


def test_signing_in_returns_to_the_page_and_signing_out_closes_it(site):
    client = Client()
    sign_in = client.get(UNIT).url
    assert "correct username and password" in client.post(sign_in, {"username": "viewer", "password": "no"}).text
    assert client.post(sign_in, {"username": "viewer", "password": PASSWORD}).url == UNIT
    client.post("/sign-out")
    assert client.get(UNIT).url == sign_in
