"""Mail, from the deed to a real SMTP server."""

import shutil
import socket
import ssl
import subprocess
import threading
import time
from contextlib import suppress
from datetime import timedelta

import pytest
from aiosmtpd.smtp import AuthResult
from django.core.exceptions import ImproperlyConfigured
from django.utils import timezone

from console import environment
from tests.factories import MANIFEST, drain, invocation, make_space, make_unit, make_user
from tests.support.api import Api
from tests.support.consoles import signed_in
from tests.support.mail import mail_server
from tests.support.receivers import send_due
from tests.support.repository import FOLDER, git, push_edit
from tests.support.server import LiveServer
from units.models import Delivery, SignOn, User
from units.policy.services.rule_matches import match_histories

S, U = "spaces/dev", "spaces/dev/units/web"
HOME = "http://hedgerow.test/orgs/acme"


def scaled(replicas=31337):
    return MANIFEST.replace("replicas: 2", f"replicas: {replicas}")


def edit(api, replicas=31337, unit=U):
    api.ok("PUT", f"{unit}/data", scaled(replicas).encode(), if_match="*")


def propose(api, title="Scale", spaces=("dev",)):
    items = [{"Space": space, "Unit": "web", "Data": scaled()} for space in spaces]
    api.ok("POST", "change-sets", {"Title": title, "Items": items})


def approve_set(api):
    api.ok("POST", "change-sets/1/approvals", {"Digest": api.ok("GET", "change-sets/1")["Digest"]})


def give_addresses(*callers):
    for api in callers:
        api.ok("PATCH", "/me", {"Email": f"{api.actor.user.username}@example.com"})


class Post:
    def __init__(self, box):
        self.box, self.mail = box, {}

    def __call__(self, wait=True):
        """Each recipient's subject. With `wait`, as if every pause were over."""
        if wait:
            Delivery.objects.exclude(due_at=None).update(due_at=timezone.now() - timedelta(seconds=1))
        send_due()
        received, self.box.received = self.box.received, []
        self.mail = {address.partition("@")[0]: message for [address], message in received}
        assert len(self.mail) == len(received)
        assert not any("31337" in message.get_content() for message in self.mail.values())
        return {name: message["Subject"].strip() for name, message in self.mail.items()}

    def lines(self, name):
        return [line for line in self.mail[name].get_content().partition("-- ")[0].splitlines() if line]


@pytest.fixture
def post(acme, settings):
    give_addresses(acme.viewer, acme.editor, acme.approver, acme.admin, acme.outsider)
    with mail_server() as box:
        settings.EMAIL_HOST, settings.EMAIL_PORT, settings.EMAIL_USE_TLS = "127.0.0.1", box.port, False
        settings.HEDGEROW_LINK_BASE = "http://hedgerow.test"
        yield Post(box)


@pytest.fixture
def reviewed(acme):
    acme.admin.ok("PATCH", S, {"RequiredApprovals": 1})
    Delivery.objects.all().delete()  # That asked for a review of what was there.


@pytest.mark.postgres
def test_a_review_goes_at_once_to_those_who_can_give_it_and_what_follows_is_gathered(acme, post, reviewed):
    edit(acme.admin)
    assert post(wait=False) == {"approver": "[acme] Revision 2 of dev/web waits for your approval"}
    assert post.lines("approver")[1] == f"{HOME}/{U}/revisions/2"
    assert "http://hedgerow.test/account/mail" in post.mail["approver"].get_content()
    for replicas in (3, 4, 5):
        edit(acme.admin, replicas)
    propose(acme.admin)
    assert post(wait=False) == {}
    assert post() == {"approver": "[acme] Revision 5 of dev/web waits for your approval, and 1 more"}
    assert post.lines("approver")[2:] == [
        "[acme] Change set 1 (Scale) waits for your approval",
        f"{HOME}/change-sets/1",
    ]
    assert post() == {}


@pytest.mark.postgres
def test_a_run_is_one_mail_that_counts_what_its_reader_can_approve(acme, post, reviewed):
    vault = make_space(acme.admin.actor, acme.org, "vault", required_approvals=1)
    acme.admin.ok("PUT", "spaces/vault/roles/approver", {"Role": "none"})
    for number in range(11):
        make_unit(acme.editor.actor, acme.space if number else vault, f"u{number}")
    post()
    acme.editor.ok("POST", "runs", {"FunctionInvocations": [invocation("set-replicas", 31337)]})
    drain()
    assert post() == {
        "approver": "[acme] 11 units wait for your approval",
        "admin": "[acme] 12 units wait for your approval",
    }
    link = post.lines("approver")[1].removeprefix("http://hedgerow.test")
    assert signed_in(acme.approver).get(link).status_code == 200


