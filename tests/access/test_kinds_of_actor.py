"""Every REST row of the table, sent by service accounts, scoped tokens and members of groups."""

import re

import pytest
from django.db import transaction

from tests.access.scenes import SCENES, common, scene_of
from tests.access.table import ANYONE, API, ORG, OWNER, TABLE, USER, WRITER, S
from tests.access.test_routes import ROLES, verdict, writes
from tests.factories import make_org, make_space, make_user
from tests.support.api import Api
from units.models import Membership

pytestmark = pytest.mark.postgres_slow

ALLOWED, FORBIDDEN, HIDDEN = {"allowed"}, {"forbidden"}, {"hidden"}
WHOLE_ACCOUNT = re.compile(f"POST {API}/(orgs|join|me/password)$|PATCH {API}/me$")
VERDICT = re.compile(r"(POST|DELETE) .*/(approvals|change-requests|approve)$")
NAMES = re.compile(rb'(?<!"Example":)"(dev|web)"')  # The catalog's examples name no record.
# These have a space in their address, and make another.
MAKES_A_SPACE = re.compile(f"POST {API}{re.escape(S)}/clone$")


def within(row, role):
    return ALLOWED if row.role != WRITER and ROLES.index(role) >= ROLES.index(row.role) else FORBIDDEN


def service_account(acme):
    return acme.admin.service_account(
        "robot", "admin"
    ), lambda row: FORBIDDEN if VERDICT.match(" ".join(row[:2])) else within(row, "admin")


def admin_by_group(acme):
    member = Api(make_user("grouped", acme.org, "viewer"))
    acme.admin.ok("POST", "groups", {"Slug": "chiefs", "Role": "admin"})
    acme.admin.ok("POST", "groups/chiefs/members", {"Username": "grouped"})
    return member, lambda row: within(row, "admin")


def ceiling_of_viewer(acme):
    return acme.admin.with_token(Role="viewer"), lambda row: within(row, "viewer")


def ceiling_of_editor(acme):
    return acme.admin.with_token(Role="editor"), lambda row: within(row, "editor")


def for_these_spaces(acme):
    def expected(row):
        if row.route.startswith(API + S):
            return FORBIDDEN if MAKES_A_SPACE.match(" ".join(row[:2])) else within(row, "admin")
        if row.method != "GET" and re.search("/(filters|invocation-lists)", row.route):
            return FORBIDDEN
        return FORBIDDEN if row.role in ("admin", WRITER) else ALLOWED

    return acme.admin.with_token(Spaces=[space.slug for space in acme.org.spaces.undeleted()]), expected


def for_another_space(acme):
    def expected(row):
        if re.search(r"\{(space|run|preview|queued|\w*_set|event)\}", row.route):
            return HIDDEN
        return FORBIDDEN | HIDDEN if row.role == "admin" else ALLOWED | FORBIDDEN | HIDDEN

    make_space(acme.admin.actor, acme.org, "aside")
    return acme.admin.with_token(Spaces=["aside"]), expected


def for_another_organization(acme):
    Membership.objects.create(organization=make_org("second"), user=acme.admin.actor.user, role="admin")
    return acme.admin.with_token(Org="second"), lambda row: HIDDEN


def shut_out(acme):
    caller = acme.admin.with_token()
    acme.admin.ok("DELETE", f"tokens/{caller.token['ID']}")
    return caller, lambda row: HIDDEN


UNSCOPED = [admin_by_group, shut_out]
KINDS = [
    *UNSCOPED,
    *(service_account, ceiling_of_viewer, ceiling_of_editor),
    *(for_these_spaces, for_another_space, for_another_organization),
]
QUICK_KINDS = [service_account, ceiling_of_viewer, for_another_space]


def outside_organizations(row, kind):
    if row.role == OWNER:
        return HIDDEN
    if kind is shut_out and row[:2] == ("PATCH", f"{API}/me"):
        return FORBIDDEN
    return FORBIDDEN if kind not in UNSCOPED and WHOLE_ACCOUNT.match(" ".join(row[:2])) else ALLOWED


def check(acme, scene, kinds, *, refusals_only):
    keys, faults = common(acme) | scene(acme), []
    rows = [row for row in TABLE if scene_of(row.route) is scene and row.route.startswith(API)]
    for kind in kinds:
        caller, expected_inside = kind(acme)
        before = writes()
        for row in rows:
            inside = row.route.startswith(API + ORG) and row.role not in (ANYONE, USER, OWNER)
            expected = expected_inside(row) if inside else outside_organizations(row, kind)
            if refusals_only and "allowed" in expected:
                continue
            path, body = row.route.format(**keys), row.body(keys) if callable(row.body) else row.body
            with transaction.atomic():
                reply = caller(row.method, path.removeprefix(API), body, if_match="*")
                found = verdict(row, reply)
                if found != "allowed" and row.method != "GET" and writes() != before:
                    found += ", but wrote"
                if inside and row.method == "GET" and kind is for_another_space and NAMES.search(reply.getvalue()):
                    found += ", but named what it cannot see"
                transaction.set_rollback(True)
            if found not in expected:
                faults.append(f"{row.method} {row.route} by {kind.__name__}: {found}, not {sorted(expected)}")
    assert not faults, "\n".join(faults)


def test_who_may_not(acme):
    check(acme, scene_of(""), QUICK_KINDS, refusals_only=True)


@pytest.mark.slow
@pytest.mark.parametrize("scene", SCENES, ids=lambda scene: scene.__name__)
def test_who_may(acme, scene):
    # No token can be made for a space that is deleted.
    kinds = [kind for kind in KINDS if (scene.__name__, kind) != ("deleted_space", for_these_spaces)]
    check(acme, scene, kinds, refusals_only=False)
