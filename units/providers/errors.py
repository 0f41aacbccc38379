"""What drivers raise, and the one place where secrets are taken out of messages."""

import base64
import json
import re
from collections.abc import Iterable
from urllib.parse import quote

from functions.text.storable import storable_text
from functions.values import SENSITIVE, Value, leaves
from units.providers.records import Failure

MASK = SENSITIVE
SHORTEST_DISTINCTIVE = 4  # a shorter secret would be found inside the words of any text


class ProviderError(Exception):
    """The target refused or failed. The message is for the user."""


class OutcomeUnknownError(ProviderError):
    """A call may or may not have taken effect, as after a timeout. The next run reads it back."""


class UnavailableError(ProviderError):
    """The target cannot be reached, or refuses the credentials. No resource is to blame, and no other is tried."""


class SettingError(ProviderError):
    """A field of a target's Config or Credentials, or of a query, is wrong."""

    def __init__(self, field: str, reason: str) -> None:
        super().__init__(f"{field}: {reason}")
        self.field, self.reason = field, reason


class CheckError(ProviderError):
    """The text cannot be applied as it is."""

    def __init__(self, failures: list[Failure]) -> None:
        places = ((f"line {f['Line']}" if f["Line"] else "", f["Resource"], f["Path"], f["Reason"]) for f in failures)
        super().__init__("; ".join(": ".join(filter(None, place)) for place in places))
        self.failures = failures


class DestructiveError(ProviderError):
    """The apply would replace or delete something, and nobody has agreed to that."""


class StalePlanError(DestructiveError):
    """The plan that is being applied no longer shows what would happen."""

    def __init__(self, moved: str) -> None:
        super().__init__(f"The target has changed since the plan was made: {moved}. Plan again.")


class OccupiedError(ProviderError):
    """The apply would take over something that is on the target already, and that is not allowed."""


def scrub(message: str, secrets: Iterable[Value]) -> str:
    """The message without any text found in `secrets`, also as URLs, JSON, Python and base64 spell it."""
    texts = {text for _, text in leaves(list(secrets)) if isinstance(text, str) and text.strip()}
    texts |= {line.strip() for text in texts for line in text.splitlines() if len(line.strip()) >= 16}
    spellings = set(texts)
    for text in texts:
        raw = text.encode(errors="replace")
        spellings |= {quote(raw, safe=""), json.dumps(text)[1:-1], repr(text)[1:-1], base64.b64encode(raw).decode()}
        spellings.add(raw.decode("latin-1"))  # how an HTTP reply without a charset is read
    for spelling in sorted(spellings, key=len, reverse=True):
        if len(spelling) >= SHORTEST_DISTINCTIVE:
            message = message.replace(spelling, MASK)
        else:
            message = re.sub(rf"(?<![A-Za-z0-9]){re.escape(spelling)}(?![A-Za-z0-9])", MASK, message)
    return storable_text(message)
