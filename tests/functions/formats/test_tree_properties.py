"""Random edits to random TOML and HCL, checked by readers that share no code with the engine."""

import copy
from random import Random

import pytest

from functions.formats.changes import plan_list
from functions.model.tree import TreeEditor
from functions.toolchains.table import parse_config
from functions.values import canonical, lookup
from tests.functions.formats.samples_tree import GENERATORS, HCL, READERS

SCALARS = [0, 42, 2.5, True, "", "plain", "it's", 'say "hi"', "two\nlines\n", "back\\slash", "ünï ☕", "# no", "'''"]
VALUES = [*SCALARS, [], {}, [1, "a"], {"n": 1}, {"n": {"m": [True]}, "o": "p"}, [{"n": 1}, {"n": 2, "m": {"o": 3}}]]
each_format = pytest.mark.parametrize("toolchain", GENERATORS)


def places(value, place=()):
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, item in items:
        if key != "confighub":
            yield (*place, key)
            yield from places(item, (*place, key))


def edit_at_random(rng, tree):
    place = rng.choice([*places(tree.root)])
    old, value = lookup(tree.root, place), copy.deepcopy(rng.choice(VALUES))
    if isinstance(old, dict) and (len(place) == 1 or "confighub" in old or rng.random() < 0.5):
        tree.set((*place, f"new{rng.randrange(3)}"), value)
    elif isinstance(old, list) and rng.random() < 0.7:
        like = rng.choice(old) if old else value
        if any(isinstance(item, dict) for item in old):
            like = {"n": 5}
        tree.insert((*place, rng.randint(0, len(old))), like)
    elif rng.random() < 0.5 or (isinstance(old, dict) and isinstance(place[-1], int)):
        tree.delete(place)
    else:
        tree.set(place, value)


def comparable(toolchain, roots):
    """In HCL, no blocks of a kind read as no key, and no top-level attributes as no resource."""

    def pruned(value):
        if isinstance(value, dict):
            return {key: pruned(item) for key, item in value.items() if item != []}
        return [*map(pruned, value)] if isinstance(value, list) else value

    if toolchain == HCL:
        roots = [root for root in pruned(roots) if len(root) > 1 or root["confighub"]["block_category"]]
    return canonical(roots)


@each_format
def test_reading_agrees_with_an_independent_reader(toolchain):
    for seed in range(100):
        text = GENERATORS[toolchain](Random(seed))
        assert canonical(parse_config(toolchain, text).document.roots) == canonical(READERS[toolchain](text)), text


@each_format
def test_an_independent_reader_sees_exactly_the_intended_edits(toolchain):
    for seed in range(250):
        rng = Random(seed)
        text = GENERATORS[toolchain](rng)
        document = parse_config(toolchain, text).document
        tree = TreeEditor(document.roots)
        for _ in range(rng.choice([1, 1, 2, 6])):
            edit_at_random(rng, tree)
        result = document.edited(plan_list(document.roots, tree.root, tree.origins)).text
        assert comparable(toolchain, READERS[toolchain](result)) == comparable(toolchain, tree.root), (seed, result)
        assert result.startswith("\ufeff") == text.startswith("\ufeff")
        assert "\n" not in result.replace("\r\n", "") if "\r" in text else "\r" not in result


@each_format
def test_setting_a_scalar_replaces_only_its_own_text(toolchain):
    for seed in range(150):
        rng = Random(seed)
        text = GENERATORS[toolchain](rng)
        document = parse_config(toolchain, text).document
        scalars = [p for p in places(document.roots) if not isinstance(lookup(document.roots, p), dict | list)]
        for place in rng.sample(scalars, min(3, len(scalars))):
            tree = TreeEditor(document.roots)
            tree.set(place, 987654)
            before, after = document.edited(plan_list(document.roots, tree.root)).text.split("987654")
            assert text.startswith(before)
            assert text.endswith(after)
            replaced = text[len(before) : len(text) - len(after)]
            assert replaced == replaced.strip()
            assert READERS[toolchain](f"v = {replaced}")[0]["v"] == lookup(document.roots, place)


@each_format
def test_deleting_only_removes_text_and_adding_only_adds(toolchain):
    def keeps(longer, shorter):
        remaining = iter(longer)
        return all(character in remaining for character in shorter.replace(" ", ""))

    for seed in range(150):
        rng = Random(seed)
        text = GENERATORS[toolchain](rng)
        document = parse_config(toolchain, text).document
        maps = [p for p in places(document.roots) if isinstance(lookup(document.roots, p), dict)]
        place = rng.choice(maps)
        keys = [key for key in lookup(document.roots, place) if key != "confighub"]
        tree = TreeEditor(document.roots)
        tree.set((*place, "added"), 1)
        assert keeps(document.edited(plan_list(document.roots, tree.root)).text, text), seed
        if len(keys) > 1:
            tree = TreeEditor(document.roots)
            tree.delete((*place, rng.choice(keys)))
            assert keeps(text, document.edited(plan_list(document.roots, tree.root)).text), seed
