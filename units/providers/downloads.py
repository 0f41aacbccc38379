"""HTTP requests to registries and chart servers, which choose the next address and so have each one checked."""

import base64
import ssl
import time
from collections.abc import Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from functools import cached_property
from typing import Self

import httpx

from functions.limits import LIMITS
from units.providers.addresses import resolve
from units.providers.errors import OutcomeUnknownError, ProviderError, SettingError, UnavailableError

TIMEOUT = httpx.Timeout(40, connect=10)
MOST_RETRIES = 10  # as kubectl makes
MOST_REDIRECTS = 10
REFUSAL_BYTES = 64 * 1024  # the part of an error page that is read


@dataclass(frozen=True)
class Reply:
    status: int
    headers: httpx.Headers
    content: bytes
    url: httpx.URL  # that answered, after any redirects


def origin(url: httpx.URL | str) -> str:
    """Scheme, host and port. Messages name only this, since the rest of an address may hold a signature."""
    url = httpx.URL(url)
    return f"{url.scheme}://{url.netloc.decode()}"


def basic(username: str, password: str) -> str:
    return "Basic " + base64.b64encode(f"{username}:{password}".encode()).decode()


def trusting(authority: str | None) -> ssl.SSLContext:
    """Trusts the authority, given in PEM, or else the system's."""
    try:
        context = ssl.create_default_context(cadata=authority.lstrip("\ufeff") if authority else None)
    except (ssl.SSLError, TypeError, ValueError):
        raise SettingError("Config.CertificateAuthority", "is not a certificate in PEM") from None
    # Python 3.13 demands extensions that older private authorities lack.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


def followed(start: httpx.URL, link: str) -> httpx.URL:
    """The address that a server's link leads to. It may not give up TLS."""
    try:
        url = start.join(link)
        valid = url.scheme in ("http", "https") and url.host and 0 < (url.port or 443) < 65536
    except (httpx.InvalidURL, ValueError):
        valid = False
    if not valid:
        raise ProviderError(f"{origin(start)} points to {link!a:.80}, which is not an HTTP address.")
    if (start.scheme, url.scheme) == ("https", "http"):
        raise ProviderError(f"{origin(start)} points to {origin(url)}, which does not use TLS.")
    return url


def retry_seconds(retry_after: str) -> float:
    """The header holds a number of seconds or a date."""
    try:
        if retry_after.isdecimal():
            return float(retry_after)
        return max(parsedate_to_datetime(retry_after).timestamp() - time.time(), 0)
    except (ValueError, OverflowError):
        return 1


class Web:
    def __init__(self, authority: str | None = None) -> None:
        self._authority = authority
        # One for each origin: two hosts at one address must not share a connection whose certificate names one.
        self._transports: dict[str, tuple[httpx.HTTPTransport, list[str]]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        while self._transports:
            self._transports.popitem()[1][0].close()

    def request(
        self,
        method: str,
        url: httpx.URL | str,
        *,
        limit: int,
        limit_text: str,
        headers: Mapping[str, str] | None = None,
        content: bytes | None = None,
        authorization: Mapping[str, str] | None = None,
    ) -> Reply:
        """The last reply, whatever its status, after redirects and after waiting for a busy server.

        `authorization` maps an origin to the header that it gets, so that credentials follow no redirect elsewhere.
        A body of more than `limit` bytes ends the download, with `limit_text` at the end of the message.
        """
        url = httpx.URL(url)
        for _ in range(MOST_REDIRECTS + 1):
            sent = {"Host": url.netloc.decode(), "User-Agent": "hedgerow", "Accept-Encoding": "identity"}
            if header := (authorization or {}).get(origin(url)):
                sent["Authorization"] = header
            request = httpx.Request(method, url, headers={**sent, **(headers or {})}, content=content)
            reply = self._patiently(request, limit, limit_text)
            redirects = (301, 302, 303, 307, 308) if method in ("GET", "HEAD") else (307, 308)
            if reply.status not in redirects or "Location" not in reply.headers:
                return reply
            url = followed(url, reply.headers["Location"])
        raise ProviderError(f"{origin(url)} redirects more than {MOST_REDIRECTS} times.")

    def _patiently(self, request: httpx.Request, limit: int, limit_text: str) -> Reply:
        """Try again for as long as a busy server asks for that. A write that got a 429 has had no effect."""
        waited, busy = 0.0, f"{origin(request.url)} is too busy"
        for _ in range(MOST_RETRIES + 1):
            reply = self._exchange(request, limit, limit_text)
            asked = reply.headers.get("Retry-After", "")
            if reply.status != 429 and not (reply.status == 503 and asked and request.method in ("GET", "HEAD")):
                return reply
            pause = retry_seconds(asked)
            if (waited := waited + pause) > LIMITS.busy_seconds:
                raise UnavailableError(
                    f"{busy} (HTTP {reply.status}). It asks for a wait of {waited:.0f} s in all; "
                    f"{LIMITS.describe('busy_seconds')}."
                )
            time.sleep(pause)
        raise UnavailableError(f"{busy} (HTTP {reply.status}). It was asked {MOST_RETRIES + 1} times.")

    def _exchange(self, request: httpx.Request, limit: int, limit_text: str) -> Reply:
        where, content, deadline = origin(request.url), bytearray(), time.monotonic() + LIMITS.download_seconds
        try:
            response = self._connect(request)
            try:
                for chunk in response.iter_raw():  # never unpacked, so the limit holds for memory too
                    content += chunk
                    if not response.is_success and len(content) > REFUSAL_BYTES:
                        break
                    if response.is_success and len(content) > limit:
                        raise ProviderError(f"{where} sends too many bytes; {limit_text}.")
                    if time.monotonic() > deadline:
                        raise UnavailableError(f"{where} sends too slowly; {LIMITS.describe('download_seconds')}.")
            finally:
                response.close()
        except httpx.RequestError as error:
            kind = UnavailableError if request.method in ("GET", "HEAD") else OutcomeUnknownError
            raise kind(f"{where} did not finish its answer ({type(error).__name__}).") from None
        return Reply(response.status_code, response.headers, bytes(content), request.url)

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        return trusting(self._authority)

    def _connect(self, request: httpx.Request) -> httpx.Response:
        """Send the request to an address that `resolve` allowed. The certificate must still match the host name."""
        where, host, reason = origin(request.url), request.url.raw_host.decode(), "it has no address"
        if where not in self._transports:
            addresses = resolve(host)
            verify = self._tls if request.url.scheme == "https" else False  # loading the authorities is slow
            self._transports[where] = httpx.HTTPTransport(verify=verify, trust_env=False), addresses
        transport, addresses = self._transports[where]
        for address in list(addresses):
            pinned = httpx.Request(
                request.method,
                request.url.copy_with(host=address),
                headers=request.headers,
                content=request.content,
                extensions={"sni_hostname": host, "timeout": TIMEOUT.as_dict()},
            )
            try:
                return transport.handle_request(pinned)
            except (httpx.ConnectError, httpx.ConnectTimeout) as error:
                reason = str(error) or "timed out"
                addresses.append(addresses.pop(0))
                if "CERTIFICATE_VERIFY_FAILED" in reason:
                    message = f"The certificate of {where} is not trusted; check CertificateAuthority: {reason}"
                    raise UnavailableError(message) from None
                if "[SSL" in reason:
                    raise NoTLSError(f"{where} does not answer with TLS: {reason}") from None
        raise UnavailableError(f"{where} cannot be reached: {reason}")


class NoTLSError(UnavailableError):
    """The server answers, but perhaps only in plain HTTP."""
