"""A damaged revision is named and never shipped, and all else goes on working."""

import pytest

from benchmarks.fleet import manifest
from tests.factories import KUBERNETES, drain, invocation
from tests.support.packing import damage, store_plain
from tests.support.releases import files, shop  # noqa: F401
from units.models import ApprovalRule, Revision
from units.models.errors import Damaged
from units.store.queries.damage import damage_told_to
from units.store.services.projections import project_live_revisions

pytestmark = pytest.mark.postgres

UNITS = "spaces/dev/units"
BAD = f"{UNITS}/bad"
FIRST, SECOND = manifest(1), manifest(1).replace("info", "debug")
ANY = {"If-Match": "*"}


@pytest.fixture
def revisions(acme):
    for slug in ("bad", "good"):
        acme.editor.ok("POST", UNITS, {"Slug": slug, "ToolchainType": KUBERNETES, "Data": FIRST})
        acme.editor.ok("PUT", f"{UNITS}/{slug}/data", SECOND.encode(), **ANY)
    return Revision.objects.filter(unit__slug="bad")


def refusal(response):
    assert response.status_code == 409, response.content
    return response.json()["detail"]


@pytest.mark.parametrize("harm", ["frame", "keyframe", "plain", "hash", "lost keyframe"])
def test_damage_is_named_and_a_save_mends_the_unit(acme, revisions, harm):
    head = revisions.filter(number=2)
    if harm == "plain":
        store_plain(head)
    if harm in ("hash", "lost keyframe"):
        head.update(**{"content_hash" if harm == "hash" else "keyframe": 7})
    else:
        damage(revisions.filter(number=1) if harm == "keyframe" else head)
    named = f"Revision 2 of dev/bad is damaged: its stored text does not match its hash, {head.get().content_hash}."
    assert refusal(acme.viewer("GET", f"{BAD}/data")) == refusal(acme.viewer("GET", f"{BAD}/revisions/2")) == named
    assert len(acme.viewer.ok("GET", f"{BAD}/revisions")["Results"]) == 2
    acme.editor.ok("PUT", f"{BAD}/data", SECOND.encode(), **ANY)
    assert acme.viewer("GET", f"{BAD}/data").content.decode() == SECOND


def test_a_restore_mends_the_unit(acme, revisions):
    acme.editor.ok("POST", f"{UNITS}/good/links", {"ToUnit": "bad"})
    damage(revisions.filter(number=2))
    acme.editor.ok("POST", f"{BAD}/restore", {"RevisionNum": 1})
    assert acme.viewer("GET", f"{BAD}/data").content.decode() == FIRST
    assert "Revision 2 of dev/bad is damaged" in refusal(acme.editor("POST", f"{BAD}/restore", {"RevisionNum": 2}))


def test_damaged_mutations_leave_the_text_readable(acme, revisions):
    damage(revisions.filter(number=2), "mutations")
    assert refusal(acme.viewer("GET", f"{BAD}/revisions/2")).endswith("2 is damaged: its mutations cannot be read.")
    assert acme.viewer("GET", f"{BAD}/data").content.decode() == SECOND


def test_runs_and_checks_fail_only_for_that_unit(acme, revisions):
    damage(revisions.filter(number=2))
    check = {"Slug": "a", "Event": "Mutation", "ToolchainType": KUBERNETES, **invocation("vet-celexpr", "true")}
    acme.admin.ok("POST", "spaces/dev/triggers", check)
    drain()
    assert acme.viewer.ok("GET", f"{UNITS}/good")["ApplyGates"] == {}
    assert acme.viewer.ok("GET", BAD)["ApplyGates"]
    run = acme.editor.ok("POST", "runs", {"FunctionInvocations": [invocation("set-replicas", 9)]})
    drain()
    results = {each["Unit"]: each for each in acme.editor.ok("GET", f"runs/{run['ID']}/results")["Results"]}
    assert results["good"]["Changed"]
    assert "Revision 2 of dev/bad is damaged" in results["bad"]["ErrorMessages"][0]


def test_the_fleet_view_outlives_a_damaged_live_revision(acme, revisions):
    revisions.first().unit.space.units.exclude(slug="web").update(live_revision_number=1, is_live=True)
    damage(revisions.filter(number=1))
    project_live_revisions()
    assert acme.viewer.ok("GET", "fleet")["Results"]
    assert acme.viewer.ok("GET", "units")["Results"]


