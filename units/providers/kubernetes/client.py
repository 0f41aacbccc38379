"""Requests to one API server, and its refusals in plain words."""

import json
from functools import cached_property

import httpx

from functions.values import Value, lookup
from units.providers.addresses import resolve
from units.providers.errors import OutcomeUnknownError, ProviderError, UnavailableError
from units.providers.kubernetes.settings import tls_context
from units.providers.records import Json

TIMEOUT = httpx.Timeout(40, connect=10)  # longer than the 30 s that admission webhooks may take
MAX_REPLY_BYTES = 64 * 2**20
_MEANINGS = {
    403: "The cluster forbids this",
    429: "The cluster is too busy",
}


class ApiError(ProviderError):
    """The API server answered with an error status."""

    def __init__(self, code: int, status: Value) -> None:
        self.code, self.status = code, status
        self.message = str(lookup(status, ("message",)) or f"HTTP {code}")[:4000]
        self.causes: list[Json] = lookup(status, ("details", "causes")) or []
        meaning = "The server redirects, and redirects are not followed" if code < 400 else _MEANINGS.get(code)
        super().__init__(f"{meaning}: {self.message}" if meaning else self.message)


class Client:
    def __init__(self, config: Json, credentials: Json) -> None:
        self._url = httpx.URL(config["Server"])
        headers = {"Host": self._url.netloc.decode(), "Accept": "application/json", "User-Agent": "hedgerow"}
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

    def request(self, method: str, path: str, body: Value = None, media: str = "json", **params: str) -> Value:
        writes = method != "GET" and "dryRun" not in params
        request = self._http.build_request(
            method,
            self._url.copy_with(path=self._url.path.rstrip("/") + path),
            params=params,
            content=None if body is None else json.dumps(body, ensure_ascii=False).encode(),
            headers={"Content-Type": f"application/{media}"},
            extensions={"sni_hostname": self._url.raw_host.decode()},
        )
        try:
            code, reply = self._exchange(request)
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

    def _exchange(self, request: httpx.Request) -> tuple[int, Value]:
        response, content = self._connect(request), bytearray()
        try:
            for chunk in response.iter_bytes():
                content += chunk
                if len(content) > MAX_REPLY_BYTES:
                    raise httpx.DecodingError("too long")
        finally:
            response.close()
        try:
            return response.status_code, json.loads(content)
        except ValueError:
            return response.status_code, None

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
