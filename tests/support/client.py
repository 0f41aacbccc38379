"""A small REST client for tests that talk to a running server."""

import time

import httpx

from functions.toolchains.kubernetes.types import TOOLCHAIN as KUBERNETES


class Client:
    """Paths are relative to the organization, unless they start with a slash: `spaces/dev`, `/me`."""

    def __init__(self, url, token, org):
        self.token = token
        self.org = org
        self._api = f"{url}/api/v1"

    def send(self, method, path, json=None, *, headers=None, **options) -> httpx.Response:
        url = self._api + (path if path.startswith("/") else f"/orgs/{self.org}/{path}")
        headers = {"Authorization": f"Bearer {self.token}", **(headers or {})}
        return httpx.request(
            method, url, json=json, headers=headers, timeout=90, trust_env=False, verify=False, **options
        )

    def ok(self, method, path, json=None, **options):
        """Return the JSON of a reply that has to be a success."""
        reply = self.send(method, path, json, **options)
        assert reply.is_success, f"{method} {path}: {reply.status_code} {reply.text[:500]}"
        return reply.json() if reply.content else None

    def create_unit(self, space, slug, text):
        """Create a unit, and its space if that is missing. Return the unit's path."""
        if self.send("GET", f"spaces/{space}").status_code == 404:
            self.ok("POST", "spaces", {"Slug": space})
        self.ok("POST", f"spaces/{space}/units", {"Slug": slug, "ToolchainType": KUBERNETES, "Data": text})
        return f"spaces/{space}/units/{slug}"

    def wait(self, run, seconds=120):
        deadline = time.monotonic() + seconds
        while run["Status"] in {"Queued", "Running"}:
            assert time.monotonic() < deadline, f"the run is still {run['Status']}"
            run = self.ok("GET", f"runs/{run['ID']}?wait=5")
        return run

    def run(self, *invocations, **fields):
        return self.wait(self.ok("POST", "runs", {"FunctionInvocations": invocations, **fields}))
