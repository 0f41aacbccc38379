"""Home's short cuts find the very units that the lists do."""

import pytest

from tests.factories import MANIFEST, drain, make_space, make_trigger, make_unit, make_user
from tests.policy.test_gates import ENOUGH, ONE_REPLICA
from units.common.counting import Tally, some_ids
from units.home.queries import UNIT_CONCERNS, summarize
from units.models import Actor, ApprovalRule, Comment, Revision, Role, Token, Unit, UpgradeConflict
from units.policy.queries import reviews
from units.policy.queries.gate_rules import CHANGES_REQUESTED, gate_closed, lacks_approval
from units.policy.queries.held_heads import ways_to_await_review, ways_to_be_gated
from units.policy.services.triggers import update_trigger
from units.search.queries.selection import Selection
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


@pytest.mark.parametrize("most", [1000, 0], ids=["few wait", "many wait"])
def test_reviews_are_counted_as_they_are_listed(world, monkeypatch, most):
    monkeypatch.setattr(reviews, "MOST_COUNTED", most)
    admin, organization = world.admin, world.space.organization
    other = make_user("other", organization, Role.EDITOR)
    strict = make_space(admin, organization, "strict", required_approvals=1)
    lenient = make_space(admin, organization, "lenient", required_approvals=1, allow_self_approval=True)
    make_unit(admin, strict, "own")
    make_unit(admin, lenient, "allowed")
    make_unit(other, strict, "theirs")
    make_unit(other, world.space, "unreviewed")
    save_text(actor=admin, unit=make_unit(other, strict, "joint"), text=ONE_REPLICA, base_number=None)
    listed = reviews.list_reviews(actor=admin, organization=organization).filter(review_state=reviews.ReviewState.YOURS)
    assert sorted(each.slug for each in listed) == ["allowed", "joint", "theirs"]
    assert reviews.count_reviews(actor=admin, organization=organization) == Tally(3)
    token = Token(user=admin.user, organization=organization, role=Role.APPROVER, space_ids=[str(strict.pk)])
    assert reviews.count_reviews(actor=Actor(admin.user, token), organization=organization) == Tally(2)
    assert reviews.count_reviews(actor=other, organization=organization) == Tally(0)


def test_rare_concerns_are_counted_as_their_lists_select(world):
    admin, organization = world.admin, world.space.organization
    viewer = make_user("onlooker", organization, Role.VIEWER)
    hidden = make_space(admin, organization, "hidden")
    hidden.role_overrides.create(membership=organization.memberships.get(user=viewer.user), role="none")
    secret = make_unit(admin, hidden, "base")
    cases = [(world.space, world.unit), (world.space, world.unit), (world.space, secret), (hidden, world.unit)]
    for number, (space, upstream) in enumerate(cases):
        unit = make_unit(admin, space, f"clone{number}")
        UpgradeConflict.objects.create(unit=unit, upstream_revision_number=1, change={})
        deleted_at = None if number else unit.created_at
        Unit.objects.filter(pk=unit.pk).update(drifted=True, upstream=upstream, deleted_at=deleted_at)
    summary, units = summarize(actor=viewer, organization=organization), Unit.objects.undeleted().open_to(viewer)
    for concern, count in {"drifted": 2, "upgrades": 1, "conflicts": 2}.items():
        assert (
            getattr(summary, concern).count == Selection(UNIT_CONCERNS[concern]).apply(units, viewer).count() == count
        )