def add_group(acme, slug, member):
    give_addresses(Api(make_user(member, acme.org, "viewer")))
    acme.admin.ok("POST", "groups", {"Slug": slug, "Role": "approver"})
    acme.admin.ok("POST", f"groups/{slug}/members", {"Username": member})


def add_rule(acme):
    add_group(acme, "security", "sam")
    acme.admin.ok("POST", f"{S}/approval-rules", {"Slug": "apps", "Group": "security", "Where": "Slug = 'web'"})


@pytest.mark.parametrize("ask", [edit, propose])
def test_a_rule_mails_its_group_alone(acme, post, ask):
    add_rule(acme)
    post()
    ask(acme.editor)
    assert list(post()) == ["sam"]


@pytest.mark.postgres
@pytest.mark.parametrize(("ask", "subject"), [(edit, "Revision 2 of dev/web"), (propose, "Change set 1 (Scale)")])
def test_a_group_hears_of_what_waits_once_its_rule_is_in_force(acme, post, monkeypatch, ask, subject):
    with monkeypatch.context() as too_large:
        too_large.setattr("units.policy.services.rules.match_history", lambda *_: None)
        add_rule(acme)
    ask(acme.editor)
    assert post() == {}
    match_histories()
    assert list(post()) == ["sam"]
    assert f"[acme] {subject} waits for your approval" in post.lines("sam")
    acme.admin.ok("PATCH", f"{S}/approval-rules/apps", {"Description": "Apps"})
    assert post() == {}
    add_group(acme, "platform", "pat")
    acme.admin.ok("PATCH", f"{S}/approval-rules/apps", {"Group": "platform"})
    assert list(post()) == ["pat"]


@pytest.mark.postgres
def test_a_request_for_changes_goes_to_those_whose_work_it_is(acme, post):
    edit(acme.admin, 3)
    acme.approver.ok("POST", f"{U}/revisions/2/change-requests", {"Comment": "Not 31337"})
    assert post() == dict.fromkeys(["admin", "editor"], "[acme] approver requested changes to revision 2 of dev/web")
    propose(acme.editor)
    verdict = {"Digest": acme.admin.ok("GET", "change-sets/1")["Digest"], "Comment": "Not 31337"}
    acme.admin.ok("POST", "change-sets/1/change-requests", verdict)
    assert post() == {"editor": "[acme] admin requested changes to change set 1 (Scale)"}


def lapse(acme, settings):
    settings.HEDGEROW_OIDC_ISSUER = "https://id.test"
    renewed = timezone.now() - timedelta(days=30)
    SignOn.objects.create(user=acme.approver.actor.user, issuer="https://id.test", subject="1", renewed_at=renewed)


MEANWHILE = {
    "hidden": (lambda acme, _: acme.admin.ok("PUT", f"{S}/roles/approver", {"Role": "none"}), ["admin"]),
    "removed": (lambda acme, _: acme.admin.ok("DELETE", "members/approver"), ["admin"]),
    "turned off": (lambda acme, _: acme.approver.ok("PATCH", "/me", {"WantsMail": False}), ["admin"]),
    "lapsed": (lapse, ["admin"]),
    "approved": (lambda acme, _: approve_set(acme.admin), []),
    "closed": (lambda acme, _: acme.editor.ok("POST", "change-sets/1/close", {}), []),
}


@pytest.mark.parametrize("case", MEANWHILE)
def test_mail_follows_how_things_stand_when_it_is_sent(acme, post, reviewed, settings, case):
    propose(acme.editor)
    happen, expected = MEANWHILE[case]
    happen(acme, settings)
    assert list(post()) == expected
    assert Delivery.objects.get(user__username="approver").status == "Skipped"


