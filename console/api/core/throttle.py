"""The rate limit: calls per minute for each token, or for each signed-in user."""

import contextlib
import fcntl
import math
import os
import struct
import time
from typing import TYPE_CHECKING

from django.conf import settings
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle

from console.api.core.problems import Problem

if TYPE_CHECKING:
    from rest_framework.views import APIView

_WINDOW = struct.Struct("dQ")  # When the minute began, and the calls since.


def count_call(caller: str, now: float) -> float:
    """Count a call. Return 0 if it may go ahead, or else the seconds until one may.

    The count is a few bytes in a locked file: all web processes on a machine share it, and the database is spared.
    """
    folder = settings.DATA_DIR / "rates"
    folder.mkdir(exist_ok=True)
    descriptor = os.open(folder / caller, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        began, calls = _WINDOW.unpack(os.read(descriptor, _WINDOW.size).ljust(_WINDOW.size, b"\0"))
        if abs(now - began) >= 60:
            began, calls = now, 0
        if calls >= settings.HEDGEROW_API_CALLS_PER_MINUTE:
            return float(began + 60 - now)
        os.pwrite(descriptor, _WINDOW.pack(began, calls + 1), 0)
        return 0
    finally:
        os.close(descriptor)


class CallerThrottle(BaseThrottle):
    def allow_request(self, request: Request, view: "APIView") -> bool:
        if not request.user.is_authenticated:
            return True  # A count shared by all anonymous callers would let one block everyone's invitations.
        caller = f"token-{request.auth.pk}" if request.auth else f"user-{request.user.pk}"
        with contextlib.suppress(OSError):  # A full disk should not stop reads.
            if seconds := math.ceil(count_call(caller, time.time())):
                limit = settings.HEDGEROW_API_CALLS_PER_MINUTE
                detail = f"More than {limit} calls in a minute (HEDGEROW_API_CALLS_PER_MINUTE). Wait {seconds} s."
                raise Problem(429, detail, headers={"Retry-After": str(seconds)})
        return True
