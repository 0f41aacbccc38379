"""Webhooks, from REST and the pages to a real receiver."""

import json
import socket
import ssl
import subprocess
import time
from datetime import timedelta
from ipaddress import ip_network
from uuid import UUID

import pytest
from django.core.management import call_command
from django.db import transaction
from django.test import Client
from django.utils import timezone
from standardwebhooks import WebhookVerificationError

from tests.factories import make_space, make_user
from tests.support.api import Api
from tests.support.receivers import hang, receiving, send_due
from units.events.outbox import Place, emit
from units.messages.jobs import posting
from units.messages.jobs.sending import due_lanes, send_next
from units.messages.services.deliveries import prune_tests
from units.models import AuditEvent, Delivery, Event, EventType, TokenUse, Webhook
from units.providers.addresses import resolve_public
from units.providers.errors import UnavailableError


@pytest.fixture
def receiver(settings):
    settings.HEDGEROW_WEBHOOK_NETWORKS = [ip_network("127.0.0.1")]
    with receiving() as server:
        yield server


def add(acme, receiver, by=None, **fields):
    body = {"Slug": "chat", "URL": receiver.url, "Events": ["changeset.opened"], **fields}
    return (by or acme.admin).ok("POST", "webhooks", body)


def happen(acme, *spaces, kind=EventType.CHANGE_SET_OPENED, title="Ship it"):
    places = [Place(space.pk) for space in spaces or [acme.space]]
    emit(acme.editor.actor, kind, acme.org.pk, places, ChangeSet=1, Title=title)
    return Event.objects.latest("pk")


def deliveries(acme):
    return acme.admin.ok("GET", "webhooks/chat/deliveries")["Results"]


def status(acme):
    return acme.admin.ok("GET", "webhooks/chat")["Status"]


def make_due():
    Delivery.objects.exclude(due_at=None).update(due_at=timezone.now() - timedelta(seconds=1))


@pytest.mark.postgres
def test_a_later_event_of_a_chosen_type_arrives_signed(acme, receiver, monkeypatch):
    with receiving() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        happen(acme)
        secret = add(acme, receiver)["Secret"]
        happen(acme, kind=EventType.CHANGE_SET_CLOSED)
        with transaction.atomic():
            happen(acme)
            transaction.set_rollback(True)
        emit(acme.outsider.actor, EventType.CHANGE_SET_OPENED, UUID(acme.outsider.ok("GET", "/orgs/other")["ID"]), [])
        event = happen(acme, title="Größe")
        assert status(acme) == "Untried"
        send_due()
    [got], [listed] = receiver.got, deliveries(acme)
    message = got.verified(secret)
    assert (list(message), message["data"]["Title"], proxy.got) == (["type", "timestamp", "data"], "Größe", [])
    assert got.headers["webhook-id"] == listed["ID"] == str(event.pk)
    assert (listed["Status"], listed["ResponseStatus"], listed["Body"].encode()) == ("Delivered", 204, got.body)
    assert status(acme) == "Working"


@pytest.mark.postgres
def test_a_webhook_for_some_spaces_hears_nothing_of_others(acme, receiver):
    prod = make_space(acme.admin.actor, acme.org, "prod")
    add(acme, receiver, Spaces=["prod"], Events=["changeset.*"])
    happen(acme)
    happen(acme, acme.space, prod)
    send_due()
    [got] = receiver.got
    assert (b"prod" in got.body, b"dev" in got.body, len(deliveries(acme))) == (True, False, 1)
    happen(acme, prod)
    acme.admin.ok("PATCH", "webhooks/chat", {"Spaces": ["dev"]})
    acme.admin.ok("DELETE", "spaces/dev")
    happen(acme, prod)
    send_due()
    assert [each["Status"] for each in deliveries(acme)] == ["Skipped", "Delivered"]


