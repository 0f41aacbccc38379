"""Differences and blame with lists lined up by key."""

import random
from copy import deepcopy

from benchmarks.fleet import manifest
from functions.mutations import keyed
from functions.mutations.blame import Writers, blame
from functions.mutations.keyed import ABSENT, counterparts, field_changes
from functions.toolchains.table import parse_config
from tests.functions.helpers import DEPLOYMENT, K8S, call, succeed

WEB = "spec.template.spec.containers.?name=web"
WITH_SIDECAR = DEPLOYMENT.replace("      containers:\n", "      containers:\n      - name: first\n")


def parse(text):
    return parse_config(K8S, text)


def test_an_insertion_is_one_change_and_layout_is_none():
    changes = field_changes(
        parse(DEPLOYMENT), parse(WITH_SIDECAR.replace("fast", "'slow' # why").replace("dev", '"dev"'))
    )
    assert [(change.path, change.old, change.new) for change in changes] == [
        ("spec.template.spec.containers.?name=first", ABSENT, {"name": "first"}),
        (f"{WEB}.env.?name=MODE.value", "fast", "slow"),
    ]


def test_a_new_order_is_a_change():
    a, b = "        - name: A\n", "        - name: B\n"
    old, new = (DEPLOYMENT.replace("env:\n", f"env:\n{pair}") for pair in (a + b, b + a))
    [change] = field_changes(parse(old), parse(new))
    assert (change.path, change.new) == (f"{WEB}.env", ["B", "A", "MODE"])


def test_blame_follows_moves_and_renames_back_to_the_invocation():
    run = succeed(DEPLOYMENT, call("set-replicas", 3), call("set-image", "web", "shop/web:2"))
    moved = run.config.text.replace("      containers:\n", "      containers:\n      - name: first\n")
    renamed = moved.replace("name: shop", "name: store")
    found = {value.path: value for value in blame(parse(renamed), map(parse, (moved, run.config.text, DEPLOYMENT)))}
    image = found[f"{WEB}.image"]
    assert (image.age, image.line, Writers(run.mutations).of(image)) == (2, 16, 1)
    assert (found["metadata.name"].age, found[f"{WEB}.env.?name=MODE.value"].age) == (0, 3)
    assert found["spec.template.spec.containers.?name=first.name"].age == 1


def edited_somewhere(value, chance):
    """A copy along one path, as an edit makes it, with something changed at its end."""
    if not (value and isinstance(value, dict | list)) or chance.random() < 0.08:
        return chance.choice(["web", 8080, "8080", True, None, {}, {"name": "web"}, [value], deepcopy(value)])
    copy = value.copy()
    step = chance.choice([*value] if isinstance(value, dict) else range(len(value)))
    if chance.random() < 0.05:
        del copy[step]
    else:
        copy[step] = edited_somewhere(value[step], chance)
    return copy


def test_following_an_edits_path_finds_what_comparing_everything_does():
    chance = random.Random(5)
    originals = [parse(text).resources[0].data for text in (DEPLOYMENT, WITH_SIDECAR, manifest(1))]
    originals += [{"": {"a.b": [{"name": 1, "x": 1}, {"name": "2", "x": 1}]}}, [{"name": "a", "x": [1, 2]}]]
    for _ in range(1500):
        new = old = chance.choice(originals)
        for _ in range(chance.randint(1, 2)):
            new = edited_somewhere(new, chance)
        assert list(counterparts(old, new)) == list(keyed._walk(keyed.Counterparts("", (), (), old, new), False))
