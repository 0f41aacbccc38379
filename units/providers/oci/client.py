"""One repository of a registry, by the OCI distribution protocol."""

import json
import re
from dataclasses import dataclass
from typing import Self

import httpx

from functions.limits import LIMITS
from functions.values import Value, lookup
from units.providers.downloads import NoTLSError, Reply, Web, basic, followed, origin
from units.providers.errors import OutcomeUnknownError, ProviderError, UnavailableError, scrub
from units.providers.oci.names import DIGEST, TAG, Repository, digest_of
from units.providers.records import Json

MANIFEST = "application/vnd.oci.image.manifest.v1+json"
# A registry answers 404 for a manifest of a type that was not asked for, and the tag would then look free.
_ANY_MANIFEST = (
    f"{MANIFEST}, application/vnd.oci.image.index.v1+json, application/vnd.docker.distribution.manifest.v2+json, "
    "application/vnd.docker.distribution.manifest.list.v2+json"
)
_PARAMETER = re.compile(r'(\w+)=(?:"([^"]*)"|([^\s,]*))')
MOST_PAGES = 1000


class UnusableBlobError(ProviderError):
    """Asking again would not help."""


@dataclass(frozen=True)
class Manifest:
    digest: str  # worked out from the bytes, not taken from a header
    content: bytes
    body: Json

    @property
    def layers(self) -> list[Json]:
        layers = self.body.get("layers")
        return [each for each in layers if isinstance(each, dict)] if isinstance(layers, list) else []