def test_slack_gets_words_as_text_and_its_address_stays_secret(acme, receiver):
    made = add(acme, receiver, Format="Slack", URL=receiver.url + "/planted")
    acme.admin.ok("PATCH", "webhooks/chat", {"URL": made["URL"]})
    happen(acme, title="<!channel> & <https://a.example|*b*>")
    send_due()
    [got] = receiver.got
    message = got.verified(made["Secret"])
    assert "&lt;!channel&gt; &amp; &lt;https://a.example|*b*&gt;" in message["text"]
    assert (message["mrkdwn"], got.path) == (False, "/hook/planted")
    shown = acme.admin.ok("PATCH", "webhooks/chat", {"Format": "Standard"})
    stored = str([shown, *Webhook.objects.values(), *AuditEvent.objects.values()])
    assert ("planted" in stored, made["Secret"] in stored) == (False, False)


@pytest.mark.postgres
def test_failures_are_retried_ever_later_then_given_up_and_can_be_sent_again(acme, receiver, settings):
    settings.HEDGEROW_DELIVERY_ATTEMPTS, receiver.answer, pauses = 3, 500, []
    add(acme, receiver)
    event = happen(acme)
    for _ in range(3):
        make_due()
        send_due()
        row = Delivery.objects.get()
        pauses.append(row.due_at and round((row.due_at - row.attempted_at).total_seconds()))
    [listed] = deliveries(acme)
    assert (pauses, listed["Status"], listed["ResponseStatus"], status(acme)) == (
        [5, 10, None],
        "Failed",
        500,
        "Failing",
    )
    receiver.answer = 200
    acme.admin.ok("POST", f"webhooks/chat/deliveries/{listed['ID']}/retry")
    send_due()
    assert [got.headers["webhook-id"] for got in receiver.got] == [str(event.pk)] * 4
    assert status(acme) == "Working"


@pytest.mark.postgres
def test_a_lease_holds_the_lane_and_its_end_brings_the_delivery_back(acme, receiver, monkeypatch):
    add(acme, receiver)
    first, second = happen(acme), happen(acme)
    [lane] = due_lanes()
    with monkeypatch.context() as patch:
        patch.setattr("units.messages.jobs.sending._record", lambda *_: None)
        send_next(lane)
    assert (due_lanes(), send_next(lane)) == ([], False)
    make_due()
    send_due()
    assert [got.headers["webhook-id"] for got in receiver.got] == [str(each.pk) for each in (first, first, second)]


def trickle(handler):
    handler.wfile.write(b"HTTP/1.1 200 OK\r\nX: ")
    while True:
        handler.wfile.write(b"x")
        time.sleep(0.02)


def endless(start):
    def answer(handler):
        handler.wfile.write(start)
        while True:
            handler.wfile.write(b"x" * 65536)

    return answer


@pytest.mark.parametrize(
    ("answer", "error"),
    [
        (hang, "did not answer within 0.3 s"),
        (trickle, "did not answer within 0.3 s"),
        (307, "Redirects are not followed"),
        (lambda _: None, "closed the connection"),
        (lambda handler: handler.wfile.write(b"\0planted\r\n"), "does not answer with HTTP"),
        (endless(b"HTTP/1.1 200 OK\r\nX: "), "headers are too large"),
        (endless(b"HTTP/1.1 200 OK\r\n\r\n"), ""),
    ],
)
def test_an_odd_receiver_is_shown_as_such(acme, receiver, settings, answer, error):
    settings.HEDGEROW_DELIVERY_SECONDS, receiver.answer = 0.3 if "within" in error else 60, answer
    add(acme, receiver)
    acme.admin.ok("POST", "webhooks/chat/test")
    send_due()
    [listed] = deliveries(acme)
    assert error in listed["Error"] == acme.admin.ok("GET", "webhooks/chat")["Problem"]
    assert listed["Status"] == ("Retrying" if error else "Delivered")
    assert "/elsewhere" not in [got.path for got in receiver.got]


def test_a_certificate_must_be_trusted_and_name_the_host(acme, receiver, tmp_path, monkeypatch):
    pem, tls = tmp_path / "both.pem", ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    command = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=a -addext subjectAltName=DNS:localhost"
    subprocess.run([*command.split(), "-keyout", tmp_path / "key", "-out", pem], check=True, capture_output=True)
    tls.load_cert_chain(pem, tmp_path / "key")

    def error_at(url):
        acme.admin.ok("PATCH", "webhooks/chat", {"URL": url})
        send_due()
        return deliveries(acme)[0]["Error"]

    add(acme, receiver)
    happen(acme)
    with receiving(tls) as secure:
        named = secure.url.replace("127.0.0.1", "localhost")
        assert "not trusted" in error_at(named)
        monkeypatch.setattr(posting, "_tls", lambda: ssl.create_default_context(cafile=pem))
        assert "mismatch" in error_at(secure.url)
        assert (error_at(named), len(secure.got)) == ("", 1)


