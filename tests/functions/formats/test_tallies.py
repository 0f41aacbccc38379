"""The quick count refuses a crowded text before it is read, and never one that the reader would take."""

import random

import pytest

from functions.errors import ParseError
from functions.formats import spliced
from functions.limits import LIMITS
from functions.toolchains.table import get_toolchain, parse_config
from tests.functions.formats import samples_flat, samples_tree

GENERATORS = samples_flat.GENERATORS | samples_tree.GENERATORS
NOISE = [*",=\"'#;\\\n {}[]", "\r\n", '"""', "'''", "${", "<<E\n", "/*", "*/", "//", "==", ",,,,", "\na=1\na=1\n"]
CROWDED = {
    "AppConfig/JSON": '{"a,b": /* c */ [' + "1," * 50 + "1]}",
    "AppConfig/TOML": "# it's\n" + "".join(f'a{n} = "x"\n' for n in range(50)),
    "OpenTofu/HCL": 'locals {\n  b = "${var.c}"\n  a = [' + "1," * 50 + "]\n}\n",
    "AppConfig/Env": "# note\n" + "A='b'\n" * 50,
    "AppConfig/INI": "[a]\n" + "b = 1\n  c\n" * 50,
    "AppConfig/Properties": "a = \\\r\n b\r\n" * 50,
}


@pytest.mark.parametrize("toolchain", CROWDED)
def test_a_crowded_text_is_not_read(monkeypatch, toolchain):
    monkeypatch.setitem(vars(LIMITS), "nodes", 40)
    monkeypatch.setattr(get_toolchain(toolchain).parse, "read", None)
    with pytest.raises(ParseError, match=r"line \d+.*too many nodes"):
        parse_config(toolchain, CROWDED[toolchain])


def is_refused(toolchain, text):
    try:
        parse_config(toolchain, text)
    except ParseError:
        return True
    return False


@pytest.mark.parametrize("toolchain", CROWDED)
def test_only_what_the_reader_refuses_is_refused(monkeypatch, toolchain):
    rng, tallies, counted = random.Random(7), get_toolchain(toolchain).parse.tallies, 0
    monkeypatch.setattr(spliced, "refuse_if_crowded", lambda *_: None)
    for _ in range(400):
        text = GENERATORS[toolchain](rng).removeprefix("\ufeff")
        for at in rng.choices(range(len(text) + 1), k=rng.randrange(3)):
            text = text[:at] + rng.choice(NOISE) + text[at:]
        crowded_at = [
            most for most in range(1, 40) if any(each.offset_past(text, most) is not None for each in tallies)
        ]
        if crowded_at:
            counted += 1
            monkeypatch.setitem(vars(LIMITS), "nodes", max(crowded_at))
            assert is_refused(toolchain, text), text
    assert counted > 100