class Registry:
    """Methods raise ProviderError. Making one opens no connection."""

    def __init__(
        self,
        repository: Repository,
        *,
        username: str = "",
        password: str = "",
        plain_http: bool = False,
        authority: str | None = None,
    ) -> None:
        self.repository = repository
        self._url = httpx.URL(f"{'http' if plain_http else 'https'}://{repository.server}/v2/{repository.name}/")
        self._login = basic(username, password) if username or password else ""
        self._secrets = [password, self._login.removeprefix("Basic ")]
        self._authorization = ""
        self._web = Web(authority)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._web.close()

    def tags(self) -> list[str]:
        """From every page, in the registry's order. A repository that does not exist has none."""
        tags: dict[str, None] = {}
        url, seen, size = self._url.join("tags/list"), set[httpx.URL](), 0
        while url not in seen and len(seen) < MOST_PAGES:
            seen.add(url)
            reply = self._request("GET", url, limit=LIMITS.registry_reply_bytes - size)
            if reply.status == 404 and len(seen) == 1:
                return []
            listed = self._json(self._accepted(reply, "list the tags")).get("tags")
            if isinstance(listed, list):
                tags |= dict.fromkeys(tag for tag in listed if isinstance(tag, str))
            size += len(reply.content)
            if not (link := httpx.Response(200, headers=reply.headers).links.get("next")):
                return list(tags)
            url = followed(reply.url, link["url"])
        raise ProviderError(f"The list of the tags of {self.repository} does not end.")

    def manifest(self, reference: str) -> Manifest | None:
        """Of a tag or a digest. None if it is not there."""
        reply = self._request("GET", self._manifest_url(reference), headers={"Accept": _ANY_MANIFEST})
        if reply.status == 404:
            return None
        digest = digest_of(self._accepted(reply, f"send {reference}").content)
        promised = reference if DIGEST.fullmatch(reference) else reply.headers.get("Docker-Content-Digest", "")
        if DIGEST.fullmatch(promised) and promised != digest:
            raise ProviderError(f"The manifest {reference} of {self.repository} does not match its digest {promised}.")
        return Manifest(digest, reply.content, self._json(reply))

    def blob(self, descriptor: Json, *, limit: int, limit_text: str) -> bytes:
        """The bytes that an entry of a manifest describes, checked against its digest."""
        digest, size = str(descriptor.get("digest")), descriptor.get("size")
        if not DIGEST.fullmatch(digest):
            raise UnusableBlobError(
                f"A manifest of {self.repository} names {digest!a:.80}, which is not a SHA-256 digest."
            )
        if isinstance(size, int) and size > limit:
            raise UnusableBlobError(f"The layer {digest} of {self.repository} has {size:,} bytes; {limit_text}.")
        reply = self._request("GET", self._url.join(f"blobs/{digest}"), limit=limit, limit_text=limit_text)
        if reply.status == 404:
            raise UnusableBlobError(f"The layer {digest} of {self.repository} is missing.")
        if digest_of(self._accepted(reply, f"send the layer {digest}").content) != digest:
            raise UnusableBlobError(f"The layer {digest} of {self.repository} does not match its digest.")
        return reply.content

    def push_blob(self, content: bytes) -> None:
        digest = digest_of(content)
        if self._request("HEAD", self._url.join(f"blobs/{digest}")).status == 200:
            return
        # An upload's address has a query of its own, which must be kept as it is.
        url = self._start_upload()
        url = url.copy_with(query=b"&".join(filter(None, [url.query, f"digest={digest}".encode()])))
        headers = {"Content-Type": "application/octet-stream"}
        self._accepted(self._request("PUT", url, headers=headers, content=content), "take the upload")

    def push_manifest(self, reference: str, content: bytes) -> None:
        """Raises OutcomeUnknownError if the tag may have moved."""
        reply = self._request("PUT", self._manifest_url(reference), headers={"Content-Type": MANIFEST}, content=content)
        try:
            self._accepted(reply, f"set the tag {reference}")
        except ProviderError as error:
            raise (OutcomeUnknownError(str(error)) if reply.status >= 500 else error) from None

    def check_push(self) -> None:
        """Raises unless the credentials may push. It starts an upload, and gives that up."""
        self._request("DELETE", self._start_upload())

    def _start_upload(self) -> httpx.URL:
        reply = self._accepted(self._request("POST", self._url.join("blobs/uploads/")), "start an upload")
        if "Location" not in reply.headers:
            raise ProviderError(f"{origin(self._url)} does not answer like an OCI registry.")
        return followed(reply.url, reply.headers["Location"])

    def _manifest_url(self, reference: str) -> httpx.URL:
        if not (TAG.fullmatch(reference) or DIGEST.fullmatch(reference)):
            raise ProviderError(f"{reference!a:.140} is neither a tag nor a digest.")
        return self._url.join(f"manifests/{reference}")

    def _request(
        self,
        method: str,
        url: httpx.URL,
        *,
        headers: dict[str, str] | None = None,
        content: bytes | None = None,
        limit: int | None = None,
        limit_text: str = "",
    ) -> Reply:
        """Signs in when the registry asks for that, which it does again when a token has expired or is too weak."""

        def send() -> Reply:
            return self._web.request(
                method,
                url,
                headers=headers,
                content=content,
                authorization={origin(self._url): self._authorization},
                limit=LIMITS.registry_reply_bytes if limit is None else limit,
                limit_text=limit_text or LIMITS.describe("registry_reply_bytes"),
            )

        try:
            reply = send()
        except NoTLSError as error:
            raise NoTLSError(f"{error}. For a registry without TLS, set PlainHTTP.") from None
        # Only the registry itself may ask, and not a server that it redirects to.
        if reply.status != 401 or origin(reply.url) != origin(self._url):
            return reply
        challenge = reply.headers.get("WWW-Authenticate", "")
        if bearer := re.search(r"(?i)(?:^|,\s*)bearer\s(.*)", challenge):
            self._authorization = self._token(bearer[1], "pull" if method in ("GET", "HEAD") else "pull,push")
        else:
            self._authorization = self._login
        return send()

    def _token(self, challenge: str, actions: str) -> str:
        asked: dict[str, str] = {}
        for name, quoted, bare in _PARAMETER.findall(challenge):
            asked.setdefault(name.lower(), quoted or bare)
        realm = followed(self._url, asked.get("realm", ""))
        params = {"service": asked.get("service"), "scope": f"repository:{self.repository.name}:{actions}"}
        trusted = _same_domain(self._url.host, realm.host)
        reply = self._web.request(
            "GET",
            realm.copy_merge_params({name: value for name, value in params.items() if value}),
            authorization={origin(realm): self._login} if trusted else {},
            limit=LIMITS.registry_reply_bytes,
            limit_text=LIMITS.describe("registry_reply_bytes"),
        )
        if self._login and not trusted and reply.status in (401, 403):
            raise UnavailableError(
                f"{origin(self._url)} signs in at {origin(realm)}. Credentials are not sent to another domain."
            )
        body = self._json(self._accepted(reply, "give a token"))
        token = body.get("token") or body.get("access_token")
        if not isinstance(token, str) or not re.fullmatch(r"[!-~]+", token):
            raise ProviderError(f"{origin(realm)} sent no token.")
        self._secrets.append(token)
        return f"Bearer {token}"

    def _accepted(self, reply: Reply, action: str) -> Reply:
        if 200 <= reply.status < 300:
            return reply
        said = f"HTTP {reply.status}"
        if words := " ".join(scrub(_complaint(reply), self._secrets).split())[:300]:
            said += f": {words}"
        if reply.status in (401, 403):
            advice = "Check the credentials, and what they may do there" if self._login else "It needs credentials"
            raise UnavailableError(f"{self.repository} refuses to {action} ({said}). {advice}.")
        raise ProviderError(f"{self.repository} does not {action} ({said}).")

    def _json(self, reply: Reply) -> Json:
        if not isinstance(body := _parsed(reply), dict):
            raise ProviderError(f"{origin(reply.url)} does not answer like an OCI registry.")
        return body


def _parsed(reply: Reply) -> Value:
    try:
        return json.loads(reply.content)
    except (ValueError, RecursionError):
        return None


def _complaint(reply: Reply) -> str:
    """Only the protocol's own form of an error is passed on, so that a message cannot show another server's pages."""
    body = _parsed(reply)
    return str(lookup(body, ("errors", 0, "message")) or lookup(body, ("errors", 0, "code")) or "")


def _same_domain(registry: str, realm: str) -> bool:
    """Docker Hub signs in at a sibling of the registry's host, and GitLab at its parent."""
    parent = registry.partition(".")[2]
    is_domain = "." in parent and not parent.rpartition(".")[2].isdecimal()
    return realm == registry or (is_domain and parent in (realm, realm.partition(".")[2]))
