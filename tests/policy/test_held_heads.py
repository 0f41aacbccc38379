"""Home's short cuts find the very units that the lists do."""

import pytest

from tests.factories import MANIFEST, drain, make_space, make_trigger, make_unit
from tests.policy.test_gates import ENOUGH, ONE_REPLICA
from units.common.counting import some_ids
from units.models import ApprovalRule, Comment, Revision, Unit, UpgradeConflict
from units.policy.queries.gate_rules import CHANGES_REQUESTED, gate_closed, lacks_approval
from units.policy.queries.held_heads import ways_to_await_review, ways_to_be_gated
from units.policy.services.triggers import update_trigger
from units.store.services.revisions import save_text

pytestmark = pytest.mark.postgres


def test_each_gate_is_found_alone(world):
    admin, organization = world.admin, world.space.organization

    def held():
        units, waiting = Unit.objects.all(), lacks_approval() | gate_closed(CHANGES_REQUESTED)
        gated = units.filter(gate_closed())
        assert some_ids(units, ways_to_be_gated(organization, admin)) == {each.pk for each in gated}
        assert some_ids(units, ways_to_await_review(organization)) == {each.pk for each in units.filter(waiting)}
        return sorted(each.slug for each in gated)

    def alone(slug, text=MANIFEST, **policy):
        return make_unit(admin, make_space(admin, organization, slug, **policy), slug, text)

    alone("unapproved", required_approvals=1)
    Revision.objects.filter(unit=alone("redacted")).update(redacted=True)
    Comment.objects.create(revision=alone("objected").head, user=admin.user, text="No", requests_changes=True)
    UpgradeConflict.objects.create(unit=alone("conflict", gate_conflicts=True), upstream_revision_number=1, change={})
    UpgradeConflict.objects.create(unit=alone("warned"), upstream_revision_number=1, change={})
    ApprovalRule.objects.create(space=alone("ruled").space, slug="rule")
    small = alone("small", ONE_REPLICA)
    trigger = make_trigger(admin, small.space, "enough", "cel-validate", ENOUGH, space=None)
    assert len(held()) == Unit.objects.count()
    drain()
    others = ["conflict", "objected", "redacted", "ruled", "unapproved"]
    assert held() == sorted([*others, "small"])
    save_text(actor=admin, unit=world.unit, text=f"{MANIFEST}# pending\n", base_number=None)
    assert held() == sorted([*others, "small", world.unit.slug])
    update_trigger(actor=admin, trigger=trigger, warn=True)
    assert held() == others
