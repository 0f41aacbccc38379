"""The ways by which items get into a change set, and follow their heads."""

import pytest

from tests.factories import KUBERNETES, MANIFEST, drain, invocation, make_unit
from units.changesets.jobs.reworkers import FunctionRunner
from units.models import Revision
from units.store.services.revisions import save_text

pytestmark = pytest.mark.postgres_slow

U = "spaces/dev/units/web"
NEXT = MANIFEST.replace("1.4", "1.5")
SCALE = {"FunctionInvocations": [invocation("set-replicas", 9)]}
WEB = {"Space": "dev", "Unit": "web", "Data": NEXT}


def test_bad_items_are_named_and_open_nothing(acme):
    for bad, field in [
        ({**WEB, "Unit": "api", "ToolchainType": KUBERNETES, "Data": "a: ["}, "Data"),
        ({**WEB, "Unit": "api", "Action": "Create"}, "ToolchainType"),
        ({**WEB, "Space": "prod", "BaseRevisionNum": 9}, "BaseRevisionNum"),
        ({**WEB, "Space": "prod", "Labels": {"a": "b"}}, "Labels"),
        ({"Space": "prod", "Unit": "web"}, "Data"),
        (WEB, "Unit"),
    ]:
        refusal = acme.editor.refused(400, "POST", "change-sets", {"Title": "T", "Items": [WEB, bad]})
        assert refusal["Errors"][0]["Field"] == f"Items[1].{field}"
    acme.editor.refused(409, "POST", "change-sets", {"Title": "T", "Items": [{**WEB, "Action": "Create"}]})
    assert acme.editor.ok("GET", "change-sets")["Results"] == []


def test_an_edit_of_an_item_that_has_changed_meanwhile_is_refused(acme, propose):
    proposed = propose("dev/web")
    seen = proposed.item()["Digest"]
    proposed.put(NEXT + "# first\n", Digest=seen)
    acme.approver.refused(409, "PUT", f"{proposed}/items/dev/web", {"Data": NEXT + "# second\n", "Digest": seen})


def test_a_preview_becomes_a_grouped_change_set_of_both_people(acme, propose):
    make_unit(acme.editor.actor, acme.space, "spared")
    preview = acme.second.ok("POST", "runs", {**SCALE, "DryRun": True})["ID"]
    drain()
    proposed = propose(Run=preview, Exclude=["dev/spared"])
    [group] = acme.viewer.ok("GET", f"{proposed}/groups")["Results"]
    assert (group["Units"], proposed.approve()["Contributors"]) == (2, ["editor", "second"])
    proposed.merge()
    assert [each.source for each in Revision.objects.all() if "replicas: 9" in each.text] == ["Function"] * 2


def test_a_run_selects_by_reads_and_writes_the_change_set(acme, propose):
    proposed = propose("dev/web", "dev/api")
    proposed.put(NEXT, "dev/api", Labels={"tier": "1"})
    run = proposed.run("runs", {**SCALE, "ChangeSet": 1, "Where": "Labels.tier = '1'"})
    assert (run["Status"], run["Changed"], run["ChangeSet"]) == ("Succeeded", 1, 1)
    seven = {"FunctionInvocations": [invocation("set-replicas", 7)], "ChangeSet": 1}
    assert proposed.run("runs", {**seven, "WhereData": "spec.replicas != 9"})["Changed"] == 2
    items = acme.viewer.ok("GET", f"{proposed}/items")["Results"]
    assert [("replicas: 7" in each["Data"], "1.5" in each["Data"]) for each in items] == [
        (False, True),
        (True, True),
        (True, False),
    ]
    assert Revision.objects.count() == 2


def test_an_edit_that_races_a_run_is_kept(acme, propose, monkeypatch):
    proposed, work, edits = propose("dev/web"), FunctionRunner.work, [NEXT + "# by hand\n"]

    def overtaken(*arguments):
        if edits:
            proposed.put(edits.pop())
        return work(*arguments)

    monkeypatch.setattr(FunctionRunner, "work", overtaken)
    proposed.run("runs", {**SCALE, "ChangeSet": 1, "Space": "dev"})
    assert ("replicas: 9" in proposed.item()["Data"], "by hand" in proposed.item()["Data"]) == (True, True)


@pytest.mark.parametrize(("choice", "version"), [("Local", "1.5"), ("Upstream", "2.0"), (None, "3.0")])
def test_an_update_merges_a_moved_head_and_a_conflict_is_settled(acme, propose, choice, version):
    proposed = propose("dev/web")
    save_text(actor=acme.editor.actor, unit=acme.unit, text="# moved\n" + MANIFEST.replace("1.4", "2.0"), base_number=1)
    assert list(proposed.approve()["Gates"]) == ["moved-heads"]
    assert proposed.run(f"{proposed}/update")["Conflicts"] == 1
    assert proposed.gates == {"conflicts", "required-approvals"}
    if choice:
        item = acme.second.ok("POST", f"{proposed}/items/dev/web/settle", {"Choice": choice})
    else:
        item = proposed.put(proposed.item()["Data"].replace("1.5", "3.0"), by=acme.second)
    assert (item["Data"], item["BaseRevisionNum"]) == ("# moved\n" + MANIFEST.replace("1.4", version), 2)
    assert proposed.approve()["Contributors"] == ["editor", "second"]
    proposed.merge()
    assert acme.viewer.ok("GET", U)["ApplyGates"] == {}


def test_an_upgrade_carries_its_authors_and_moves_the_base_at_the_merge(acme, propose):
    copy = "spaces/prod/units/copy"
    acme.editor.ok("POST", f"{U}/clone", {"Space": "prod", "Slug": "copy"})
    acme.editor.ok("PUT", f"{copy}/data", MANIFEST.replace("1.4", "2.0").encode(), **{"If-Match": "*"})
    save_text(actor=acme.second.actor, unit=acme.unit, text=NEXT, base_number=1)
    preview = acme.editor.ok("POST", f"{copy}/upgrade", {"DryRun": True})["ID"]
    drain()
    proposed = propose(Run=preview)
    assert (proposed.get()["Contributors"], "conflicts" in proposed.gates) == (["editor", "second"], True)

    acme.admin.ok("PUT", "spaces/dev/roles/viewer", {"Role": "none"})
    assert "1.5" not in str(acme.viewer.ok("GET", f"{proposed}/items")["Results"][0]["Conflicts"])
    acme.editor.ok("POST", f"{proposed}/items/prod/copy/settle", {"Choice": "Upstream"})
    proposed.approve()
    proposed.merge()
    unit = acme.editor.ok("GET", copy)
    assert (unit["UpstreamRevisionNum"], unit["Conflicts"], unit["ApplyGates"]) == (2, [], {})

    proposed.number = acme.editor.ok("POST", f"{proposed}/revert")["Number"]
    proposed.approve()
    proposed.merge()
    assert acme.editor.ok("GET", copy)["UpstreamRevisionNum"] == 1


def test_a_closed_change_set_takes_nothing_until_it_is_reopened(acme, propose):
    proposed = propose("dev/web")
    assert list(acme.editor.ok("POST", f"{proposed}/close")["Gates"]) == ["closed"]
    acme.editor.refused(409, "PUT", f"{proposed}/items/dev/web", {"Data": MANIFEST})
    acme.approver.refused(409, "POST", f"{proposed}/approvals", proposed.seen())
    assert acme.approver.ok("GET", "change-sets?awaiting=true")["Results"] == []
    assert acme.editor.ok("POST", f"{proposed}/reopen")["Status"] == "Open"
    assert len(acme.approver.ok("GET", "change-sets?awaiting=true")["Results"]) == 1