def test_the_address_is_checked_at_each_connection(acme, receiver, settings):
    add(acme, receiver, URL=receiver.url.replace("127.0.0.1", "localhost"))
    happen(acme)
    settings.HEDGEROW_WEBHOOK_NETWORKS = []
    send_due()
    assert "HEDGEROW_WEBHOOK_NETWORKS" in deliveries(acme)[0]["Error"]
    assert receiver.got == []


@pytest.mark.parametrize(
    "address",
    "127.0.0.2 0.0.0.0 10.0.0.1 172.16.0.1 192.168.0.1 100.64.0.1 224.0.0.1 :: ::1 fd00::1 fec0::1 ::ffff:10.0.0.1 "  # noqa: SIM905
    "64:ff9b::a00:1 2002:a00:1::".split(),
)
def test_inner_addresses_need_their_network_listed(address):
    with pytest.raises(UnavailableError, match="loopback or private"):
        resolve_public("a.example", [ip_network("127.0.0.1")], lambda _: [address])
    assert resolve_public("a.example", [], lambda _: [address, "8.8.8.8"]) == ["8.8.8.8"]
    assert resolve_public("a.example", [ip_network("0.0.0.0/0"), ip_network("::/0")], lambda _: [address]) == [address]


def test_no_network_opens_a_link_local_address(monkeypatch):
    monkeypatch.delattr(socket, "socket")
    with pytest.raises(UnavailableError, match="always refused"):
        resolve_public("a.example", [ip_network("0.0.0.0/0")], lambda _: ["169.254.0.1"])


def test_the_old_secret_signs_for_a_while_and_all_survive_new_keys(acme, receiver, settings):
    old = add(acme, receiver)["Secret"]
    new = acme.admin.ok("POST", "webhooks/chat/rotate-secret")["Secret"]
    settings.HEDGEROW_ENCRYPTION_KEYS = ["n" * 32, *settings.HEDGEROW_ENCRYPTION_KEYS]
    call_command("rotate_keys")
    settings.HEDGEROW_ENCRYPTION_KEYS = ["n" * 32]
    for _ in range(2):
        happen(acme)
        send_due()
        Webhook.objects.update(old_secret_until=timezone.now())
    during, after = receiver.got
    assert during.verified(old) == during.verified(new) != after.verified(new)
    with pytest.raises(WebhookVerificationError):
        after.verified(old)


def test_after_a_lost_key_a_new_address_and_secret_mend_it(acme, receiver, settings):
    add(acme, receiver)
    happen(acme)
    settings.HEDGEROW_ENCRYPTION_KEYS = ["n" * 32]
    send_due()
    assert "cannot be decrypted" in deliveries(acme)[0]["Error"]
    secret = acme.admin.ok("POST", "webhooks/chat/rotate-secret")["Secret"]
    acme.admin.ok("PATCH", "webhooks/chat", {"URL": receiver.url})
    send_due()
    assert receiver.got[0].verified(secret)


@pytest.mark.parametrize("loss", ["role", "revocation", "shut-out"])
def test_it_stops_with_its_owner_and_loses_nothing(acme, receiver, loss):
    owner = Api(make_user("owner", acme.org, "admin"))
    if loss == "role":
        add(acme, receiver, by=owner)
        acme.admin.ok("PATCH", "members/owner", {"Role": "viewer"})
    else:
        token = owner.ok("POST", "/tokens", {"Name": "short", "ExpiresAt": "2999-01-01T00:00:00Z"})
        owner.secret = token["Token"]
        assert add(acme, receiver, by=owner)["ExpiresAt"] == token["ExpiresAt"]
        if loss == "revocation":
            owner.ok("DELETE", f"/tokens/{token['ID']}")
        else:
            TokenUse.objects.update_or_create(
                {"shut_out_at": timezone.now()}, token_id=token["ID"], organization=acme.org
            )
    happen(acme)
    send_due()
    assert (status(acme), receiver.got) == ("Stopped", [])
    acme.admin.refused(409, "POST", "webhooks/chat/test")
    assert acme.admin.ok("PATCH", "webhooks/chat", {})["Owner"] == "admin"
    send_due()
    assert len(receiver.got) == 1


