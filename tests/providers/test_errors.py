"""Secrets are taken out of the messages of a target."""

import pytest

from units.providers.errors import scrub


@pytest.mark.parametrize(
    ("secret", "message", "expected"),
    [
        ("hunter2", "user_hunter2x is refused", "user_(sensitive)x is refused"),
        ("a b/c", "GET /?p=a%20b%2Fc, Basic YSBiL2M=", "GET /?p=(sensitive), Basic (sensitive)"),
        ("t", "https://host cannot take 't'", "https://host cannot take '(sensitive)'"),
        ("on", "Connection refused for pin_on", "Connection refused for pin_(sensitive)"),
        (".*", "no match for .* here", "no match for (sensitive) here"),
    ],
)
def test_a_secret_is_masked_and_the_message_stays_readable(secret, message, expected):
    assert scrub(message, [secret]) == expected
    assert scrub(expected, [secret]) == expected, "a message passes through several layers that each scrub it"
