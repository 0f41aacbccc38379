"""A merge writes exactly the texts that were approved, all or none."""

import pytest

from tests.factories import KUBERNETES, MANIFEST, drain, invocation
from units.changesets.jobs import merge
from units.changesets.queries.digests import digest_of
from units.changesets.services.checks import queue_due_checks
from units.changesets.services.drafts import Draft, prepare_items
from units.changesets.services.merges import merge_change_set
from units.changesets.services.sets import open_change_set
from units.common.errors import Conflict
from units.models import Actor, AuditEvent, Ground, Revision, Unit
from units.store.services.revisions import save_text

pytestmark = pytest.mark.postgres

U = "spaces/dev/units/web"
NEXT = MANIFEST.replace("1.4", "1.5")
DELETE = {"Space": "prod", "Unit": "web", "Action": "Delete"}


def trigger(acme, slug, *call):
    acme.admin.ok("POST", "spaces/dev/triggers", {"Slug": slug, "ToolchainType": KUBERNETES, **invocation(*call)})
    drain()


def test_updates_creates_and_deletes_are_merged_as_one_and_need_no_second_review(acme, propose):
    proposed = propose("dev/web", "dev/api", DELETE)
    Unit.objects.filter(space=acme.prod).update(is_live=True)
    assert "+" in proposed.item()["Diff"]
    assert acme.viewer.slugs("units") == ["web", "web"]
    refusal = acme.editor.refused(409, "POST", f"{proposed}/merge", proposed.seen())
    assert refusal["Gates"] == {
        "required-approvals": "dev has 0 of 1 required approvals.\nprod has 0 of 1 required approvals."
    }

    assert proposed.approve()["Gates"] == {}
    run = proposed.merge(by=acme.approver)

    assert (run["Changed"], run["ChangeSet"], proposed.get()["Status"]) == (3, 1, "Merged")
    for slug, number in [("web", 2), ("api", 1)]:
        head = acme.viewer.ok("GET", f"spaces/dev/units/{slug}/revisions/{number}")
        assert (head["Data"], head["Author"], head["ChangeSet"]) == (NEXT, "editor", 1)
        assert (head["ApprovedBy"], head["ApplyGates"], head["Description"]) == (["approver"], {}, "Ship it")
        assert proposed.item(f"dev/{slug}")["RevisionNum"] == number
    assert Unit.objects.get(space=acme.prod, deleted_at__isnull=False).is_live
    acme.editor.refused(409, "POST", f"{proposed}/merge", proposed.seen())
    acme.editor.refused(409, "PUT", f"{proposed}/items/dev/web", {"Data": MANIFEST})


RACES = {
    "an edit": lambda acme, proposed: proposed.put(MANIFEST.replace("1.4", "6.6")),
    "an edit that is approved": lambda acme, proposed: (proposed.put(NEXT + "# x\n"), proposed.approve()),
    "a save": lambda acme, _: save_text(actor=acme.admin.actor, unit=acme.unit, text=NEXT + "#\n", base_number=1),
    "a withdrawal": lambda acme, proposed: acme.approver.ok("DELETE", f"{proposed}/approvals"),
    "a lost role": lambda acme, _: acme.admin.ok("PUT", "spaces/dev/roles/approver", {"Role": "editor"}),
    "a label": lambda acme, _: acme.editor.ok("PATCH", U, {"Labels": {"a": "b"}}),
    "a close": lambda acme, proposed: acme.editor.ok("POST", f"{proposed}/close"),
    "a deletion": lambda acme, _: acme.editor.ok("DELETE", U),
    "a namesake": lambda acme, _: acme.editor.ok(
        "POST", "spaces/dev/units", {"Slug": "api", "ToolchainType": KUBERNETES, "Data": MANIFEST}
    ),
}


@pytest.mark.parametrize("race", RACES)
def test_what_happens_while_a_merge_is_queued_stops_all_of_it(acme, propose, race):
    proposed = propose("dev/web", "dev/api", "prod/web")
    proposed.approve()
    run = acme.editor.ok("POST", f"{proposed}/merge", proposed.seen())
    assert acme.editor.ok("POST", f"{proposed}/merge", proposed.seen())["ID"] == run["ID"]
    RACES[race](acme, proposed)
    drain()
    run = acme.editor.ok("GET", f"runs/{run['ID']}")
    assert (run["Status"], bool(run["Outcome"]["Reason"])) == ("Failed", True)
    assert not Revision.objects.exclude(change_set=None).exists()
    assert proposed.get()["Status"] != "Merged"


def test_a_failure_part_way_leaves_nothing(acme, propose, monkeypatch, settings):
    settings.HEDGEROW_BATCH_BYTES = 1
    proposed, write = propose("dev/api", "dev/web"), merge._write
    proposed.approve()

    def fail_on_web(run, change_set, piece, parts):
        if piece.pairs[0][1].slug == "web":
            raise Conflict("No.")
        return write(run, change_set, piece, parts)

    monkeypatch.setattr(merge, "_write", fail_on_web)
    assert proposed.run(f"{proposed}/merge", proposed.seen())["Status"] == "Failed"
    assert (Unit.objects.count(), proposed.get()["Status"]) == (2, "Open")
    monkeypatch.undo()
    proposed.merge()


