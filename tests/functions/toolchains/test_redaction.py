"""The spellings in which a secret is found."""

import base64
import json
import random

import pytest

from functions.errors import EngineError
from functions.formats.yaml.dump import to_yaml
from functions.toolchains.redaction import REDACTED, Secret
from functions.toolchains.table import parse_config


def test_a_secret_is_found_however_it_is_written():
    rng = random.Random(5)
    for _ in range(60):
        value = "k" + "".join(rng.choices("abcXYZ019" * 3 + "'\"\\$é😀/+-: \n", k=rng.randint(8, 60))) + "z"
        secret = Secret(value)
        wrapped = [base64.encodebytes(f"{'u' * n}:{value}\n".encode()).decode() for n in (0, 1, 2, 50)]
        for text in (value, json.dumps(value), json.dumps(json.dumps(value)), to_yaml({"a": {"b": value}}), *wrapped):
            assert REDACTED in secret.scrub(text), (value, text)
            assert any(clue in text for clue in secret.clues)


@pytest.mark.parametrize(
    ("toolchain", "text"),
    [
        ("AppConfig/JSON", '{"pin": 73519046, "note": "is 73519046"}'),
        ("AppConfig/TOML", "pin = 73519046\n"),
        ("OpenTofu/HCL", 'locals {\n  pin = "73519046"\n}\n'),
    ],
)
def test_texts_still_parse(toolchain, text):
    scrubbed = Secret("73519046").scrub_config(toolchain, text)
    assert "73519046" not in scrubbed
    assert parse_config(toolchain, scrubbed).resources


def test_a_value_given_in_base64_is_also_found_plain():
    assert Secret(base64.b64encode(b"hunter2-x").decode()).scrub({"a": ["is hunter2-x."]}) == {"a": [f"is {REDACTED}."]}


@pytest.mark.parametrize("value", ["short", " " * 9, "hedgerow", "x" * 20_000])
def test_unfit_values_are_refused(value):
    with pytest.raises(EngineError):
        Secret(value)
