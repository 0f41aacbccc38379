"""The Pipeline page, a space's place in it, Home, and the order of spaces."""

import re

import pytest

from console.web.promotion import pipeline
from tests.factories import make_space, make_unit
from tests.support.consoles import signed_in
from tests.support.forms import form_with

ORG = "/orgs/acme"
SETTINGS = f"{ORG}/spaces/ci/settings"


def drawn(api, query=""):
    """The stages in the page's order, with those after each in brackets."""
    page = signed_in(api).get(f"{ORG}/pipeline{query}").text.partition('id="stages"')[2].partition("</main>")[0]
    parts = re.findall(r'class="box stage" aria-label="([^"]+)"|(<ol aria)|(</ol></li>)', page)
    return " ".join(slug or ("[" if opens else "]") for slug, opens, _ in parts)


def card(api, slug):
    page = signed_in(api).get(f"{ORG}/pipeline").text
    return page.partition(f'class="box stage" aria-label="{slug}"')[2].partition("</section>")[0]


@pytest.fixture
def branches(acme):
    for slug, upstream in [("alone", ""), ("test", "dev"), ("ci", "dev"), ("b", "ci"), ("a", "test")]:
        make_unit(acme.editor.actor, make_space(acme.admin.actor, acme.org, slug, upstream=upstream))
    return acme


def test_branches_follow_their_stage_and_a_hidden_one_is_not_named(branches, monkeypatch):
    assert drawn(branches.viewer) == "dev [ ci [ b ] test [ a ] ] alone"
    branches.admin.ok("PUT", "spaces/ci/roles/editor", {"Role": "none"})
    assert drawn(branches.editor) == "dev [ test [ a ] ] alone b"
    assert "/ci" not in signed_in(branches.editor).get(f"{ORG}/pipeline").text
    monkeypatch.setattr(pipeline, "STAGES_PER_PAGE", 3)
    assert [drawn(branches.viewer, f"?page={n}") for n in (1, 2)] == ["dev [ ci [ b ] ]", "test [ a ] alone"]


@pytest.mark.parametrize("page", ["", "/spaces", "/fleet"])
def test_lists_follow_the_pipeline(branches, page):
    text = signed_in(branches.viewer).get(ORG + page).text.rpartition('<h2 class="grow">Spaces')[2]
    assert re.findall(r'href="/orgs/acme/spaces/(\w+)"', text) == ["alone", "dev", "ci", "test", "a", "b"]


def test_settings_place_a_space_and_offer_its_namesakes(acme):
    make_unit(acme.editor.actor, make_space(acme.admin.actor, acme.org, "ci"))
    client = signed_in(acme.admin)
    form = form_with("upstream", client.get(SETTINGS)) | {"upstream": "dev", "automatic": "on", "soak_seconds": "60"}
    offer = client.post(SETTINGS, form, follow=True)
    space = acme.viewer.ok("GET", "spaces/ci")
    assert (space["Upstream"], space["Promotion"]["Automatic"], space["Promotion"]["SoakSeconds"]) == ("dev", True, 60)
    assert "Made 1 unit a clone." in client.post(offer.request["PATH_INFO"], form_with("unit", offer), follow=True).text
    assert acme.viewer.ok("GET", "spaces/ci/units/web")["Upstream"] == "dev/web"

    assert "Someone changed" in client.post(SETTINGS, form | {"soak_seconds": "5"}).text
    dev = SETTINGS.replace("ci", "dev")
    assert "upstream of itself" in client.post(dev, form_with("upstream", client.get(dev)) | {"upstream": "ci"}).text


def test_saving_keeps_an_upstream_that_the_admin_cannot_see(branches):
    branches.admin.ok("PUT", "spaces/ci/roles/editor", {"Role": "admin"})
    branches.admin.ok("PUT", "spaces/dev/roles/editor", {"Role": "none"})
    client = signed_in(branches.editor)
    form = form_with("upstream", client.get(SETTINGS))
    assert "dev" not in str(form)
    assert client.post(SETTINGS, form | {"auto_release": "on"}).status_code == 302
    space = branches.admin.ok("GET", "spaces/ci")
    assert (space["Upstream"], space["Promotion"]["AutoRelease"]) == ("dev", True)


def test_a_stage_offers_one_step_and_says_what_waits(shop):
    shop.admin.ok("POST", "spaces", {"Slug": "ci", "Upstream": "dev", "RequiredApprovals": 1})
    assert "Plan a release" in card(shop.editor, "dev")
    shop.ship(Description="<b>first</b>")
    assert "&lt;b&gt;first" in card(shop.viewer, "dev")
    assert "Nothing is waiting" in card(shop.viewer, "dev")
    assert re.search("disabled.*Promote to ci.*needs the editor role", card(shop.viewer, "ci"), re.DOTALL)

    client = signed_in(shop.editor)
    sent = client.post(f"{ORG}/spaces/ci/promote", form_with("release", client.get(f"{ORG}/pipeline")))
    assert sent.url == f"{ORG}/change-sets/1"
    assert re.search("0 of 1.*Review #1", card(shop.viewer, "ci"), re.DOTALL)

    shop.edit("api", "v: 2\n")
    shop.run("spaces/dev/units/api/apply")
    assert "no longer live as it has them" in card(shop.viewer, "dev")


def test_a_promotion_with_nothing_to_bring_says_so(shop):
    shop.admin.ok("POST", "spaces/dev/clone", {"Slug": "ci"})
    shop.ship()
    client, url = signed_in(shop.editor), f"{ORG}/spaces/ci/promote"
    assert "nothing to bring" in client.post(url, form_with("release", client.get(url)), follow=True).text


def test_home_leads_with_the_open_change_sets_and_current_releases_that_one_can_see(shop):
    for _ in range(2):
        shop.ship()
    shop.plan()
    shop.admin.ok("PATCH", "spaces/dev", {"RequiredApprovals": 1})
    shop.approver.ok("POST", "bulk/approve", {"All": True})
    items = [{"Space": "dev", "Unit": "api", "Data": "v: 3\n"}]
    for title in ("Closed one", "Open one"):
        shop.editor.ok("POST", "change-sets", {"Title": title, "Items": items})
    shop.editor.ok("POST", "change-sets/1/close")
    summary = shop.approver.ok("GET", "summary")
    assert summary["ChangeSets"] == {"Count": 1, "More": False, "First": [{"Number": 2, "Title": "Open one"}]}
    assert summary["Reviews"]["Count"] == 1
    assert [(each["Number"], each["Status"]) for each in summary["Releases"]["First"]] == [(3, "Planned"), (2, "Live")]
    page = signed_in(shop.approver).get(ORG).text
    assert page.index("Open one") < page.index("Release 3 of dev") < page.index("For you to review")

    shop.admin.ok("PUT", "spaces/dev/roles/viewer", {"Role": "none"})
    hidden = shop.viewer.ok("GET", "summary")
    assert hidden["ChangeSets"] == hidden["Releases"] == {"Count": 0, "More": False, "First": []}
