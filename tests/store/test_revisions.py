"""The write path, and approvals."""

import pytest

from functions.text.encoding import decode, encode
from tests.factories import MANIFEST, make_unit, make_user
from units.common.errors import Forbidden, Invalid, StaleHead
from units.models import AuditEvent, Revision, RevisionSource, Role, Unit
from units.policy.queries.reviews import list_reviews
from units.policy.services.approvals import approve, withdraw_approval
from units.store.services.revisions import Change, append_revisions, restore_revision, save_text
from units.store.services.spaces import update_space

pytestmark = pytest.mark.postgres

SCALED = MANIFEST.replace("replicas: 2", "replicas: 3")


def edit(world, author):
    text = f"{MANIFEST}# after {world.unit.head_number}\n"
    return save_text(actor=author, unit=world.unit, text=text, base_number=None).revision


def test_a_save_moves_the_head_and_records_its_mutations(world):
    saved = save_text(actor=world.approver, unit=world.unit, text=SCALED, base_number=1, description="Scale up")
    head = Unit.objects.get().head
    assert saved == (head, True)
    assert (head.number, head.text, head.author, head.description) == (2, SCALED, world.approver.user, "Scale up")
    assert list(head.mutations[0]["PathMutationMap"]) == ["spec.replicas"]


def test_unchanged_text_makes_no_revision(world):
    events = AuditEvent.objects.count()
    assert save_text(actor=world.editor, unit=world.unit, text=MANIFEST, base_number=1) == (world.unit.head, False)
    assert (Revision.objects.count(), AuditEvent.objects.count()) == (1, events)


def test_a_stale_base_is_refused_with_the_present_head(world):
    stale_copy = Unit.objects.get()
    theirs = edit(world, world.admin)
    with pytest.raises(StaleHead) as refusal:
        save_text(actor=world.editor, unit=stale_copy, text=SCALED, base_number=1)
    assert refusal.value.head == theirs
    assert save_text(actor=world.editor, unit=stale_copy, text=SCALED, base_number=None).revision.number == 3


def test_one_stale_base_stops_every_change_of_a_list(world):
    units = [make_unit(world.editor, world.space, "other"), world.unit]
    changes = [Change(unit=unit, base=unit.head, text=SCALED, encoding="utf-8", mutations=[]) for unit in units]
    edit(world, world.admin)
    with pytest.raises(StaleHead):
        append_revisions(actor=world.editor, changes=changes, source=RevisionSource.EDIT)
    assert SCALED not in Revision.objects.values_list("text", flat=True)


def test_text_that_does_not_parse_is_refused_with_its_place(world):
    with pytest.raises(Invalid) as refusal:
        save_text(
            actor=world.editor, unit=world.unit, text=MANIFEST.replace("  name: web", "\tname: web"), base_number=1
        )
    assert (refusal.value.field, refusal.value.line, refusal.value.column) == ("Data", 5, 1)
    assert Revision.objects.count() == 1


def test_restore_gives_back_the_very_bytes(world):
    original = ("\ufeff" + MANIFEST.replace("\n", "\r\n").rstrip()).encode("utf-16-le")
    text, encoding = decode(original)
    unit = make_unit(world.editor, world.space, "windows", text, encoding=encoding)
    save_text(actor=world.editor, unit=unit, text=SCALED, base_number=1, encoding="utf-8")
    restore_revision(actor=world.editor, unit=unit, number=1, base_number=2)
    head = Unit.objects.get(slug="windows").head
    assert (head.number, head.source, encode(head.text, head.encoding)) == (3, "Restore", original)


def test_restoring_an_unknown_revision_names_the_field(world):
    with pytest.raises(Invalid) as refusal:
        restore_revision(actor=world.editor, unit=world.unit, number=7)
    assert refusal.value.field == "RevisionNum"


def test_an_approval_stays_with_its_revision(world):
    first = world.unit.head
    second = edit(world, world.editor)
    approve(actor=world.approver, revision=first, comment="Fine")
    assert (first.approved_by, second.approved_by) == (["approver"], [])


def test_approving_and_withdrawing_twice_count_once(world):
    revision = world.unit.head
    assert approve(actor=world.approver, revision=revision) == approve(actor=world.approver, revision=revision)
    approve(actor=world.admin, revision=revision)
    for _ in range(2):
        withdraw_approval(actor=world.approver, revision=revision)
    assert revision.approved_by == ["admin"]
    assert AuditEvent.objects.filter(user=world.approver.user).count() == 2


def test_an_author_may_approve_only_where_the_space_allows_it(world):
    approve(actor=world.admin, revision=world.unit.head)
    revision = edit(world, world.approver)
    with pytest.raises(Forbidden, match="You wrote this revision"):
        approve(actor=world.approver, revision=revision)
    update_space(actor=world.admin, space=world.space, allow_self_approval=True)
    approve(actor=world.approver, revision=revision)
    assert revision.approved_by == ["approver"]


@pytest.mark.parametrize("required", [0, 1, 2])
def test_an_authors_approval_is_partial_until_their_work_is_fully_approved(world, required):
    update_space(actor=world.admin, space=world.space, required_approvals=required)
    own, on_top = edit(world, world.approver), edit(world, world.editor)
    approve(actor=world.approver, revision=on_top)
    for n in range(max(1, required)):
        assert on_top.fully_approved_by == []
        approve(actor=make_user(f"reviewer{n}", world.org, Role.APPROVER), revision=own)
    assert on_top.fully_approved_by == ["approver"]


def test_a_head_awaits_approval_until_it_has_enough(world):
    def waiting():
        return list(list_reviews(actor=world.viewer, organization=world.org))

    assert waiting() == []
    update_space(actor=world.admin, space=world.space, required_approvals=2)
    for approver in (world.approver, world.admin):
        assert waiting() == [world.unit]
        approve(actor=approver, revision=world.unit.head)
    assert waiting() == []
