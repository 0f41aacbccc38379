"""Every service against every role, and every query against what is hidden."""

import pytest

from tests.factories import MANIFEST, PASSWORD, drain, invocation, make_space, make_unit, new_unit
from units.access.queries import roles
from units.access.queries.organizations import get_member, get_organization, list_members
from units.access.services import members
from units.access.services.organizations import update_organization
from units.common.errors import Forbidden, NotFound
from units.events import queries
from units.models import AuditEvent, Role
from units.policy.services.approvals import approve, withdraw_approval
from units.runs.queries import runs
from units.runs.services.runs import cancel_run
from units.store.queries import revisions, spaces, units
from units.store.services.revisions import restore_revision, save_text
from units.store.services.spaces import create_space, delete_space, undelete_space, update_space
from units.store.services.units import create_unit, create_units, delete_unit, undelete_unit, update_unit

SCALE = invocation("set-replicas", 5)
READ = invocation("get-resources")


def deleted_unit(w):
    delete_unit(actor=w.admin, unit=w.unit)
    return w.unit


def deleted_space(w):
    delete_space(actor=w.admin, space=w.space)
    return w.space


def spare_member(w):
    return members.add_member(actor=w.admin, organization=w.org, username="spare", role="viewer", password=PASSWORD)


def second_revision(w):
    save_text(actor=w.editor, unit=w.unit, text=MANIFEST + "# more\n", base_number=1)
    return w.unit


def overridden_member(w):
    w.override(w.viewer, Role.EDITOR)
    return w.membership(w.viewer)


def authored_elsewhere(w):
    update_space(actor=w.admin, space=w.space, allow_self_approval=True)
    return w.unit.head


# The service, the least role for it, and its arguments.
WRITES = [
    (create_unit, Role.EDITOR, lambda w: {"space": w.space, "new": new_unit("new")}),
    (create_units, Role.EDITOR, lambda w: {"space": w.space, "new": [new_unit("new")]}),
    (update_unit, Role.EDITOR, lambda w: {"unit": w.unit, "labels": {"a": "b"}}),
    (delete_unit, Role.EDITOR, lambda w: {"unit": w.unit}),
    (undelete_unit, Role.EDITOR, lambda w: {"unit": deleted_unit(w)}),
    (save_text, Role.EDITOR, lambda w: {"unit": w.unit, "text": MANIFEST + "# more\n", "base_number": 1}),
    (restore_revision, Role.EDITOR, lambda w: {"unit": second_revision(w), "number": 1}),
    (cancel_run, Role.EDITOR, lambda w: {"run": w.start(SCALE, actor=w.admin)}),
    (approve, Role.APPROVER, lambda w: {"revision": authored_elsewhere(w)}),
    (create_space, Role.ADMIN, lambda w: {"organization": w.org, "slug": "new"}),
    (update_space, Role.ADMIN, lambda w: {"space": w.space, "required_approvals": 2}),
    (delete_space, Role.ADMIN, lambda w: {"space": w.space}),
    (undelete_space, Role.ADMIN, lambda w: {"space": deleted_space(w)}),
    (update_organization, Role.ADMIN, lambda w: {"organization": w.org, "display_name": "Acme"}),
    (members.add_member, Role.ADMIN, lambda w: {"organization": w.org, "username": "outsider", "role": "viewer"}),
    (members.change_role, Role.ADMIN, lambda w: {"membership": spare_member(w), "role": "editor"}),
    (members.remove_member, Role.ADMIN, lambda w: {"membership": spare_member(w)}),
    (members.set_space_role, Role.ADMIN, lambda w: {"space": w.space, "membership": spare_member(w), "role": "none"}),
    (members.clear_space_role, Role.ADMIN, lambda w: {"space": w.space, "membership": overridden_member(w)}),
]


