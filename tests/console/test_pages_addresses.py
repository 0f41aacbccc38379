"""What holds for pages in general: fixed query counts, and no error from an odd address."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.factories import MANIFEST, invocation, make_space, make_unit, make_user
from units.policy.services.approvals import approve
from units.store.services.revisions import save_text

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
PAGES = [
    *LISTS,
    *(ORG + page for page in ("/fleet/export", "/triggers", "/new-trigger", "/invitations", "/workers", "/new-run")),
    *(ORG + page for page in ("/redact", "/new-space")),
    *(SPACE + page for page in ("/clone", "/triggers", "/new-trigger", "/targets", "/new-target/Kubernetes")),
    *(SPACE + page for page in ("/new-run", "/export", "/new-unit", "/import", "/settings")),
    *(UNIT + page for page in ("", "/field-changes", "/lineage", "/clone", "/live", "/annotations", "/new-run")),
    *(UNIT + page for page in ("/blame", "/margin/1", "/compare", "/settings")),
    *(f"{UNIT}/revisions/{page}" for page in ("1", "1/gates", "1/lines/3", "2/plan", "2/download")),
    *(RUN + page for page in ("/progress", "/diffs/{unit}")),
]


def address(site, page):
    return page.format(run=site.first_run.pk, unit=site.unit.pk)


def test_lists_make_no_more_queries_as_they_grow(site):
    client = site.client("admin")

    def query_counts():
        counts = {}
        for page in LISTS:
            with CaptureQueriesContext(connection) as queries:
                assert client.get(address(site, page)).status_code == 200
            counts[page] = len(queries)
        return counts

    # Counting approvals takes one query, which a list without any is spared.
    approve(actor=site.users["approver"], revision=site.unit.head)
    # A run that wrote, and has several steps, has more on its page.
    site.first_run = site.run(invocation("set-replicas", 8), invocation("cel-validate", "true"))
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