def test_a_redaction_goes_on_and_names_what_it_could_not_search(acme, revisions):
    damage(revisions.filter(number=2))
    run = acme.admin.ok("POST", "redactions?wait=0", {"Value": "log-shipper"})
    drain()
    outcome = acme.admin.ok("GET", f"runs/{run['ID']}")["Outcome"]
    assert [(each["Unit"], each["RevisionNums"]) for each in outcome["Units"]] == [("bad", [1]), ("good", [1, 2])]
    assert outcome["Damaged"] == ["Revision 2 of dev/bad"]


@pytest.mark.slow
def test_a_damaged_revision_never_ships(shop):  # noqa: F811
    number = shop.plan()
    damage(Revision.objects.filter(unit__slug="api"))
    for run in (shop.apply(number, "Failed"), shop.run(f"{UNITS}/api/apply", status="Failed")):
        assert "Revision 1 of dev/api is damaged" in str(shop.list(f"runs/{run['ID']}/results"))
    assert "api" not in files()
    shop.run(f"{UNITS}/cart/apply")
    assert files().keys() == {"cart"}


def test_a_new_approval_rule_is_not_held_up(acme, revisions):
    damage(revisions.filter(number=2))
    acme.admin.ok("POST", "groups", {"Slug": "security"})
    acme.admin.ok("POST", "spaces/dev/approval-rules", {"Slug": "all", "Group": "security", "Where": "Slug = 'bad'"})
    assert ApprovalRule.objects.get().matched
    assert acme.viewer.ok("GET", BAD)["ApplyGates"]


def test_the_pages_lead_to_a_restore(acme, revisions, client):
    damage(revisions.filter(number=2))
    client.force_login(acme.editor.actor.user)
    page = f"/orgs/acme/{BAD}"
    refused = client.get(page)
    assert refused.status_code == 409
    assert "Revision 2 of dev/bad is damaged" in refused.text
    assert f'href="{page}/revisions"' in refused.text
    assert client.get(f"{page}/revisions").status_code == 200
    assert f"{page}/revisions/1/restore" in client.get(f"{page}/revisions/1").text
    restored = client.post(f"{page}/revisions/1/restore", {"base": 2}, follow=True)
    assert "Revision 2 is damaged and cannot be compared with" in restored.text
    assert client.get(page).status_code == 200


def test_damage_is_named_only_to_those_who_see_the_unit(acme, revisions):
    acme.admin.ok("POST", "spaces", {"Slug": "edge"})
    clone = "spaces/edge/units/bad"
    acme.admin.ok("POST", f"{BAD}/clone", {"Space": "edge"})
    acme.admin.ok("PUT", f"{BAD}/data", FIRST.encode(), **ANY)
    damage(revisions.filter(number=3))
    run = acme.admin.ok("POST", f"{clone}/upgrade?wait=0", {})
    drain()
    [result] = acme.admin.ok("GET", f"runs/{run['ID']}/results")["Results"]
    nameless = "A revision that this needs is damaged. The server's log names it."
    assert result["ErrorMessages"] == [nameless]
    with pytest.raises(Damaged) as raised:
        len(revisions.get(number=3).text)
    assert "dev/bad" in damage_told_to(acme.viewer.actor, raised.value)
    acme.viewer.actor.user.memberships.all().delete()
    assert damage_told_to(acme.viewer.actor, raised.value) == nameless


def test_a_text_search_goes_on_and_names_what_it_could_not_search(acme, revisions, client):
    assert "Unsearched" not in acme.viewer.ok("GET", "units?text=log-shipper")
    damage(revisions.filter(number=2))
    for query in ("text=log-shipper", "where=NOT Text ~ 'nowhere'", "where=Text !~ 'nowhere'"):
        found = acme.viewer.ok("GET", f"units?{query}")
        assert {each["Slug"] for each in found["Results"]} & {"bad", "good"} == {"good"}
        assert found["Unsearched"] == ["dev/bad"]
    client.force_login(acme.viewer.actor.user)
    for page in ("search?text=log-shipper", "spaces/dev?text=log-shipper", "search?where=Slug = 'bad' OR Text ~ 'x'"):
        assert "the stored text is damaged: dev/bad." in client.get(f"/orgs/acme/{page}").text
    run = {"FunctionInvocations": [invocation("set-replicas", 9)], "Where": "Text ~ 'log-shipper'"}
    assert "dev/bad is damaged" in refusal(acme.editor("POST", "runs", run))
    acme.editor.ok("POST", "runs", run | {"Where": "Slug != 'bad' AND Text ~ 'log-shipper'"})
