"""Invitations by link, from their making to each way that they end."""

from datetime import timedelta

import pytest
from django.utils import timezone

from tests.factories import PASSWORD, make_user
from units.models import AuditEvent, Invitation, User

NEWCOMER = {"Username": "newcomer", "Password": PASSWORD}


@pytest.fixture
def invitation(acme):
    return acme.admin.ok("POST", "invitations", {"Role": "approver", "Note": "On call"})


def status(acme, invitation):
    return acme.admin.ok("GET", f"invitations/{invitation['ID']}")["Status"]


def test_a_link_is_shown_once_stored_hashed_and_used_once(acme, invitation):
    address, _, secret = invitation["Link"].partition("#")
    assert address == "http://testserver/join"

    joined = acme.outsider.ok("POST", "/join", {"Link": invitation["Link"]})
    assert (joined["Organization"], acme.outsider.ok("GET", "/orgs/acme")["Role"]) == ("acme", "approver")
    assert "already been used" in acme.nobody.refused(409, "POST", "/join", {"Link": secret, **NEWCOMER})["detail"]
    assert not User.objects.filter(username="newcomer").exists()

    [listed] = acme.admin.ok("GET", "invitations")["Results"]
    assert (listed["Status"], listed["AcceptedBy"]) == ("Accepted", "outsider")
    assert secret not in str([listed, *Invitation.objects.values(), *AuditEvent.objects.values()])
    acme.admin.refused(409, "DELETE", f"invitations/{invitation['ID']}")


def test_a_refused_attempt_leaves_the_link_open(acme, invitation):
    link = {"Link": invitation["Link"]}
    acme.nobody.refused(401, "POST", "/join", link)
    acme.viewer.refused(409, "POST", "/join", link)
    acme.nobody.refused(400, "POST", "/join", {"Link": invitation["Link"][:-1], **NEWCOMER})
    for account in [{"Username": "newcomer"}, NEWCOMER | {"Password": "password"}, NEWCOMER | {"Username": "outsider"}]:
        acme.nobody.refused(400, "POST", "/join", link | account)
    assert acme.viewer.ok("GET", "/orgs/acme")["Role"] == "viewer"
    assert acme.nobody.ok("POST", "/join", link | NEWCOMER)["Role"] == "approver"
    assert User.objects.get(username="newcomer").check_password(PASSWORD)


@pytest.mark.parametrize("ending", ["revoke", "expire", "demote", "remove", "disable"])
def test_an_ended_link_lets_nobody_in(acme, ending):
    acme.admin.ok("PATCH", "members/editor", {"Role": "admin"})
    made = acme.editor.ok("POST", "invitations", {"Role": "admin"})
    assert status(acme, made) == "Open"
    if ending == "revoke":
        acme.admin.ok("DELETE", f"invitations/{made['ID']}")
    elif ending == "expire":
        Invitation.objects.update(expires_at=timezone.now())
    elif ending == "demote":
        for role in ("editor", "admin"):
            acme.admin.ok("PATCH", "members/editor", {"Role": role})
    elif ending == "remove":
        acme.admin.ok("DELETE", "members/editor")
    else:
        User.objects.filter(username="editor").update(is_active=False)
    assert status(acme, made) == {"revoke": "Revoked", "expire": "Expired"}.get(ending, "Void")
    acme.outsider.refused(409, "POST", "/join", {"Link": made["Link"]})
    acme.outsider.refused(404, "GET", "/orgs/acme")


@pytest.mark.parametrize("days", [-1, 31])
def test_a_link_lives_at_most_thirty_days(acme, days):
    expiry = (timezone.now() + timedelta(days=days)).isoformat()
    assert (
        "30 days" in acme.admin.refused(400, "POST", "invitations", {"Role": "viewer", "ExpiresAt": expiry})["detail"]
    )


def test_the_list_makes_a_fixed_number_of_queries(acme, invitation, django_assert_max_num_queries):
    for number in range(8):
        Invitation.objects.create(
            organization=acme.org,
            maker=make_user(f"maker{number}", acme.org, "admin").user,
            role="viewer",
            digest=str(number),
            expires_at=timezone.now(),
        )
    with django_assert_max_num_queries(5):
        assert len(acme.admin.ok("GET", "invitations")["Results"]) == 9
