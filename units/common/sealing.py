"""Encrypting credentials and state. The first of the keys seals, and any of them opens."""

import base64
import hashlib
import json
from functools import lru_cache
from typing import Any

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.conf import settings

from units.common.errors import Conflict
from units.models import Source, Target
from units.providers.records import Json


class WrongKey(Conflict):
    def __init__(self) -> None:
        super().__init__(
            "Stored credentials or state cannot be decrypted: the key that encrypted them is missing. The operator "
            "must add it to HEDGEROW_ENCRYPTION_KEYS, or restore the file encryption-key in the data folder."
        )


def seal(value: object) -> str:
    return _cipher().encrypt(json.dumps(value).encode()).decode()


def unseal(sealed: str) -> Any:
    try:
        return json.loads(_cipher().decrypt(sealed))
    except InvalidToken:
        raise WrongKey from None


def seal_credentials(record: Source | Target, credentials: Json) -> None:
    """Only the names of those that are set stay readable. Does not save the record."""
    record.sealed_credentials = seal(credentials)
    record.credential_names = sorted(name for name, value in credentials.items() if value)


def _cipher() -> MultiFernet:
    return _cipher_of(*settings.HEDGEROW_ENCRYPTION_KEYS)


@lru_cache(maxsize=1)
def _cipher_of(*keys: str) -> MultiFernet:
    digests = (hashlib.sha256(key.encode()).digest() for key in keys)
    return MultiFernet([Fernet(base64.urlsafe_b64encode(digest)) for digest in digests])
