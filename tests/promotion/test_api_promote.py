"""Promoting a release by hand."""

import pytest

from tests.factories import MANIFEST, drain, make_trigger
from tests.support.pipeline import PROD, line  # noqa: F401
from units.models import Space

# ruff: noqa: F811
pytestmark = pytest.mark.postgres_slow

NAMESPACE = "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: shop\n"


def test_it_brings_the_release_and_not_the_heads_and_keeps_overrides(line):
    assert (line.stage()["Step"], line.promote()) == ("", None)
    line.override("api", "v: 1\nown: yes\n")
    line.release("prod")
    new = {"Unit": "pay", "ToolchainType": "AppConfig/YAML", "Data": "v: 1\n", "Target": "there"}
    first = line.merged("Take payments", {"Unit": "api", "Data": "v: 2\n"}, {"Unit": "cart", "Action": "Delete"}, new)
    assert line.stage("dev")["Step"] == "Release"
    line.ship()
    line.edit("api", "v: untested\n")
    line.edit("pay", "v: untested\n")
    assert [line.stage()[key] for key in ("Step", "Incoming", "Refusal")] == ["Promote", 2, ""]
    assert "editor role" in line.stage(by=line.viewer)["Refusal"]

    number = line.promote()
    wanted = {"api": "v: 2\nown: yes\n", "pay": "v: 1\n"}
    assert line.items(number) == {
        "api": ("Update", wanted["api"]),
        "cart": ("Delete", ""),
        "pay": ("Create", wanted["pay"]),
    }
    assert line.change_set(number)["Promotion"] == {
        "Space": "dev",
        "Release": 2,
        "ChangeSets": [{"Number": first, "Title": "Take payments"}],
        "People": ["admin", "editor"],
        "LeftOut": [],
        "Synced": [],
    }
    assert line.texts() == {"api": "v: 1\nown: yes\n", "cart": "v: 1\n"}
    line.merge(number)
    assert line.texts() == wanted
    pay = line.viewer.ok("GET", f"{PROD}/units/pay")
    assert (pay["Upstream"], pay["UpstreamRevisionNum"], pay["Target"]) == ("dev/pay", 1, "there")
    assert [line.stage()[key] for key in ("Step", "ChangeSet", "Incoming")] == ["Release", number, None]
    assert line.promote() is None

    # A rollback upstream takes the addition away and brings back what was removed, as does an earlier release.
    line.roll_back(1)
    line.merge(line.promote())
    assert line.texts() == {"api": "v: 1\nown: yes\n", "cart": "v: 1\n"}
    line.merge(line.promote(Release=2))
    assert line.texts() == wanted
    number = line.promote(Release=1)
    line.merge(number)
    assert line.texts() == {"api": "v: 1\nown: yes\n", "cart": "v: 1\n"}

    reverting = line.editor.ok("POST", f"change-sets/{number}/revert", {})["Number"]
    drain()
    line.merge(reverting)
    assert line.texts() == wanted
    assert line.viewer.ok("GET", f"{PROD}/units/api")["UpstreamRevisionNum"] == 2


def test_promoting_again_updates_the_one_open_set_and_keeps_what_reviewers_did(line):
    line.override("api", "v: mine\n")
    line.edit("api", "v: 2\n")
    line.add("pay")
    line.ship()
    for _ in range(2):
        line.admin.ok("POST", f"{PROD}/promote", {})
    number = line.promote()
    assert [each["Number"] for each in line.list("change-sets")] == [number]
    assert list(line.change_set(number)["Gates"]) == ["conflicts"]
    line.editor.ok("POST", f"change-sets/{number}/items/prod/api/settle", {"Choice": "Local"})
    line.editor.ok("PUT", f"change-sets/{number}/items/prod/pay", {"Data": "v: 1\nedited: yes\n"})
    line.approve(number)
    assert line.promote() == number
    assert (line.change_set(number)["ApprovedBy"], line.change_set(number)["Gates"]) == (["approver"], {})

    line.edit("api", "v: 2\nmore: 1\n")
    line.edit("pay", "v: 2\n")
    line.ship()
    assert line.promote() == number
    shown = line.change_set(number)
    assert (shown["Title"], shown["ApprovedBy"], shown["Gates"]) == ("Promote release 3 to prod", [], {})
    line.merge(number)
    assert line.texts() == {"api": "v: mine\nmore: 1\n", "cart": "v: 1\n", "pay": "v: 2\nedited: yes\n"}
    assert line.viewer.ok("GET", f"{PROD}/units/api")["Conflicts"] == []

    number = line.promote(Release=2)
    assert line.promote() is None
    assert line.change_set(number)["Status"] == "Closed"


