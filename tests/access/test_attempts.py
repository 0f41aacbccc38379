"""Guesses at passwords, tokens and invitation links are throttled, without shutting out those who know them."""

from datetime import timedelta

import pytest
from django.db.models import F
from django.test import Client
from django.utils import timezone

from tests.factories import PASSWORD, make_user
from units.access.services.attempts import count_sign_in
from units.common.errors import TooManyAttempts
from units.models import Attempt, Token

pytestmark = pytest.mark.postgres


@pytest.fixture(autouse=True)
def two_attempts(settings):
    settings.HEDGEROW_FAILED_ATTEMPTS = 2


def at(number):
    return Client(REMOTE_ADDR=f"192.0.2.{number}")


def sign_in(client, password="wrong", username="viewer"):
    return client.post("/sign-in", {"username": username, "password": password}).status_code


@pytest.mark.parametrize("username", ["viewer", "unknown"])
def test_one_address_gets_few_guesses_and_cannot_lock_the_account(acme, username):
    assert [sign_in(at(1), username=username) for _ in range(12)] == [200] * 2 + [429] * 10
    assert sign_in(at(2), PASSWORD) == 302


def test_the_right_password_waits_too_and_only_until_the_attempts_expire(acme):
    sign_in(at(1))
    sign_in(at(1), username="ｖiewer")  # another spelling of the same account
    reply = at(1).post("/sign-in", {"username": "viewer", "password": PASSWORD})
    assert (reply.status_code, "Too many failed attempts" in reply.text) == (429, True)
    assert 0 < int(reply["Retry-After"]) <= 300
    Attempt.objects.update(expires_at=F("expires_at") - timedelta(seconds=300))
    assert [sign_in(at(1), PASSWORD) for _ in range(3)] == [302] * 3
    assert not Attempt.objects.exists()


def test_many_addresses_lock_out_only_browsers_that_are_new_to_the_account(acme):
    own, colleagues = at(100), at(101)
    assert (sign_in(own, PASSWORD), sign_in(colleagues, PASSWORD, "editor")) == (302, 302)
    own.post("/sign-out")
    assert [sign_in(at(number)) for number in range(9)] == [200] * 8 + [429]
    assert sign_in(colleagues, PASSWORD) == 429
    assert sign_in(own, PASSWORD) == 302
    assert [sign_in(own) for _ in range(3)] == [200, 200, 429]


def test_one_address_cannot_try_every_account(acme):
    assert [sign_in(at(1), username=f"user{number}") for number in range(21)] == [200] * 20 + [429]


def test_guesses_that_are_still_being_checked_count(db):
    guess = {"username": "viewer", "address": "192.0.2.1", "known_browser": None}
    count_sign_in(**guess)
    count_sign_in(**guess)
    with pytest.raises(TooManyAttempts):
        count_sign_in(**guess)


def test_the_current_password_has_one_count_for_rest_and_the_page(acme):
    change = {"CurrentPassword": "wrong", "NewPassword": "blackthorn and hazel"}
    for status in (400, 400, 429):
        acme.viewer.refused(status, "POST", "/me/password", change)
    client = Client()
    client.force_login(acme.viewer.actor.user)
    form = {"current_password": PASSWORD, "new_password": "blackthorn and hazel", "again": "blackthorn and hazel"}
    assert "Too many failed attempts" in client.post("/account/password", form).text
    acme.editor.ok("POST", "/me/password", {**change, "CurrentPassword": PASSWORD})


def test_wrong_tokens_and_links_are_throttled_and_right_ones_still_work(acme):
    link = acme.admin.ok("POST", "invitations", {"Role": "viewer"})["Link"]
    joining = {"Username": "new", "Password": PASSWORD}
    for _ in range(10):
        acme.nobody.refused(401, "GET", "/me", Authorization="Bearer wrong")
        acme.nobody.refused(400, "POST", "/join", {"Link": "wrong", **joining})
    assert int(acme.nobody("GET", "/me", Authorization="Bearer wrong")["Retry-After"]) > 0
    acme.nobody.refused(429, "POST", "/join", {"Link": "wrong", **joining})
    assert "Too many failed attempts" in Client().post("/join", {"link": "wrong"}, follow=True).text
    assert at(1).get("/api/v1/me", headers={"Authorization": "Bearer wrong"}).status_code == 401
    acme.viewer.ok("GET", "/me")
    acme.nobody.ok("POST", "/join", {"Link": link, **joining})


def test_a_token_stops_when_it_expires(acme):
    Token.objects.update(expires_at=timezone.now() + timedelta(minutes=1))
    acme.viewer.ok("GET", "/me")
    Token.objects.update(expires_at=timezone.now())
    assert "expired" in acme.viewer.refused(401, "GET", "/me")["detail"]


def test_signing_in_returns_to_the_page_and_signing_out_closes_it(db):
    make_user("viewer")
    client, page = Client(), "/account/tokens"
    form = client.get(page).url
    assert "correct username and password" in client.post(form, {"username": "viewer", "password": "no"}).text
    assert client.post(form, {"username": "viewer", "password": PASSWORD}).url == page
    client.post("/sign-out")
    assert client.get(page).url == form
