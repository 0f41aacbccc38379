"""Service accounts: their names, their tokens, and what they never do."""

import pytest

from tests.factories import MANIFEST, PASSWORD, make_user
from tests.support.api import Api
from tests.support.consoles import signed_in

pytestmark = pytest.mark.postgres

U = "spaces/dev/units/web"


def test_it_takes_space_roles_and_groups_as_a_member_does(acme):
    ci = acme.admin.service_account(role="viewer")
    acme.admin.ok("PUT", "spaces/dev/roles/ci", {"Role": "editor"})
    assert ci.ok("GET", "spaces/dev")["Role"] == "editor"
    acme.admin.ok("PUT", "spaces/dev/roles/acme:ci", {"Role": "none"})
    ci.refused(404, "GET", "spaces/dev")
    acme.admin.ok("POST", "groups", {"Slug": "robots", "Role": "editor"})
    acme.admin.ok("POST", "groups/robots/members", {"Username": "ci"})
    assert ci.ok("GET", "/orgs/acme")["Role"] == "editor"
    acme.admin.ok("DELETE", "groups/robots/members/ci")
    ci.refused(403, "DELETE", "members/ci")


def test_its_name_is_its_organizations_alone(acme):
    acme.admin.service_account()
    acme.admin.refused(409, "POST", "service-accounts", {"Name": "CI", "Role": "viewer"})
    for name in ("", "a:b", "..", "x" * 146):
        assert "Name" in acme.admin.refused(400, "POST", "service-accounts", {"Name": name, "Role": "viewer"})["detail"]
    other = "/orgs/other"
    assert acme.outsider.ok("POST", f"{other}/service-accounts", {"Name": "ci", "Role": "viewer"})["Name"] == "ci"
    acme.outsider.ok("POST", f"{other}/members", {"Username": "ci", "Role": "viewer", "Password": PASSWORD})
    taken, free = (
        acme.outsider.refused(400, "POST", f"{other}/members", {"Username": name, "Role": "viewer"})
        for name in ("acme:ci", "acme:unused")
    )
    assert taken == free
    acme.outsider.refused(404, "POST", f"{other}/service-accounts/acme:ci/tokens", {"Name": "mine"})


def test_its_name_follows_the_organizations(acme):
    ci = acme.admin.service_account()
    acme.admin.ok("PATCH", "/orgs/acme", {"Slug": "renamed"})
    assert ci.ok("GET", "/me")["Username"] == "renamed:ci"
    acme.outsider.ok("POST", "/orgs", {"Slug": "acme"})
    acme.outsider.service_account()


def test_its_work_is_reviewed_by_people_who_see_who_made_its_token(acme):
    acme.admin.ok("PATCH", "spaces/dev", {"RequiredApprovals": 1})
    ci, second = acme.admin.service_account(role="approver"), acme.admin.service_account("second", "admin")
    rotated = ci.with_token()
    rotated.ok("PUT", f"{U}/data", (MANIFEST + "# more\n").encode(), content_type="text/plain", if_match="*")
    assert "never approves" in second.refused(403, "POST", f"{U}/revisions/2/approvals", {})["detail"]
    assert {each["Standing"] for each in second.ok("GET", "reviews")["Results"]} == {"WaitingForOthers"}
    standing = acme.viewer.ok("GET", f"{U}/revisions/2/standing")
    assert (standing["Contributors"], standing["Candidates"]) == (["acme:ci", "editor"], ["admin", "approver"])
    assert "were made by admin" in signed_in(acme.approver).get(f"/orgs/acme/{U}/revisions/2").text
    [event] = acme.admin.ok("GET", "audit?actor=ci&action=revision")["Results"]
    assert (event["Actor"], event["Token"]["MadeBy"]) == ("acme:ci", "admin")


def test_its_plain_token_can_be_rotated(acme):
    old = acme.admin.service_account()
    new = old.with_token()
    new.ok("DELETE", f"/tokens/{old.token['ID']}")
    old.refused(401, "GET", "/me")
    new.ok("GET", "spaces/dev")


def test_a_token_made_for_it_with_a_limited_one_ends_with_that(acme):
    maker = acme.admin.with_token(Org="acme", ExpiresAt="2999-01-01T00:00:00Z")
    ci = maker.service_account()
    assert ci.token["ExpiresAt"] == maker.token["ExpiresAt"]
    child = ci.with_token()
    acme.admin.ok("DELETE", f"/tokens/{maker.token['ID']}")
    for caller in (ci, child):
        caller.refused(401, "GET", "/me")


def test_deleting_it_ends_its_tokens_even_if_it_is_made_again(acme):
    old = acme.admin.service_account()
    acme.admin.ok("DELETE", "service-accounts/ci")
    acme.admin.service_account().ok("GET", "spaces/dev")
    old.refused(401, "GET", "/me")


def test_the_last_admin_is_a_person_who_may_be_one_through_a_group(acme):
    acme.admin.service_account(role="admin")
    acme.admin.refused(409, "DELETE", "members/admin")
    acme.admin.ok("POST", "groups", {"Slug": "chiefs", "Role": "admin"})
    chief = Api(make_user("chief", acme.org, "viewer"))
    acme.admin.ok("POST", "groups/chiefs/members", {"Username": "chief"})
    acme.admin.ok("PATCH", "members/admin", {"Role": "viewer"})
    chief.refused(409, "DELETE", "members/chief")


def test_an_admin_makes_one_and_its_token_in_the_browser(acme):
    client = signed_in(acme.admin)
    address = client.post("/orgs/acme/service-accounts", {"name": "ci", "role": "approver"})["Location"]
    page = client.post(address, {"name": "deploy", "days": 30, "role": "editor", "spaces": ["dev"]})
    ci = Api()
    ci.secret = page.context["secret"]
    [token] = ci.ok("GET", "/tokens")["Results"]
    assert (token["Role"], token["Spaces"]) == ("editor", ["dev"])
    assert ci.secret not in client.get(address).text
    client.post(f"/orgs/acme/tokens/{token['ID']}/shut-out")
    ci.refused(401, "GET", "/me")
