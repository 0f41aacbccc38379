"""A client that outlasts outages, as a careful script does."""

import contextlib
import time

import httpx

from tests.support.client import Client

PATIENCE_SECONDS = 180


def until(answer, what):
    """The first answer that is not None or False."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while (found := answer()) is None or found is False:
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(0.3)
    return found


class PatientClient(Client):
    """It follows the server from port to port, and repeats a request until it is answered."""

    def __init__(self, server, client):
        super().__init__(server.url, client.token, client.org)
        self._server = server

    def attempt(self, method, path, json=None, **options):
        """The reply, or None if nobody can tell whether the request took effect."""
        url = until(lambda: self._server.url, "the server")
        with contextlib.suppress(httpx.TransportError):
            reply = Client(url, self.token, self.org).send(method, path, json, **options)
            if reply.status_code != 503:
                assert not reply.is_server_error, f"{method} {path}: {reply.status_code} {reply.text[:500]}"
                return reply
        return None

    def send(self, method, path, json=None, **options):
        return until(lambda: self.attempt(method, path, json, **options), f"{method} {path}")

    def accepted(self, path, json):
        """The reply to a POST, or None if the present state forbids it."""
        reply = self.send("POST", path, json)
        assert reply.is_success or reply.status_code == 409, f"POST {path}: {reply.status_code} {reply.text[:500]}"
        return reply.json() if reply.is_success else None

    def settled(self, path):
        """A change set or a release, once none of its gates waits for a worker."""
        return until(lambda: not (found := self.ok("GET", path))["PendingGates"] and found, f"the checks of {path}")

    def wait(self, run, seconds=PATIENCE_SECONDS):
        return super().wait(run, seconds)

    def finish(self, run):
        ended = self.wait(run)
        assert ended["Status"] == "Succeeded", (ended, self.ok("GET", f"runs/{run['ID']}/results?limit=3"))
        return ended

    def every(self, path):
        found, query = [], "limit=1000"
        while query:
            page = self.ok("GET", f"{path}?{query}")
            found += page["Results"]
            query = page["Next"] and page["Next"].partition("?")[2]
        return found
