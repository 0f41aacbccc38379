"""The filter bar, and the way from a search to a run."""

import html
import re

from tests.factories import MANIFEST, make_unit
from units.models import Filter, InvocationList, Run

ORG = "/orgs/acme"


def hidden_values(page):
    pairs = re.findall(r'<input type="hidden" name="(\w+)" value="([^"]*)"', page)
    return {name: html.unescape(value) for name, value in pairs}


def test_from_an_image_to_a_run_on_its_units(site):
    make_unit(site.users["editor"], site.space, "old", MANIFEST)
    client = site.client("editor")
    page = client.get(f"{ORG}/search?image=web:1.4").text
    assert "1 unit matches" in page
    assert '<mark class="mono">example.com/shop/web:1.4</mark>' in page

    address = html.unescape(re.search(r'href="([^"]*new-run\?[^"]*)"', page)[1])
    form = client.get(f"{address}&function=get-replicas").text
    assert "1 unit matches now" in form
    client.post(f"{ORG}/new-run", {**hidden_values(form), "s0-function": "get-replicas", "start": "1"})
    run = Run.objects.latest("created_at")
    assert (run.total, "web:1.4" in run.parameters["WhereData"]) == (1, True)
    assert "1 unit matches now" in client.get(f"{ORG}/new-run?from={run.pk}").text


def test_a_fault_is_marked_at_its_column(site):
    page = site.client("viewer").get(f"{ORG}/spaces/dev", {"name": "w", "where": "Slug = <b>"}).text
    assert "<pre>Slug = <mark>&lt;</mark>b&gt;</pre>" in page
    assert "all that match" not in page


def test_saving_and_deleting_a_filter(site):
    address, client = f"{ORG}/search?where=Slug='web'", site.client("editor")
    assert site.client("viewer").post(address, {"slug": "mine"}).status_code == 403
    assert "1 unit matches" in client.post(address, {"slug": "mine"}, follow=True).text
    assert "already named mine" in client.post(address, {"slug": "mine"}).text
    client.post(f"{ORG}/search?filter=mine&where=Slug='api'", {"slug": "mine"})
    assert Filter.objects.get().where == "Slug='api'"
    assert "mine" in client.get(f"{ORG}/saved").text
    client.post(f"{ORG}/saved/filters/mine/delete")
    assert not Filter.objects.exists()


def test_saving_and_loading_steps(site):
    client, runs = site.client("editor"), Run.objects.count()
    steps = {"step": "s0", "s0-function": "set-replicas", "s0-argument-replicas": "31", "save_as": "scale"}
    assert "Saved these steps" in client.post(f"{ORG}/new-run", steps, headers={"HX-Request": "true"}).text
    assert (InvocationList.objects.get().slug, Run.objects.count()) == ("scale", runs)
    assert 'value="31"' in client.get(f"{ORG}/new-run?list=scale").text
