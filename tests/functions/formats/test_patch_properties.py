"""In every format, applying the diff of A to B onto A gives B's data."""

import json
import os
import random
from contextlib import suppress

import pytest

from functions.errors import EngineError
from functions.toolchains.table import TOOLCHAINS, parse_config
from functions.values import canonical, leaves
from tests.functions.formats import samples_flat, samples_tree, samples_yaml
from tests.functions.helpers import K8S, call, open_unit, run, succeed

ROUNDS = 2 * int(os.environ.get("PROPERTY_ROUNDS", "25"))
GENERATORS = {
    K8S: samples_yaml.random_text,
    "AppConfig/YAML": samples_yaml.random_text,
    "AppConfig/Text": samples_yaml.random_text,
    **samples_flat.GENERATORS,
    **samples_tree.GENERATORS,
}


def relative(rng, toolchain, text):
    """The text after a few edits that its format can hold."""
    for _ in range(3):
        unit = open_unit(text, toolchain)
        found = [(r, place) for r in unit.resources for place, _ in leaves(r.data) if place and place[0] != "confighub"]
        with suppress(EngineError, IndexError):
            resource, place = rng.choice(found)
            if rng.random() < 0.4:
                resource.delete(place[: rng.randrange(len(place)) + 1])
            else:
                resource.set(place, rng.choice(["two words", 7, True, "on"]))
            text = unit.flush().text
    return text


def data(config):
    """Mutations record neither the order of resources, nor sections of an INI file that hold nothing."""
    if config.toolchain.untyped:
        return {".".join(filter(None, place[1:])): value for place, value in leaves(config.document.roots)}
    return sorted(canonical(resource.data) for resource in config.resources)


@pytest.mark.parametrize("toolchain", TOOLCHAINS)
def test_a_diff_applied_to_its_base_gives_the_other_data(toolchain):
    rng, differing = random.Random(toolchain), 0
    for _ in range(ROUNDS):
        a = GENERATORS[toolchain](rng)
        b = relative(rng, toolchain, a) if rng.random() < 0.6 else GENERATORS[toolchain](rng)
        for old, new in ((a, b), (b, a)):
            diff = succeed(new, call("compute-mutations", old, 0), toolchain=toolchain).outputs["ResourceMutationList"]
            patched = run(old, call("patch-mutations", "[]", json.dumps(diff)), toolchain=toolchain)
            assert patched.errors == [], f"{old!r}\n{new!r}"
            assert data(patched.config) == data(parse_config(toolchain, new)), f"{old!r}\n{new!r}"
            differing += patched.changed
    assert differing > ROUNDS