@pytest.mark.parametrize(("service", "least", "prepare"), WRITES, ids=[write[0].__name__ for write in WRITES])
def test_a_write_needs_its_role_and_is_audited(world, service, least, prepare):
    arguments = prepare(world)
    events = AuditEvent.objects.count()
    with pytest.raises(NotFound):
        service(actor=world.outsider, **arguments)
    for role in Role.VIEWER.and_above():
        if not role.covers(least):
            with pytest.raises(Forbidden):
                service(actor=getattr(world, role), **arguments)
    assert AuditEvent.objects.count() == events

    service(actor=getattr(world, least), **arguments)
    assert AuditEvent.objects.count() == events + 1
    assert AuditEvent.objects.latest("id").user.username == least


def test_withdrawing_needs_an_approval_or_the_role_to_give_one(world):
    with pytest.raises(Forbidden):
        withdraw_approval(actor=world.editor, revision=world.unit.head)
    approve(actor=world.approver, revision=world.unit.head)
    world.override(world.approver, Role.VIEWER)
    withdraw_approval(actor=world.approver, revision=world.unit.head)
    assert world.unit.head.approved_by == []


@pytest.mark.parametrize(
    ("member", "override", "held"),
    [
        ("viewer", "approver", "approver"),
        ("approver", "viewer", "viewer"),
        ("editor", "none", "none"),
        ("admin", "none", "admin"),
    ],
)
def test_an_override_replaces_the_role_in_its_space_only(world, member, override, held):
    user, other = getattr(world, member), make_space(world.admin, world.org, "other")
    world.override(user, override)
    assert roles.role_in_space(actor=user, space=world.space) == held
    assert roles.role_in_space(actor=user, space=other) == member


def test_a_disabled_account_holds_no_role(world):
    world.override(world.editor, Role.ADMIN)
    world.editor.user.is_active = False
    world.editor.user.save()
    assert roles.role_in_space(actor=world.editor, space=world.space) == Role.NONE


def seen_by(world, actor, run):
    return {
        "spaces": spaces.list_spaces(actor=actor, organization=world.org).exists(),
        "units": units.list_units(actor=actor, organization=world.org).exists(),
        "revisions": revisions.list_revisions(actor=actor, unit=world.unit).exists(),
        "runs": runs.list_runs(actor=actor, organization=world.org).exists(),
        "results": runs.list_results(actor=actor, run=run).exists(),
        "events": queries.list_events(actor=actor, organization=world.org).exists(),
    }


def test_a_hidden_space_is_in_no_query(world):
    run = world.start(READ)
    drain()
    assert all(seen_by(world, world.viewer, run).values())
    world.override(world.viewer, Role.NONE)
    assert not any(seen_by(world, world.viewer, run).values())
    assert not any(seen_by(world, world.outsider, run).values())


def test_an_outsider_sees_neither_organization_nor_members(world):
    assert get_organization(actor=world.viewer, slug="acme").actor_role == "viewer"
    assert list_members(actor=world.viewer, organization=world.org).count() == 4
    assert not list_members(actor=world.outsider, organization=world.org)
    with pytest.raises(NotFound):
        get_organization(actor=world.outsider, slug="acme")


@pytest.mark.parametrize("key", ["nul\0", "\ud800", "", "9" * 40])
def test_a_key_that_nothing_could_have_is_not_found(world, key):
    scope = {"actor": world.admin, "organization": world.org}
    for get in (
        lambda: spaces.get_space(**scope, slug=key),
        lambda: get_member(**scope, username=key),
        lambda: runs.get_run(**scope, run_id=key),
        lambda: revisions.get_revision(actor=world.admin, unit=world.unit, number=10**40),
    ):
        with pytest.raises(NotFound):
            get()


def test_listing_units_takes_three_queries_and_loads_no_text(world, django_assert_num_queries):
    for n in range(5):
        approve(actor=world.approver, revision=make_unit(world.editor, world.space, f"u{n}").head)
    with django_assert_num_queries(3) as captured:
        listed = units.list_units(actor=world.viewer, organization=world.org)
        rows = [(unit.space.organization.slug, unit.head.author.username, unit.head.approved_by) for unit in listed]
    assert rows[0] == ("acme", "editor", ["approver"])
    assert '"text"' not in captured[0]["sql"]