def test_what_the_downstream_decided_stays_and_what_was_never_released_is_left_alone(line):

    line.run(f"{PROD}/units/cart/destroy", {"AllowDestructive": True})
    line.editor.ok("DELETE", f"{PROD}/units/cart")
    line.editor.ok("POST", f"{PROD}/units", {"Slug": "pay", "ToolchainType": "AppConfig/YAML", "Data": "own: 1\n"})
    line.edit("cart", "v: 2\n")
    line.edit("web", f"{MANIFEST}# has no target\n")
    line.add("pay")
    line.run("spaces/dev/units/api/destroy", {"AllowDestructive": True})
    line.ship()
    run = line.run(f"{PROD}/promote")
    assert (run["ChangeSet"], [each["Unit"] for each in run["Outcome"]["LeftOut"]]) == (None, ["pay"])

    line.editor.ok("DELETE", "spaces/dev/units/api")
    assert line.promote() is None
    line.ship()
    number = line.promote()
    assert line.items(number) == {"api": ("Delete", "")}
    assert "editor" in line.change_set(number)["Contributors"]

    line.add("api")  # another unit, under the old name
    line.ship()
    assert line.promote() is None
    assert line.viewer.slugs(f"{PROD}/namesakes") == ["api", "pay"]


def test_new_units_meet_the_clone_triggers_and_get_their_links(line, settings):
    settings.HEDGEROW_BATCH_BYTES = 1  # so that the merge writes them apart
    prod = Space.objects.get(slug="prod")
    make_trigger(line.admin.actor, prod, "scale", "set-replicas", 7, event="PostClone")
    for slug, text in (("app", MANIFEST), ("namespace", NAMESPACE)):
        unit = {"Slug": slug, "ToolchainType": "Kubernetes/YAML", "Data": text, "Target": "there"}
        line.editor.ok("POST", "spaces/dev/units", unit)
    line.editor.ok("POST", "spaces/dev/units/app/links", {"ToUnit": "namespace"})
    line.ship()
    line.merge(line.promote())
    assert "replicas: 7" in line.texts()["app"]
    assert [(each["ToSpace"], each["ToUnit"]) for each in line.list(f"{PROD}/units/app/links")] == [
        ("prod", "namespace")
    ]


def test_the_author_carries_on_through_the_stages_as_far_as_the_reader_may_see(line, client):
    line.add_stage("prod", "far")
    line.admin.ok("PATCH", "spaces/far", {"RequiredApprovals": 1})
    body = {"Title": "Secret plan", "Items": [{"Space": "dev", "Unit": "api", "Data": "v: 2\n"}]}
    first = line.approver.ok("POST", "change-sets", body)["Number"]
    line.merge(first)
    line.ship()
    second = line.promote()
    line.merge(second)
    line.release("prod")
    third = line.promote("far")
    assert [each["Number"] for each in line.change_set(third)["Promotion"]["ChangeSets"]] == [first, second]
    line.approve(third)
    assert "approver contributed" in line.change_set(third)["Gates"]["required-approvals"]

    line.admin.ok("PUT", "spaces/dev/roles/viewer", {"Role": "none"})
    assert [each["Number"] for each in line.change_set(third)["Promotion"]["ChangeSets"]] == [second]
    assert [line.change_set(second)["Promotion"][key] for key in ("Space", "Release", "ChangeSets")] == [None, None, []]
    assert line.stage(by=line.viewer)["Upstream"] is None
    for reader, sees in ((line.editor, True), (line.viewer, False)):
        client.force_login(reader.actor.user)
        page = client.get(f"/orgs/acme/change-sets/{second}").text
        assert ("The work of" in page, "Secret plan" in page, "release 2 of dev" in page) == (True, sees, sees)


def test_it_takes_a_release_that_has_been_live_in_an_upstream_that_the_actor_can_read(line):
    line.edit("api", "v: 2\n")
    planned = line.plan()
    assert "Planned" in line.editor.refused(409, "POST", f"{PROD}/promote", {"Release": planned})["detail"]
    line.editor.refused(400, "POST", f"{PROD}/promote", {"Release": 99})
    assert "no upstream" in line.editor.refused(409, "POST", "spaces/dev/promote", {})["detail"]
    line.apply(planned)

    run = line.editor.ok("POST", f"{PROD}/promote", {})
    line.admin.ok("PUT", "spaces/dev/roles/editor", {"Role": "none"})
    drain()
    assert (line.editor.ok("GET", f"runs/{run['ID']}")["Status"], line.list("change-sets")) == ("Failed", [])
    assert "no upstream" in line.editor.refused(409, "POST", f"{PROD}/promote", {})["detail"]
    assert line.stage()["Incoming"] is None
