"""The console as the members of `acme` see it, with the workers' part done in this process."""

import re

from django.test import Client

from tests.factories import drain


def signed_in(api):
    """A browser of the user whom this API client acts as."""
    client = Client()
    client.force_login(api.actor.user)
    return client


class Pages:
    def __init__(self, api):
        self.client = signed_in(api)

    def read(self, address):
        reply = self.client.get(address)
        assert reply.status_code == 200
        return reply.text

    def press(self, address, **fields):
        """Post, work off what that queued, and return the address that it led to."""
        reply = self.client.post(address, fields)
        assert reply.status_code == 302, reply.text
        drain()
        return reply.url

    def buttons(self, address):
        """For each button, whether it is enabled."""
        found = re.findall(r"<button([^>]*)>(.*?)</button>", self.read(address), re.DOTALL)
        return {re.sub(r"<.*?>", "", label, flags=re.DOTALL).strip(): " disabled" not in tag for tag, label in found}
