"""Seeded random edits to randomly written JSON, Properties, INI and Env, checked by independent readers."""

import os
import random
import re

import pytest

from functions.errors import ParseError
from functions.toolchains.table import parse_config
from functions.values import as_text, canonical, leaves, lookup
from tests.functions.formats.samples_flat import ENV, GENERATORS, INI, JSON, PROPERTIES, READERS
from tests.functions.helpers import open_unit

SEEDS = range(12 * int(os.environ.get("PROPERTY_ROUNDS", "25")))
SCALARS = [
    *("plain", "", " lead", "trail ", "a #b", "a ; b", "a#b", "a=b", "=x", ":x", "$HOME", "it's", 'say "hi"', '"q"'),
    *("C:\\new\\", "\\\\host", "café 🎉", "tab\there", "one\ntwo", "\none\nthree\ntwo>=2", "a,x,c", 7, -1, True, "007"),
]
NEW_PLACES = {
    PROPERTIES: [("new",), ("db", "new"), ("k1", "new"), ("a b", "c=d")],
    INI: [("new",), ("main", "new"), ("db", "pool", "new"), ("fresh", "new")],
    ENV: [("NEW",), ("configHub", "new")],
}
OPENS_ENTRY = re.compile(r"\s*(?:export |\[|k\d|db\.|configHub|two\\ words|new|a\\ b)", re.IGNORECASE)


def name_of(place):
    return ".".join(filter(None, place))


def lines_of(text):
    """Each line with its break, which only the last may lack."""
    return re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text.removeprefix("\ufeff"))


def differing_lines(old, new):
    """What is left of both texts without the lines that they share at either end."""
    eol = re.search(r"\r\n?|\n|$", old)[0] or "\n"
    before, after = (lines_of(text if old.endswith(eol) else text + eol) for text in (old, new))
    for end in (0, -1):
        while before and after and before[end] == after[end]:
            del before[end], after[end]
    return before, after


@pytest.mark.parametrize("toolchain", [PROPERTIES, INI, ENV])
def test_a_line_format_changes_one_entry_and_nothing_else(toolchain):
    for seed in SEEDS:
        rng = random.Random(seed)
        text = GENERATORS[toolchain](rng)
        for _ in range(4):
            expected, unit = READERS[toolchain](text), open_unit(text, toolchain)
            [resource] = unit.resources
            present = dict(leaves(resource.data))
            assert {name_of(place): as_text(value) for place, value in present.items()} == expected, (seed, text)
            place = rng.choice([*present, *NEW_PLACES[toolchain]])
            old = expected.pop(name_of(place), None)
            if place in present and rng.random() < 0.3:
                resource.delete(place)
            else:
                resource.set(place, value := rng.choice(SCALARS))
                expected[name_of(place)] = as_text(value)
            result = unit.flush().text
            assert READERS[toolchain](result) == expected, (seed, text, result)
            assert result.startswith("\ufeff") == text.startswith("\ufeff")
            lost = "".join(differing_lines(text, result)[0])
            if old is None:
                assert not lost.strip(), (seed, text, result)
            else:
                assert "note" not in lost
                assert sum(bool(OPENS_ENTRY.match(line)) for line in lines_of(lost)) <= 1, (seed, text, result)
            text = result


def random_json(rng, depth=2):
    if depth and rng.random() < 0.4:
        items = [random_json(rng, depth - 1) for _ in range(rng.randrange(3))]
        return rng.choice([items, dict(zip(["a", 'b "c"'], items, strict=False))])
    return rng.choice([*SCALARS, None, 1.5, 2**70])


def places_in(value, place=()):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (*place, key)
            yield from places_in(value[key], (*place, key))
        yield (*place, "new" if isinstance(value, dict) else len(value))


def test_json_changes_one_value_and_nothing_else():
    for seed in SEEDS:
        rng = random.Random(seed)
        text = GENERATORS[JSON](rng)
        for _ in range(4):
            expected, unit = READERS[JSON](text), open_unit(text, JSON)
            [resource] = unit.resources
            assert canonical(resource.data) == canonical(expected)
            place = rng.choice([*places_in(expected)])
            parent, key, value = lookup(expected, place[:-1]), place[-1], random_json(rng)
            exists = key in (parent if isinstance(parent, dict) else range(len(parent)))
            old, deleting = lookup(expected, place), exists and rng.random() < 0.3
            if deleting:
                resource.delete(place)
                del parent[key]
            elif isinstance(parent, list) and (not exists or rng.random() < 0.5):
                resource.insert(place, value)
                parent.insert(key, value)
                exists = False
            else:
                resource.set(place, value)
                parent[key] = value
            result = unit.flush().text
            assert canonical(READERS[JSON](result)) == canonical(expected), (seed, text, result)
            if not exists:
                rest = iter(result)
                assert all(character in rest for character in text if not character.isspace()), (seed, text, result)
            if not (deleting or isinstance(old, dict | list)) and exists:
                assert len(differing_lines(text, result)[0]) <= 1, (seed, text, result)
            if deleting and parent and not isinstance(old, dict | list):
                assert len(differing_lines(text, result)[0]) <= 2, (seed, text, result)
            text = result


@pytest.mark.parametrize("toolchain", GENERATORS)
def test_damaged_text_is_read_or_refused_with_its_place(toolchain):
    refusals = []
    for seed in SEEDS:
        rng = random.Random(seed)
        characters = list(GENERATORS[toolchain](rng))
        for _ in range(4):
            characters.insert(rng.randint(0, len(characters)), rng.choice([*"\\\"'[]{}=:#;\n\r \x0c\x85.", "\\u"]))
        try:
            parse_config(toolchain, "".join(characters))
        except ParseError as error:
            refusals.append(error)
    assert refusals
    assert all(error.line and error.column for error in refusals)