def test_triggers_shape_and_gate_the_items(acme, propose):
    proposed = propose("dev/api", "dev/web")
    proposed.approve()
    trigger(acme, "complete", "no-placeholders")
    assert "pending" in proposed.get()["Gates"]["trigger/complete"]
    queue_due_checks()
    drain()
    assert proposed.gates == set()

    assert proposed.put(NEXT.replace("shop", "confighubplaceholder"))["Passed"] is False
    assert proposed.gates == {"trigger/complete", "required-approvals"}
    acme.editor.ok("DELETE", f"{proposed}/items/dev/web")
    proposed.approve()
    trigger(acme, "scale", "set-replicas", 7)
    queue_due_checks()
    drain()
    assert "replicas: 7" in proposed.item("dev/api")["Data"]
    assert (proposed.gates, proposed.get()["Contributors"]) == ({"required-approvals"}, ["admin", "editor"])
    proposed.approve()
    proposed.merge()
    head = acme.viewer.ok("GET", "spaces/dev/units/api/revisions/2")
    assert (head["Data"], head["ApplyGates"]) == (proposed.item("dev/api")["Data"], {})


@pytest.mark.parametrize("at_once", [20, 0])
def test_a_trigger_that_reads_approvals_follows_them(acme, propose, settings, at_once):
    settings.HEDGEROW_INTERACTIVE_UNITS = at_once
    trigger(acme, "two", "is-approved", 2)
    proposed = propose("dev/web")
    for approver, gates in [(acme.approver, {"trigger/two"}), (acme.second, set())]:
        proposed.approve(approver)
        if not at_once:
            drain()
        assert proposed.gates == gates
    proposed.merge()
    assert acme.viewer.ok("GET", U)["ApplyGates"] == {}


def test_a_policy_merges_without_becoming_a_contributor(acme):
    policy, writer = Actor(ground=Ground.POLICY), acme.editor.actor.user
    items = prepare_items([Draft(unit=acme.unit, text=NEXT, contributors=[writer.pk])])
    change_set = open_change_set(policy, acme.org, "Promote", items=items)
    with pytest.raises(Conflict, match="required-approvals"):
        merge_change_set(policy, change_set, digest_of(change_set, policy))
    acme.approver.ok("POST", "change-sets/1/approvals", {"Digest": digest_of(change_set, policy)})
    merge_change_set(policy, change_set, digest_of(change_set, policy))
    drain()
    head = Revision.objects.get(change_set=change_set)
    assert (head.author, head.contributions) == (writer, [writer.pk])
    assert AuditEvent.objects.get(action="revision.create").actor == policy


def test_a_redaction_reaches_items_and_closes_their_gate(acme, propose):
    proposed = propose({"Space": "dev", "Unit": "web", "Data": NEXT + "# hunter2-secret\n"})
    lines = len(proposed.item()["Data"].splitlines())
    acme.editor.ok("POST", f"{proposed}/comments", {"Comment": "Hm", "Space": "dev", "Unit": "web", "Line": lines})
    proposed.approve()
    acme.admin.ok("POST", "redactions?wait=0", {"Value": "hunter2-secret"})
    drain()
    assert proposed.gates == {"redacted", "required-approvals"}
    assert "hunter2" not in str([proposed.item(), acme.admin.ok("GET", f"{proposed}/comments")])


@pytest.mark.parametrize("at_once", [20, 0])
def test_a_revert_is_a_new_change_set_that_keeps_later_work(acme, propose, settings, at_once):
    settings.HEDGEROW_INTERACTIVE_UNITS = at_once
    proposed = propose("dev/web", "dev/api", DELETE)
    acme.editor.refused(409, "POST", f"{proposed}/revert")
    proposed.approve()
    proposed.merge()
    save_text(actor=acme.editor.actor, unit=acme.unit, text="# later\n" + NEXT, base_number=2)
    deleted = Unit.objects.get(space=acme.prod)

    revert = acme.editor.ok("POST", f"{proposed}/revert")
    assert (revert["Number"], revert["Reverts"], "working" in revert["Gates"]) == (2, 1, not at_once)
    drain()
    proposed.number = 2
    assert [each["Action"] for each in acme.viewer.ok("GET", f"{proposed}/items")["Results"]] == [
        "Delete",
        "Update",
        "Create",
    ]
    proposed.approve()
    proposed.merge()
    assert acme.viewer("GET", f"{U}/data").content.decode() == "# later\n" + MANIFEST
    assert acme.viewer.slugs("spaces/dev/units") == ["web"]
    assert acme.viewer.ok("GET", "spaces/prod/units/web")["ID"] == str(deleted.pk)
