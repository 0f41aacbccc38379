"""The lean look-ups of single records give what the lists give, to every kind of actor, in few queries."""

import random
from uuid import uuid4

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from console.api.store import revisions as revision_shapes
from console.api.store import spaces as space_shapes
from console.api.store import units as unit_shapes
from console.common.scope import Scope
from tests.factories import invocation, make_org, make_space, make_unit, make_user
from tests.support.api import Api
from units.access.queries.organizations import get_organization, list_organizations
from units.access.queries.roles import role_in_organization, role_in_space
from units.common.errors import NotFound
from units.models import (
    Actor,
    Approval,
    Group,
    GroupMember,
    GroupSpaceRole,
    Membership,
    Role,
    Space,
    SpaceRole,
    Token,
    TokenUse,
    Unit,
    UpgradeConflict,
    User,
)
from units.models.prepared import prepared
from units.store.queries.revisions import get_revision, list_revisions
from units.store.queries.spaces import list_spaces
from units.store.queries.units import get_unit, list_units


def or_none(look_up):
    try:
        return look_up()
    except NotFound:
        return None


def address(actor, unit):
    scope = Scope()
    scope.actor = actor
    scope.kwargs = {"org": unit.space.organization.slug, "space": unit.space.slug, "unit": unit.slug, "number": 1}
    return scope


def chain_of_clones(world):
    """Three spaces in a pipeline. The middle unit has a conflict, and two approvals of which one counts."""
    units = [world.unit]
    for slug in ("test", "prod"):
        space = make_space(world.admin, world.org, slug)
        Space.objects.filter(pk=space.pk).update(upstream=units[-1].space, required_approvals=2)
        units.append(make_unit(world.admin, space))
        Unit.objects.filter(pk=units[-1].pk).update(upstream=units[-2])
    UpgradeConflict.objects.create(
        unit=units[1], upstream_revision_number=1, change={"Reason": "Both", "Resource": {}, "Path": "a"}
    )
    for giver in (world.approver, world.viewer):
        Approval.stored.create(revision=units[1].head, user=giver.user)
    return units


def every_kind_of_actor(world, spaces, chance):
    def token(user, **scope):
        return Actor(user, Token.objects.create(user=user, digest=uuid4().hex, **scope))

    yield from (Actor(), world.outsider, world.admin)
    for number, role in enumerate(["viewer", "editor", "approver"]):
        user = make_user(f"member-{number}", world.org, role).user
        member = Membership.objects.get(user=user)
        group = Group.objects.create(organization=world.org, slug=f"g{number}", role=chance.choice(Role.values[:-1]))
        GroupMember.objects.create(group=group, membership=member)
        GroupSpaceRole.objects.create(group=group, space=chance.choice(spaces), role=chance.choice(Role.values))
        SpaceRole.objects.create(space=spaces[number], membership=member, role="none")
        yield Actor(user)
        some = [str(space.pk) for space in chance.sample(spaces, 2)]
        yield token(user, organization=world.org, space_ids=some, role=chance.choice(["", "viewer", "editor"]))
    admin = world.admin.user
    yield token(admin)
    yield token(admin, role="viewer")
    yield token(admin, revoked_at=timezone.now())
    yield token(admin, organization=make_org("elsewhere"))
    shut_out = token(admin)
    TokenUse.objects.create(token=shut_out.token, organization=world.org, shut_out_at=timezone.now())
    yield shut_out
    User.objects.filter(pk=world.editor.user_id).update(is_active=False)
    yield world.editor


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (1, 2, 3))])
def test_look_ups_agree_with_the_lists(world, seed):
    units, outcomes = chain_of_clones(world), set()
    for actor in every_kind_of_actor(world, [unit.space for unit in units], random.Random(seed)):
        listed = list_organizations(actor=actor).filter(pk=world.org.pk).first() if actor.user else None
        found = or_none(lambda actor=actor: get_organization(actor=actor, slug=world.org.slug))
        role = listed.actor_role if listed else "none"
        assert (
            (found.actor_role if found else "none") == role == role_in_organization(actor=actor, organization=world.org)
        )
        spaces = list_spaces(actor=actor, organization=world.org).in_bulk()
        rows = list_units(actor=actor, organization=world.org).in_bulk()
        for unit in units:
            scope, space, row = address(actor, unit), spaces.get(unit.space_id), rows.get(unit.pk)
            assert role_in_space(actor=actor, space=unit.space) == (space.actor_role if space else "none")
            ways = [
                lambda scope=scope: scope.unit,
                lambda scope=scope: scope.revision,
                lambda actor=actor, unit=unit: get_unit(actor=actor, space=unit.space, slug=unit.slug),
                lambda actor=actor, unit=unit: get_revision(actor=actor, unit=unit, number=1),
            ]
            assert {or_none(way) is None for way in ways} == {row is None}
            outcomes.add(row and (bool(row.upstream_id), bool(row.visible_upstream)))
            if row:
                assert space_shapes.Space(scope.space).data == space_shapes.Space(space).data
                assert unit_shapes.Unit(scope.unit).data == unit_shapes.Unit(row).data
                revision = list_revisions(actor=actor, unit=row).get()
                assert revision_shapes.Revision(scope.revision).data == revision_shapes.Revision(revision).data
    assert outcomes == {None, (False, False), (True, False), (True, True)}


