"""Throttling guesses at passwords, tokens and invitation links, in rows that all web processes share."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta

from django.conf import settings
from django.utils import timezone
from django.utils.crypto import salted_hmac

from units.common.errors import Invalid, TooManyAttempts
from units.models import Actor, Attempt

# Multiples of the failures allowed to one address on one account. Above 1, so no one address can lock an account.
ACCOUNT_SHARE = 4
ADDRESS_SHARE = 10

# For each thing that failures are counted against, its multiple of HEDGEROW_FAILED_ATTEMPTS.
Counters = Mapping[tuple[str, ...], int]


def count_sign_in(*, username: str, address: str, known_browser: str | None) -> list[int]:
    """A browser that has signed in to this account before has a count of its own, which no stranger can use up."""
    if known_browser:
        return _count({("browser", known_browser): 1})
    return _count(
        {("pair", username, address): 1, ("account", username): ACCOUNT_SHARE, ("address", address): ADDRESS_SHARE}
    )


def count_password_check(*, actor: Actor) -> list[int]:
    return _count({("password", str(actor.person.pk)): 1})


def count_unknown_secret(*, address: str) -> None:
    """For tokens and links. They are too long to guess, so a right one is never held up by wrong ones."""
    _count({("secret", address): ADDRESS_SHARE})


@contextmanager
def counting_unknown_links(*, address: str) -> Iterator[None]:
    try:
        yield
    except Invalid as error:
        if error.field == "Link":
            count_unknown_secret(address=address)
        raise


def forgive(attempt_ids: list[int]) -> None:
    """Take back what was counted for an attempt that turned out right."""
    Attempt.objects.filter(pk__in=attempt_ids).delete()


def _count(counters: Counters) -> list[int]:
    """Count an attempt as failed before it is checked, so that parallel guesses cannot get past the limit."""
    allowed = {
        salted_hmac(__name__, ascii(counted), algorithm="sha256").hexdigest(): share * settings.HEDGEROW_FAILED_ATTEMPTS
        for counted, share in counters.items()
    }
    _require_room(allowed, own=[])  # so that a flood costs no writes
    now = timezone.now()
    Attempt.objects.filter(expires_at__lte=now).delete()
    expires_at = now + timedelta(seconds=settings.HEDGEROW_FAILED_ATTEMPT_SECONDS)
    own = [row.pk for row in Attempt.objects.bulk_create(Attempt(counter=c, expires_at=expires_at) for c in allowed)]
    try:
        _require_room(allowed, own)
    except TooManyAttempts:
        forgive(own)
        raise
    return own


def _require_room(allowed: Mapping[str, int], own: list[int]) -> None:
    now = timezone.now()
    newest_first = Attempt.objects.filter(expires_at__gt=now).exclude(pk__in=own).order_by("-expires_at")
    blocking = [
        row for counter, most in allowed.items() for row in newest_first.filter(counter=counter)[most - 1 : most]
    ]
    if blocking:
        raise TooManyAttempts(math.ceil((max(row.expires_at for row in blocking) - now).total_seconds()))
