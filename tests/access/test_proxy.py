"""The documented production set-up, and whose forwarded headers count."""

import re
from ipaddress import ip_network

import httpx
import pytest
from django.test import RequestFactory

from console.runtime.proxy import TrustedProxyMiddleware, client_of
from tests.factories import PASSWORD
from tests.support.server import CHECKOUT, LiveServer

PRODUCTION = dict(re.findall(r"^export (\w+)=(.+)$", (CHECKOUT / "docs/operate/security.md").read_text(), re.MULTILINE))
PUBLIC_URL = PRODUCTION["HEDGEROW_PUBLIC_URL"]


@pytest.mark.parametrize(
    ("sender", "forwarded", "client", "secure"),
    [
        ("192.0.2.1", "198.51.100.7", "192.0.2.1", False),
        ("10.0.0.1", "198.51.100.7", "198.51.100.7", True),
        ("::ffff:10.0.0.1", "203.0.113.9, 198.51.100.7, 10.0.0.2", "198.51.100.7", True),
        ("10.0.0.1", "203.0.113.9, nonsense", "10.0.0.1", True),
        ("10.0.0.1", "", "10.0.0.1", True),
        ("10.0.0.1", "2001:db8::1:2:3:4", "2001:db8::/64", True),
    ],
)
def test_only_a_trusted_proxy_says_who_the_client_is(settings, sender, forwarded, client, secure):
    settings.HEDGEROW_TRUSTED_PROXIES = [ip_network("10.0.0.0/8")]
    headers = {"X-Forwarded-For": forwarded, "X-Forwarded-Proto": "https"}
    request = RequestFactory().get("/", REMOTE_ADDR=sender, headers=headers)
    assert TrustedProxyMiddleware(lambda seen: (client_of(seen), seen.is_secure()))(request) == (client, secure)


def test_the_documented_set_up_passes_the_deployment_check(tmp_path):
    done = LiveServer(tmp_path, **PRODUCTION).manage("check", "--deploy", "--fail-level", "WARNING")
    assert "no issues (0 silenced)" in done.stdout, done.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "value"),
    [("TRUSTED_PROXIES", ""), ("TRUSTED_PROXIES", "proxy"), ("PUBLIC_URL", "https://example.com/hedgerow")],
)
def test_a_set_up_that_cannot_work_is_refused(tmp_path, name, value):
    done = LiveServer(tmp_path, **PRODUCTION | {f"HEDGEROW_{name}": value}).manage("check")
    assert (done.returncode, f"HEDGEROW_{name}" in done.stderr) == (1, True)


@pytest.mark.slow
def test_forwarded_headers_from_loopback_do_not_count_unasked(tmp_path):
    with LiveServer(tmp_path, **PRODUCTION) as server:
        server.start("--workers", "0")
        with httpx.Client(base_url=server.url, trust_env=False, headers={"X-Forwarded-Proto": "https"}) as stranger:
            assert stranger.get("/sign-in").headers["Location"] == f"{PUBLIC_URL}/sign-in"
            assert stranger.get("/healthz").status_code == 200


@pytest.mark.slow
def test_signing_in_through_the_proxy(tmp_path):
    headers = {"Host": PUBLIC_URL.removeprefix("https://"), "X-Forwarded-Proto": "https"}
    with LiveServer(tmp_path, **PRODUCTION | {"HEDGEROW_TRUSTED_PROXIES": "127.0.0.1"}) as server:
        server.start("--workers", "0").add_user("admin", password=PASSWORD)
        page = httpx.get(f"{server.url}/sign-in", headers=headers, trust_env=False)
        assert page.headers["Strict-Transport-Security"].startswith("max-age=31536000")
        token = re.search(r"csrftoken=(\w+)", page.headers["Set-Cookie"])[1]

        def sign_in(password, client, origin=PUBLIC_URL):
            form = {"username": "admin", "password": password, "csrfmiddlewaretoken": token}
            sent = headers | {"Cookie": f"csrftoken={token}", "Origin": origin, "X-Forwarded-For": client}
            return httpx.post(f"{server.url}/sign-in", data=form, headers=sent, trust_env=False)

        assert sign_in(PASSWORD, "192.0.2.1", "https://elsewhere.example").status_code == 403
        assert [sign_in("wrong", "192.0.2.1").status_code for _ in range(7)] == [200] * 5 + [429] * 2
        cookies = sign_in(PASSWORD, "192.0.2.2").headers.get_list("Set-Cookie")
        assert ["; Secure" in cookie for cookie in cookies] == [True] * 3
