"""Encrypting credentials and state. The first of the keys seals, and any of them opens."""

import base64
import hashlib
import json
from typing import Any

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.conf import settings

from units.common.errors import Conflict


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


def _cipher() -> MultiFernet:
    digests = (hashlib.sha256(key.encode()).digest() for key in settings.HEDGEROW_ENCRYPTION_KEYS)
    return MultiFernet([Fernet(base64.urlsafe_b64encode(digest)) for digest in digests])
