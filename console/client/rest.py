"""The Python client. docs/reference/python-client.md describes it."""

import re
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

from console.client import settings
from console.client.errors import NotConfigured, RunFailed, ServerError, TimedOut, Unreachable

if TYPE_CHECKING:
    import httpx

Record = dict[str, Any]
Watcher = Callable[[Record], object]

API = "/api/v1"
OUTAGE_SECONDS = 60  # How long a wait puts up with a server that is away, as for a restart.
# The routes on which a repeated POST with the same Idempotency-Key gets the first run back.
KEYED = re.compile(
    r"/orgs/[^/]+/(runs|upgrades|(spaces/[^/]+/units/[^/]+/)?(plan|apply|refresh|destroy)"
    r"|(spaces/[^/]+/)?starter-set/preview"
    r"|spaces/[^/]+/(promote|upgrade|units/[^/]+/upgrade|sources/[^/]+/sync|releases(/[^/]+/(plan|apply|rollback))?))"
)


def route(*parts: object) -> str:
    """Join names into a path. Each stays one segment, whatever it holds: `route("spaces", space, "units")`."""
    segments = (quote(str(part), safe="", errors="surrogateescape") for part in parts)
    return "/".join(each.replace(".", "%2E") if each in (".", "..") else each for each in segments)


class Client:
    """A connection to one server, with one token.

    A path is relative to the organization (`spaces/dev`) unless it starts with a slash (`/me`). What is not given comes
    from HEDGEROW_URL, HEDGEROW_TOKEN and HEDGEROW_ORG, and then from what `hedge login` saved.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        org: str | None = None,
        *,
        timeout: float = 120,
        retries: int = 3,
    ) -> None:
        from console.client.transport import Transport  # noqa: PLC0415  httpx would double the start-up of `--help`.

        login = settings.resolve(url, token, org)
        self.url, self._org = login.url, login.org
        self._transport = Transport(login.url, login.token, timeout=timeout, retries=retries)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._transport.close()

    @property
    def org(self) -> str:
        """The organization that was named, or else the caller's only one."""
        if not self._org:
            slugs = [each["Slug"] for each in self.get("/me")["Organizations"]]
            if len(slugs) != 1:
                choice = f"Set HEDGEROW_ORG to one of: {', '.join(slugs)}." if slugs else "This token reaches none."
                raise NotConfigured(f"No organization is chosen. {choice}")
            self._org = slugs[0]
        return self._org

    def request(
        self,
        method: str,
        path: str,
        json: Any = None,
        *,
        params: Mapping[str, Any] | None = None,
        content: bytes | None = None,
        headers: Mapping[str, str] | None = None,
        repeatable: bool = False,
    ) -> "httpx.Response":
        """Send anything, and return the successful reply. `repeatable` says that sending it twice does no harm."""
        method = method.upper()
        path, _, query = self._below_api(path).partition("?")
        given = {name: _spelled(value) for name, value in (params or {}).items() if value is not None}
        pairs = [pair for pair in parse_qsl(query, keep_blank_values=True) if pair[0] not in given] + [*given.items()]
        sent = {name.lower(): value for name, value in (headers or {}).items()}
        if method == "POST" and KEYED.fullmatch(path):
            repeatable = bool(sent.setdefault("idempotency-key", str(uuid.uuid4())))
        url = f"{self.url}{API}{path}" + (f"?{urlencode(pairs, errors='surrogateescape')}" if pairs else "")
        repeatable = repeatable or method in ("GET", "HEAD")
        return self._transport.send(method, url, repeatable=repeatable, json=json, content=content, headers=sent)

    def get(self, path: str, /, **params: Any) -> Any:
        return self.decode(self.request("GET", path, params=params))

    def post(self, path: str, body: Any = None, /, **params: Any) -> Any:
        return self.decode(self.request("POST", path, {} if body is None else body, params=params))

    def put(self, path: str, body: Any, /, **params: Any) -> Any:
        return self.decode(self.request("PUT", path, body, params=params))

    def patch(self, path: str, body: Any, /, **params: Any) -> Any:
        return self.decode(self.request("PATCH", path, body, params=params))

    def delete(self, path: str, body: Any = None, /, **params: Any) -> Any:
        return self.decode(self.request("DELETE", path, body, params=params))

    def each(self, path: str, /, **params: Any) -> Iterator[Record]:
        """Every record of a list, fetched page by page as it is needed."""
        while True:
            page = self.get(path, **params)
            if not isinstance(page, dict) or "Results" not in page:
                raise NotConfigured(f"{path} is not a list.")
            yield from page["Results"]
            if not page.get("Next") or (following := dict(parse_qsl(urlsplit(page["Next"]).query))) == params:
                return
            # Only the link's query is taken: behind a proxy its host may be wrong, and the token goes to no other.
            params = following

    def start(self, path: str, body: Any = None, *, key: str | None = None) -> Record:
        """POST to a route that queues a run, and return the run. `key` makes a repeat by a later process harmless."""
        headers = {"Idempotency-Key": key} if key else None
        run: Record = self.decode(self.request("POST", path, body or {}, headers=headers))
        return run

    def wait(
        self, run: Record, *, timeout: float | None = None, watch: Watcher | None = None, check: bool = True
    ) -> Record:
        """Return the run once it has ended; with `check`, raise RunFailed unless it succeeded."""
        run = self.poll(
            route("runs", run["ID"]),
            lambda run: run["Status"] not in ("Queued", "Running"),
            timeout=timeout,
            watch=watch,
            wait=1,
        )
        if check and run["Status"] != "Succeeded":
            raise RunFailed(run)
        return run

    def poll(
        self,
        path: str,
        until: Callable[[Record], object],
        *,
        timeout: float | None = None,
        watch: Watcher | None = None,
        **params: Any,
    ) -> Record:
        """Get a record about once a second, until it passes a test. `watch` sees each state of it."""
        began = answered = time.monotonic()
        record: Record = {}
        pause = 0.125
        while True:
            asked = time.monotonic()
            try:
                record = dict(self.get(path, **params))
            except (Unreachable, ServerError):
                if time.monotonic() - answered > OUTAGE_SECONDS:
                    raise
            else:
                answered = time.monotonic()
                if watch:
                    watch(record)
                if until(record):
                    return record
            if timeout is not None and time.monotonic() - began >= timeout:
                raise TimedOut(f"Gave up waiting for {path} after {timeout:g} s. The work goes on.", record)
            pause = min(pause * 2, 1)
            time.sleep(max(0, asked + pause - time.monotonic()))

    @staticmethod
    def decode(reply: "httpx.Response") -> Any:
        """The JSON of a reply, or None if it is empty."""
        try:
            return reply.json() if reply.content else None
        except ValueError:
            kind = reply.headers.get("Content-Type", "no type")
            raise Unreachable(f"{reply.url.copy_with(query=None)} answered with {kind}, not with JSON.") from None

    def _below_api(self, path: str) -> str:
        if re.match(r"[A-Za-z][\w+.-]*://|//", path):
            if not path.startswith(f"{self.url}{API}/"):
                raise NotConfigured(f"{path} is not under {self.url}{API}, and the token is sent nowhere else.")
            path = path.removeprefix(self.url)
        if path.startswith("/"):
            return path.removeprefix(API) if path.startswith(f"{API}/") else path
        return f"/{route('orgs', self.org)}/{path}".removesuffix("/")


def _spelled(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
