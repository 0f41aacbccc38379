"""What the pages do, short of what needs a browser."""

import re

import pytest

from console.web.core.addresses import link
from functions import catalog
from functions.limits import LIMITS
from tests.factories import KUBERNETES, MANIFEST, drain, invocation, make_unit
from units.access.queries.tokens import authenticate
from units.models import Run


def head(site):
    site.unit.refresh_from_db()
    return site.unit.head


@pytest.mark.parametrize(
    ("name", "data", "reason"),
    [
        ("editor", {"base": 2, "text": "kept: a: b"}, "Go to line 1"),
        ("editor", {"base": 2, "text": "a: 1\nkept: \0"}, "Go to line 2"),
        ("editor", {"base": 1, "text": f"{MANIFEST}# kept:"}, "while you were editing"),
        ("editor", {"base": 2, "text": f"{MANIFEST}# kept:", "description": "x" * 20_000}, "limited to"),
        ("editor", {"base": 2, "text": "# kept:".ljust(LIMITS.unit_bytes + 1)}, "HEDGEROW_MAX_UNIT_BYTES"),
        ("viewer", {"base": 2, "text": f"{MANIFEST}# kept:"}, "needs the editor role"),
    ],
)
def test_a_refused_save_says_why_and_returns_the_text(site, name, data, reason):
    page = site.client(name).post(link(site.unit), data).text
    assert reason in page
    assert "kept:" in re.search("<textarea.*</textarea>", page, re.DOTALL)[0]
    assert head(site).number == 2


@pytest.mark.parametrize(
    ("fields", "reason"),
    [({"slug": "web"}, "already has a unit"), ({"slug": "a b"}, "Slug must"), ({"labels": "a=1\nb"}, "Line 2 is not")],
)
def test_a_refused_unit_says_why(site, fields, reason):
    data = {"slug": "api", "toolchain": KUBERNETES, "text": MANIFEST, **fields}
    assert reason in site.client("editor").post(link(site.space, "new-unit"), data).text
    assert site.space.units.count() == 1


@pytest.mark.parametrize("kind", ["unit", "space"])
def test_a_deletion_can_be_undone(site, kind):
    client, record = site.client("admin"), getattr(site, kind)
    after = client.post(link(record, "delete"), follow=True)
    undo = re.search(r'action="([^"]+/undelete)"', after.text)[1]
    assert client.get(link(record)).status_code == 404
    assert undo in client.get(f"{after.request['PATH_INFO']}?show=deleted").text
    assert client.get(link(site.first_run)).status_code == 200
    client.post(undo)
    assert client.get(link(record)).status_code == 200


def test_restoring_needs_the_head_that_was_seen(site):
    restore = f"{link(site.unit, 'history')}/1/restore"
    refused = site.client("editor").post(restore, {"base": 1, "description": "Too slow"})
    assert (refused.status_code, 'value="Too slow"' in refused.text, 'name="base" value="2"' in refused.text) == (
        409,
        True,
        True,
    )
    site.client("editor").post(restore, {"base": 2})
    assert (head(site).number, head(site).text) == (3, MANIFEST)


def test_a_long_diff_is_paged(site):
    unit = make_unit(site.users["editor"], site.space, "long", MANIFEST + "".join(f"# {n}.\n" for n in range(2500)))
    first, last = (site.client("viewer").get(link(unit.head), {"page": page}).text for page in (1, 6))
    assert ("# 0." in first, "# 2499." in first, "# 2499." in last) == (True, False, True)


def test_every_function_gets_a_field_for_each_parameter(site):
    client = site.client("editor")
    for signature in catalog.signatures():
        page = client.get(link(site.org, "new-run"), {"function": signature["FunctionName"]}).text
        names = re.findall(r'name="s0-argument-([^"]+)"', page)
        assert names == [parameter["ParameterName"] for parameter in signature["Parameters"]]


def test_sending_the_run_form_twice_starts_one_run(site):
    data = {"nonce": "n", "step": "s0", "s0-function": "get-replicas", "start": "1"}
    first, again, changed = (
        site.client("viewer").post(link(site.unit, "new-run"), data | more).url for more in ({}, {}, {"dry_run": "on"})
    )
    assert first == again != changed
    assert Run.objects.filter(user=site.users["viewer"].user).count() == 2


def test_empty_text_is_passed_only_when_meant(site):
    client, form = site.client("editor"), link(site.unit, "new-run")
    data = {"step": "s0", "s0-function": "search-replace", "s0-argument-search-value": "/shop", "start": "1"}
    assert "Pass empty text as replace-value" in client.post(form, data).text
    client.post(form, data | {"s0-empty-argument-replace-value": "on"})
    drain()
    assert '"example.com/web:1.5"' in head(site).text


def test_running_again_does_not_take_a_template_for_its_value(site):
    arguments = [{"Value": "two\nlines"}, {"Value": "{{.UnitSlug}}", "Evaluator": "template"}]
    run = site.run({"FunctionName": "search-replace", "Arguments": arguments})
    page = site.client("editor").get(link(site.org, "new-run"), {"from": run.pk}).text
    assert "two\nlines</textarea>" in page
    assert '<option value="template" selected>' in page
    assert 'value="{{.UnitSlug}}"' in page


def test_a_run_shows_progress_and_can_be_cancelled(site):
    client, run = site.client("editor"), site.run(invocation("set-replicas", 3), finish=False)
    assert "0 of 1 unit done" in client.get(link(run, "progress")).text
    assert "Cancel run" in client.get(link(run)).text
    assert "Cancel run" not in site.client("viewer").get(link(run)).text
    cancelled = client.post(link(run, "cancel"), follow=True).text
    assert "Cancelled" in cancelled
    assert "Cancel run" not in cancelled
    assert client.get(link(run, "progress")).headers["HX-Refresh"] == "true"


def test_results_can_be_filtered(site):
    make_unit(site.users["editor"], site.space, "big", MANIFEST.replace("replicas: 2", "replicas: 9"))
    run = site.run(invocation("cel-validate", "r.spec.replicas < 5"), invocation("set-replicas", 9))

    def shown(show):
        return sorted(re.findall(r'aria-label="dev/(\w+)"', site.client("viewer").get(link(run), {"show": show}).text))

    assert [shown(show) for show in ("all", "changed", "failed", "errors")] == [["big", "web"], ["web"], ["big"], []]


def test_a_token_is_shown_once_and_only_its_owner_can_revoke_it(site):
    client = site.client("viewer")
    created = client.post("/account/tokens", {"name": "ci", "days": 30})
    secret = re.search(r"hgr_\w{64}", created.text)[0]
    assert "no-store" in created.headers["Cache-Control"]
    assert secret not in client.get("/account/tokens").text

    revoke = f"/account/tokens/{authenticate(secret).pk}/revoke"
    assert site.client("admin").post(revoke).status_code == 404
    client.post(revoke)
    assert authenticate(secret) is None