@pytest.mark.postgres
def test_a_reply_goes_to_the_others_in_its_thread(acme, post):
    propose(acme.editor)
    for path, place in ((f"{U}/revisions/1/comments", {"Line": 1}), ("change-sets/1/comments", {})):
        thread = acme.approver.ok("POST", path, {"Comment": "Why 31337?", **place})["ID"]
        assert post() == {}
        acme.editor.ok("POST", path, {"Comment": "31337 is enough", "ReplyTo": thread})
        assert list(post()) == ["approver"]
        acme.admin.ok("POST", path, {"Comment": "Yes", "ReplyTo": thread})
        assert sorted(post()) == ["approver", "editor"]
    assert post.lines("editor") == ["[acme] admin commented on change set 1 (Scale)", f"{HOME}/change-sets/1"]
    acme.admin.ok("POST", path, {"Comment": "Hush", "ReplyTo": thread})
    acme.admin.ok("PUT", f"{S}/roles/approver", {"Role": "none"})
    assert list(post()) == ["editor"]


@pytest.mark.postgres
def test_a_failure_goes_once_to_whoever_started_it(shop, post):
    shop.ship()
    assert post() == {}
    report = {"Revision": git("rev-parse", "main").strip(), "Health": "Degraded", "Message": "31337 pods are down"}
    shop.admin.ok("POST", f"{S}/health", report)
    assert post() == {"approver": "[acme] Release 1 of dev is degraded"}
    shop.edit("api", "v: 31337\n")
    number = shop.plan()
    push_edit("dev/api.yaml", "v: 1", "v: 7")
    shop.apply(number, "Failed")
    assert post() == {"approver": "[acme] Release 2 of dev failed"}
    shutil.rmtree(FOLDER)
    shop.editor.carry_out(f"{S}/units/api/apply", status="Failed")
    assert post() == {"editor": "[acme] A run of kind Apply failed on dev/api"}


@pytest.mark.parametrize("title", ["<b>Größe</b> & {x}\u2028Bcc: eve@example.com", "=?utf-8?q?=0D=0ABcc:_eve?="])
def test_a_title_stays_text(acme, post, reviewed, title):
    propose(acme.admin, title)
    words = f"[acme] Change set 1 ({' '.join(title.split())}) waits for your approval"
    assert post() == {"approver": words.replace("=?", "= ?")}
    message = post.mail["approver"]
    assert (message.get_content_type(), message["Bcc"], post.lines("approver")[0]) == ("text/plain", None, words)


@pytest.mark.parametrize(
    ("listening", "fault"), [(False, "reached: Connection refused"), (True, "did not answer in time")]
)
def test_mail_waits_for_a_server_that_is_down_or_hangs(acme, post, reviewed, settings, listening, fault):
    edit(acme.admin)
    propose(acme.admin)
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        if listening:
            dead.listen()
        settings.EMAIL_PORT, settings.EMAIL_TIMEOUT = dead.getsockname()[1], 0.05
        assert post() == {}
    assert fault in signed_in(acme.approver).get("/account/mail").text
    settings.EMAIL_PORT, settings.EMAIL_TIMEOUT = post.box.port, 10
    assert post()["approver"].endswith(", and 1 more")
    assert fault not in signed_in(acme.approver).get("/account/mail").text


def test_a_server_that_trickles_is_cut_off(acme, post, reviewed, settings):
    def greet_without_end():
        with suppress(OSError), listener.accept()[0] as caller:
            while True:
                caller.sendall(b"220-Wait\r\n")
                time.sleep(0.01)

    edit(acme.admin)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=greet_without_end, daemon=True).start()
        settings.EMAIL_PORT, settings.EMAIL_TIMEOUT = listener.getsockname()[1], 0.2
        assert post() == {}
    assert "did not answer in time" in Delivery.objects.get(status="Retrying").error


def test_only_a_final_refusal_of_the_address_ends_the_attempts(acme, post, reviewed):
    post.box.answers = {"approver@example.com": "550 No such user", "admin@example.com": "451 Later"}
    edit(acme.editor)
    assert post() == {}
    post.box.answers = {}
    assert list(post()) == ["admin"]
    assert "refused the address, with status 550" in signed_in(acme.approver).get("/account/mail").text