def test_what_is_deleted_is_not_found_and_names_no_upstream(world):
    dev, test, prod = chain_of_clones(world)
    Space.objects.filter(pk=dev.space_id).update(deleted_at=timezone.now())
    Unit.objects.filter(pk=test.pk).update(deleted_at=timezone.now())
    assert or_none(lambda: address(world.admin, dev).space) is None
    assert or_none(lambda: get_unit(actor=world.admin, space=dev.space, slug=dev.slug)) is None
    assert or_none(lambda: address(world.admin, test).unit) is None
    assert (address(world.admin, test).space.visible_upstream, address(world.admin, test).space.unit_count) == (None, 0)
    assert address(world.admin, prod).unit.visible_upstream is None


@pytest.mark.parametrize("number", [2, -1, 2**31, 10**30])
def test_a_revision_that_no_row_could_have_is_not_found(world, number):
    assert or_none(lambda: get_revision(actor=world.viewer, unit=world.unit, number=number)) is None


@pytest.mark.parametrize("path", ["", "/data", "/revisions/1/data"])
def test_a_read_asks_for_each_role_once_and_never_keeps_it(world, path):
    viewer, path = Api(world.viewer), f"spaces/{world.space.slug}/units/{world.unit.slug}{path}"
    assert viewer("GET", path).status_code == 200
    with CaptureQueriesContext(connection) as queries:
        viewer("GET", path)
    assert len(queries) <= 5
    assert sum(query["sql"].count("units_membership") for query in queries) == 2  # the organization's, and the space's
    world.override(world.viewer, Role.NONE)
    assert viewer("GET", path).status_code == 404


def test_a_prepared_query_is_built_once_for_each_shape(world):
    built = []

    @prepared
    def slugs(ids, slug, *, deleted):
        built.append(deleted)
        return Unit.objects.among(ids).filter(slug=slug, deleted_at__isnull=not deleted).values_list("slug", "labels")

    other = make_unit(world.editor, world.space, "other")
    assert slugs([world.unit.pk], world.unit.slug, deleted=False) == [(world.unit.slug, {})]
    assert slugs({world.unit.pk, other.pk}, "other", deleted=False) == [("other", {})]
    assert slugs([], "other", deleted=False) == slugs([other.pk], "other", deleted=True) == []
    assert built == [False, True]


@pytest.mark.parametrize(
    ("build", "argument"),
    [
        (lambda ids: Unit.objects.filter(pk__in=ids), [uuid4()]),
        (lambda slug: Unit.objects.filter(slug__startswith=slug), "web"),
        (lambda slug: Unit.objects.filter(slug=slug).prefetch_related("conflicts"), "web"),
        (lambda slug: Unit.objects.filter(slug=slug).values("pk"), "web"),
    ],
)
def test_a_query_that_would_give_other_rows_cannot_be_prepared(db, build, argument):
    with pytest.raises(TypeError, match="prepared query"):
        prepared(build)(argument)


def test_a_page_of_a_space_gives_each_unit_its_own_details(world):
    dev, test, prod = chain_of_clones(world)
    for slug, upstream in [("plain", None), ("from-prod", prod)]:
        Unit.objects.filter(pk=make_unit(world.admin, test.space, slug).pk).update(upstream=upstream)
    world.override(world.viewer, Role.NONE, dev.space)
    viewer = Api(world.viewer)
    page = viewer.ok("GET", "spaces/test/units")["Results"]
    assert page == [each for each in viewer.ok("GET", "units")["Results"] if each["Space"] == "test"]
    assert [(each["Upstream"], len(each["Conflicts"]), each["ApprovedBy"]) for each in page] == [
        (prod.full_name, 0, []),
        (None, 0, []),
        (None, 1, ["approver"]),
    ]


@pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite's module keeps its statements by itself")
@pytest.mark.postgres
def test_postgresql_keeps_the_plans_of_small_queries_only(world):
    @prepared
    def marked(ids):
        return Unit.objects.among(ids).exclude(slug="100%s 'kept'").values_list("created_at", flat=True)

    def uses():
        with connection.cursor() as cursor:
            cursor.execute("SELECT generic_plans FROM pg_prepared_statements WHERE statement LIKE '%kept%'")
            return cursor.fetchall()

    for ids in ([world.unit.pk], [world.unit.pk, uuid4()], [world.unit.pk, *(uuid4() for _ in range(100))]):
        assert marked(ids) == [world.unit.created_at]
    assert uses() == [(2,)]


@pytest.mark.postgres
def test_a_page_of_history_gives_each_revision_its_own_findings(world):
    admin, unit = Api(world.admin), f"spaces/{world.space.slug}/units/{world.unit.slug}"
    for slug, rule in [("always", "true"), ("small", "r.spec.replicas < 5")]:
        check = {"FunctionName": "cel-validate", "Arguments": [{"Value": rule}]}
        trigger = {"Slug": slug, "Event": "Mutation", "ToolchainType": world.unit.toolchain, **check}
        admin.ok("POST", f"spaces/{world.space.slug}/triggers", trigger)
    for replicas in (7, 3):
        admin.carry_out("runs", {"FunctionInvocations": [invocation("set-replicas", replicas)]})
    admin.carry_out("runs", {"FunctionInvocations": [invocation("cel-validate", "true")]})
    Api(world.approver).ok("POST", f"{unit}/revisions/3/approvals", {})
    page = admin.ok("GET", f"{unit}/revisions")["Results"]
    listed = list_revisions(actor=world.admin, unit=world.unit)
    assert page == revision_shapes.RevisionSummary(listed, many=True).data
    assert [[found["Passed"] for found in each["ValidationResults"]] for each in page[:2]] == [
        [True] * 3,
        [True, False],
    ]
    assert page[0]["ApprovedBy"] == ["approver"]
