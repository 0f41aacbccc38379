"""Seeded random edits to randomly written YAML, checked by an independent reader."""

import os
import random

import pytest

from functions.values import canonical, lookup
from tests.functions.formats.samples_yaml import independent, places, random_edit, random_text
from tests.functions.helpers import open_unit

ROUNDS = int(os.environ.get("PROPERTY_ROUNDS", "25"))


@pytest.mark.parametrize("seed", range(12))
def test_another_reader_sees_exactly_the_intended_change(seed):
    rng = random.Random(seed)
    for _ in range(ROUNDS):
        text = random_text(rng)
        unit, model = open_unit(text), independent(text)
        assert canonical(unit.resources[0].data) == canonical(model), text
        for _ in range(2):
            before = unit.config.text
            for _ in range(rng.choice([1, 1, 4])):
                random_edit(rng, unit.resources[0], model)
            try:
                after = unit.flush().text
            except Exception as error:
                pytest.fail(f"{error!r}\n{before}\n{model}")
            assert canonical(independent(after)) == canonical(model), f"{before}\n-----\n{after}"
            assert after.startswith("\ufeff") == text.startswith("\ufeff")
            assert after.count("\r\n") == (after.count("\n") if "\r\n" in text else 0)


@pytest.mark.parametrize("seed", range(6))
def test_setting_a_scalar_changes_only_its_own_bytes(seed):
    rng = random.Random(seed)
    for _ in range(ROUNDS):
        text = random_text(rng)
        unit = open_unit(text)
        [resource] = unit.resources
        words = [p for p in places(resource.data["spec"], ("spec",)) if str(resource.get(p)).startswith("v")]
        if "*" in text or not words:
            continue
        place = rng.choice(words)
        old = resource.get(place)
        resource.set(place, old.replace("v", "changed"))
        before, _, after = unit.flush().text.partition("changed")
        assert f"{before}v{after}" == text


@pytest.mark.parametrize("seed", range(6))
def test_adding_and_removing_a_key_gives_the_text_back(seed):
    rng = random.Random(seed)
    for _ in range(ROUNDS):
        text = random_text(rng)
        unit = open_unit(text)
        data = unit.resources[0].data
        maps = [p for p in places(data, ()) if isinstance(lookup(data, p), dict) and lookup(data, p)]
        if "*" in text or not text.endswith("\n") or "|+" in text:
            continue
        place = (*rng.choice(maps), "added")
        unit.resources[0].set(place, {"list": [1, {"deep": "yes"}]})
        assert unit.flush().text != text
        unit.resources[0].delete(place)
        assert unit.flush().text == text
