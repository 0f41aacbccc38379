"""The sample fleet."""

from tests.factories import PASSWORD, make_user
from units.demo import ADMIN, APPROVER, load_demo
from units.models import Actor, Organization, Revision, User
from units.policy.queries.reviews import list_reviews
from units.policy.services.approvals import approve
from units.store.queries.units import list_units


def test_the_demo_loads_once_with_a_revision_for_the_second_account_to_approve(db):
    passwords = load_demo()
    assert [User.objects.get(username=name).check_password(word) for name, word in passwords.items()] == [True, True]
    revisions = Revision.objects.count()
    assert load_demo() == {}
    assert Revision.objects.count() == revisions

    approver = Actor(User.objects.get(username=APPROVER))
    waiting = list_reviews(actor=approver, organization=Organization.objects.get())
    (unit,) = waiting
    assert (unit.space.slug, unit.slug, unit.head_number) == ("prod", "storefront", 4)
    approve(actor=approver, revision=unit.head)
    assert not waiting.all()


def test_the_demo_never_takes_over_an_account(db):
    make_user(ADMIN)
    assert load_demo() == {}
    assert User.objects.get().check_password(PASSWORD)


def test_prod_is_a_linked_clone_of_dev_with_one_upgrade_waiting(db):
    load_demo()
    units = list_units(actor=Actor(User.objects.get(username=ADMIN)), organization=Organization.objects.get())
    assert [unit.full_name for unit in units if unit.upgrade_available] == ["prod/orders"]
    assert not [unit for unit in units if unit.space.slug != "dev" and "shop-dev" in unit.head.text]
    assert not [unit for unit in units if unit.conflicts.all()]