@pytest.mark.parametrize("security", ["starttls", "tls"])
@pytest.mark.filterwarnings("ignore:Session.login_data")
def test_tls_is_verified_and_signs_in(acme, post, reviewed, settings, security, tmp_path, monkeypatch):
    key, certificate = tmp_path / "key", tmp_path / "certificate"
    request = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=mail -addext"
    names = ["subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*request.split(), *names], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    settings.EMAIL_USE_TLS, settings.EMAIL_USE_SSL = security == "starttls", security == "tls"
    settings.EMAIL_HOST_USER, settings.EMAIL_HOST_PASSWORD = "hedgerow", "wrong"

    def authenticator(server, session, envelope, mechanism, given):
        return AuthResult(success=given.password == b"right", handled=False)

    def refusal():
        assert post() == {}
        return Delivery.objects.get().error

    edit(acme.admin)
    assert "HEDGEROW_SMTP_SECURITY" in refusal()  # This server has no TLS, and gets nothing in clear.
    options = {"tls_context": tls} if security == "starttls" else {"ssl_context": tls, "auth_require_tls": False}
    with mail_server(authenticator=authenticator, **options) as post.box:
        settings.EMAIL_PORT = post.box.port
        assert "not trusted" in refusal()
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert "refused HEDGEROW_SMTP_USER" in refusal()
        settings.EMAIL_HOST_PASSWORD = "right"
        assert list(post()) == ["approver"]


def test_people_set_their_own_address_and_nothing_is_queued_without_smtp(acme, reviewed):
    for bad in ("ada", "a@example.com, b@example.com", "a@example.com\nBcc: b", '"a,b"@example.com', "=?x?=@e.com"):
        assert "Email" in str(acme.approver.refused(400, "PATCH", "/me", {"Email": bad}))
    browser = signed_in(acme.approver)
    assert "sends no mail" in browser.get("/account/mail").text
    assert "one plain address" in browser.post("/account/mail", {"email": "ada"}).text
    browser.post("/account/mail", {"email": "ada@example.com"})
    assert acme.approver.ok("GET", "/me")["WantsMail"] is False
    assert acme.approver.ok("PATCH", "/me", {"WantsMail": True})["Email"] == "ada@example.com"
    edit(acme.editor)
    assert not Delivery.objects.exists()

    scoped = Api()
    scoped.secret = acme.approver.ok("POST", "/tokens", {"Name": "ci", "Org": "acme"})["Token"]
    scoped.refused(403, "PATCH", "/me", {"Email": "eve@example.com"})
    assert scoped.ok("GET", "/me")["Email"] is None
    acme.admin("PATCH", "members/approver", {"Role": "approver", "Email": "eve@example.com"})
    log = str(acme.admin.ok("GET", "audit"))
    assert "account.change_mail" in log
    assert "ada@" not in log + str(acme.admin.ok("GET", "members"))
    assert User.objects.get(username="approver").email == "ada@example.com"
    assert acme.approver.ok("PATCH", "/me", {"Email": ""})["Email"] == ""


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"HOST": "smtp.example.com"}, "starttls"),
        ({"HOST": "::1"}, "none"),
        ({"HOST": "smtp.example.com:587"}, "no scheme or port"),
        ({"HOST": "smtp.example.com", "USER": "u"}, "together"),
        ({"HOST": "smtp.example.com", "USER": "u", "PASSWORD": "p", "SECURITY": "none"}, "in clear"),
    ],
)
def test_the_operators_settings_are_checked(monkeypatch, given, expected):
    for name, value in given.items():
        monkeypatch.setenv(f"HEDGEROW_SMTP_{name}", value)
    if expected in ("starttls", "none"):
        assert environment.smtp_security() == expected
    else:
        with pytest.raises(ImproperlyConfigured, match=expected):
            environment.smtp_security()


@pytest.mark.slow
def test_serve_sends_mail_by_the_operators_settings(tmp_path):
    with mail_server() as box:
        smtp = {"HEDGEROW_SMTP_HOST": "127.0.0.1", "HEDGEROW_SMTP_PORT": str(box.port)}
        with LiveServer(tmp_path, HEDGEROW_MAIL_FROM="Config Bot <bot@example.com>", **smtp) as server:
            ada, bob = server.start().add_user("ada"), server.add_user("bob")
            assert server.manage("sendtestemail", "operator@example.com").returncode == 0
            bob.ok("PATCH", "/me", {"Email": "bob@example.com"})
            ada.ok("POST", "spaces", {"Slug": "dev", "RequiredApprovals": 1})
            unit, deadline = ada.create_unit("dev", "web", MANIFEST), time.monotonic() + 60
            while len(box.received) < 2:
                assert time.monotonic() < deadline, server.output
                time.sleep(0.1)
    (operator, _), (recipients, message) = box.received
    assert (operator, recipients) == (["operator@example.com"], ["bob@example.com"])
    assert message["From"] == "Config Bot <bot@example.com>"
    assert f"{server.url}/orgs/acme/{unit}/revisions/1" in message.get_content()
