"""Requests to one API server, and its refusals in plain words."""

import json
import re
import time
from collections.abc import Callable
from functools import cached_property

import httpx

from functions.limits import LIMITS
from functions.values import Value, lookup
from units.providers.addresses import resolve
from units.providers.downloads import MOST_RETRIES, retry_seconds
from units.providers.errors import OutcomeUnknownError, ProviderError, UnavailableError
from units.providers.kubernetes.settings import tls_context
from units.providers.records import Json

TIMEOUT = httpx.Timeout(40, connect=10)  # longer than the 30 s that admission webhooks may take
MAX_REPLY_BYTES = 64 * 2**20
_MEANINGS = {403: "The cluster forbids this"}
_WARNING = re.compile(r'299 \S+ "((?:[^"\\]|\\.)*)"')
# The server reads an apply as YAML, which takes these for line breaks or refuses them, unless they are escaped.
_NOT_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


class ApiError(ProviderError):
    """The API server answered with an error status."""

    def __init__(self, code: int, status: Value) -> None:
        self.code, self.status = code, status
        self.message = str(lookup(status, ("message",)) or f"HTTP {code}")[:4000]
        self.causes: list[Json] = lookup(status, ("details", "causes")) or []
        meaning = "The server redirects, and redirects are not followed" if code < 400 else _MEANINGS.get(code)
        super().__init__(f"{meaning}: {self.message}" if meaning else self.message)


class ReplyTooLong(ProviderError):
    """A list's caller can ask for a smaller page."""


class Client:
    def __init__(self, config: Json, credentials: Json, keep_going: Callable[[], None] = lambda: None) -> None:
        """`keep_going` is called during waits, and may raise to end them."""
        self.warnings: list[str] = []  # those that came with the last answer
        self._keep_going = keep_going
        self._url = httpx.URL(config["Server"])
        headers = {"Host": self._url.netloc.decode(), "User-Agent": "hedgerow"}
        if "Token" in credentials:
            headers["Authorization"] = f"Bearer {credentials['Token']}"
        verify = tls_context(config, credentials)
        self._http = httpx.Client(headers=headers, verify=verify, timeout=TIMEOUT, trust_env=False)

    def close(self) -> None:
        self._http.close()

    def find(self, path: str) -> Value:
        """None if it is not there."""
        try:
            return self.request("GET", path)
        except ApiError as error:
            if error.code == 404:
                return None
            raise

    def request(
        self, method: str, path: str, body: Value = None, media: str = "json", accept: str = "json", **params: str
    ) -> Value:
        self.warnings = []
        writes = method != "GET" and "dryRun" not in params
        request = self._http.build_request(
            method,
            self._url.copy_with(path=self._url.path.rstrip("/") + path),
            params=params,
            content=None if body is None else _encoded(body),
            headers={"Content-Type": f"application/{media}", "Accept": f"application/{accept}"},
            extensions={"sni_hostname": self._url.raw_host.decode()},
        )
        try:
            code, reply = self._patiently(request, writes=writes)
        except httpx.RequestError as error:
            message = f"{self._url} did not finish its answer ({type(error).__name__})."
            if writes:
                raise OutcomeUnknownError(message) from None
            # A silent server would cost each further resource the same wait.
            raise (UnavailableError if isinstance(error, httpx.TimeoutException) else ProviderError)(message) from None
        if code == 401:
            raise UnavailableError(
                "The cluster does not accept the target's credentials, which may have expired. "
                "An admin can enter new ones on the space's Targets tab."
            )
        if code >= 300:
            refusal = ApiError(code, reply)
            # A write can fail with a time-out or a storage error after it took effect.
            raise OutcomeUnknownError(str(refusal)) if writes and code >= 500 else refusal
        if not isinstance(reply, dict):
            raise ProviderError(f"{self._url} does not answer like a Kubernetes API server.")
        return reply

    @cached_property
    def _addresses(self) -> list[str]:
        return resolve(self._url.raw_host.decode())

    def _patiently(self, request: httpx.Request, *, writes: bool) -> tuple[int, Value]:
        """Try again for as long as a busy server asks for that. A write that got a 429 has had no effect."""
        waited = 0.0
        for retries_left in range(MOST_RETRIES, -1, -1):
            response, reply = self._exchange(request)
            code, asked = response.status_code, response.headers.get("Retry-After", "")
            if code != 429 and not (code >= 500 and asked and not writes):
                found = _WARNING.findall(response.headers.get("Warning", ""))
                self.warnings = [re.sub(r"\\(.)", r"\1", text) for text in found]
                return code, reply
            pause = retry_seconds(asked)
            if (waited := waited + pause) > LIMITS.busy_seconds or not retries_left:
                break
            while pause > 0:
                time.sleep(min(pause, 1))
                pause -= 1
                self._keep_going()
        if waited > LIMITS.busy_seconds:
            tried = f"It asks for a wait of {waited:.0f} s in all; {LIMITS.describe('busy_seconds')}"
        else:
            tried = f"It was asked {MOST_RETRIES + 1} times"
        raise UnavailableError(f"The cluster is too busy: {ApiError(code, reply).message.rstrip('.')}. {tried}.")

    def _exchange(self, request: httpx.Request) -> tuple[httpx.Response, Value]:
        response, content = self._connect(request), bytearray()
        try:
            for chunk in response.iter_bytes():
                content += chunk
                if len(content) > MAX_REPLY_BYTES:
                    if request.method == "GET":
                        raise ReplyTooLong(f"{self._url} sent a reply of more than {MAX_REPLY_BYTES // 2**20} MiB.")
                    raise httpx.DecodingError("too long")
        finally:
            response.close()
        try:
            return response, json.loads(content)
        except ValueError:
            return response, None

    def _connect(self, request: httpx.Request) -> httpx.Response:
        """Send the request to an address that `resolve` allowed. The certificate must still match the host name."""
        reason = "it has no address"
        for address in list(self._addresses):
            request.url = request.url.copy_with(host=address)
            try:
                return self._http.send(request, stream=True)
            except (httpx.ConnectError, httpx.ConnectTimeout) as error:
                reason = str(error) or "timed out"
                self._addresses.append(self._addresses.pop(0))
                if "CERTIFICATE_VERIFY_FAILED" in reason:
                    message = f"The certificate of {self._url} is not trusted; check CertificateAuthority: {reason}"
                    raise UnavailableError(message) from None
        raise UnavailableError(f"{self._url} cannot be reached: {reason}")


def _encoded(body: Value) -> bytes:
    # Escaping all that is not ASCII would write surrogate pairs, which YAML refuses.
    return _NOT_YAML.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(body, ensure_ascii=False)).encode()