def test_it_outlasts_the_permanent_token_that_made_it(acme, receiver):
    maker = Api(acme.admin.actor)
    add(acme, receiver, by=maker)
    acme.admin.actor.user.tokens.filter(prefix=maker.secret[:10]).update(revoked_at=timezone.now())
    maker.refused(401, "GET", "webhooks")
    assert status(acme) == "Untried"


def test_turned_off_or_deleted_it_sends_nothing_more(acme, receiver):
    add(acme, receiver)
    happen(acme)
    acme.admin.ok("PATCH", "webhooks/chat", {"Enabled": False})
    happen(acme)
    send_due()
    assert ([each["Status"] for each in deliveries(acme)], status(acme)) == (["Skipped"], "Off")
    acme.admin.ok("PATCH", "webhooks/chat", {"Enabled": True})
    happen(acme)
    acme.admin.ok("DELETE", "webhooks/chat")
    add(acme, receiver)
    send_due()
    assert (receiver.got, Delivery.objects.count()) == ([], 0)


def test_a_redaction_reaches_what_was_sent(acme, receiver):
    add(acme, receiver, Format="Slack")
    happen(acme, title="planted&secret-value")
    send_due()
    assert "planted" in deliveries(acme)[0]["Body"]
    acme.admin.ok("POST", "redactions", {"Value": "planted&secret-value"})
    assert "planted" not in deliveries(acme)[0]["Body"]


def test_old_tests_are_pruned_once_they_are_over(acme, receiver):
    add(acme, receiver)
    for _ in range(2):
        send_due()
        last = acme.admin.ok("POST", "webhooks/chat/test")
    Delivery.objects.update(created_at=timezone.now() - timedelta(days=999))
    prune_tests()
    assert [each["ID"] for each in deliveries(acme)] == [last["ID"]]


def test_bad_input_names_its_field_and_stores_nothing(acme, receiver, settings):
    good = {"Slug": "chat", "URL": receiver.url, "Events": ["*"]}
    urls = [
        "",
        "ftp://a",
        "http://",
        "http://a:0",
        "http://a:99999",
        "http://u:p@a",
        "http://a/\r\nX",
        "http://[",
        "a b",
    ]
    others = [("Slug", "a/b"), ("Events", []), ("Events", ["release"]), ("Spaces", ["nope"]), ("Format", "XML")]
    for field, value in [*others, *(("URL", url) for url in urls)]:
        assert field in json.dumps(acme.admin.refused(400, "POST", "webhooks", good | {field: value})), value
    add(acme, receiver)
    acme.admin.refused(409, "POST", "webhooks", good)
    settings.HEDGEROW_MAX_WEBHOOKS = 1
    assert "MAX_WEBHOOKS" in acme.admin.refused(409, "POST", "webhooks", good | {"Slug": "b"})["detail"]


def test_the_pages_show_the_secret_once_and_merge_a_stale_form(acme, receiver):
    browser, here = Client(), "/orgs/acme/webhooks/chat"
    browser.force_login(acme.admin.actor.user)
    form = {"slug": "chat", "url": receiver.url, "format": "Standard", "events": ["*"], "enabled": "on"}
    secret = browser.post("/orgs/acme/new-webhook", form).context["secret"]
    happen(acme, title="<script>")
    send_due()
    assert receiver.got[0].verified(secret)
    page = browser.get(here).text
    assert (secret in page, "(&lt;script&gt;)" in page) == (False, True)
    seen = browser.get(f"{here}/settings").context["form"].baseline.seen
    acme.admin.ok("PATCH", "webhooks/chat", {"Events": ["run.failed", "release.*"], "Spaces": ["dev"]})
    merged = browser.post(f"{here}/settings", form | {"format": "Slack", "seen": seen}).context["form"]
    assert [merged[name].value() for name in ("format", "events", "spaces")] == [
        "Slack",
        ["release.*", "run.failed"],
        ["dev"],
    ]
    assert Webhook.objects.get().format == "Standard"
