"""No local edit is ever silently lost, and no upstream change is dropped without a conflict."""

import copy
import os
import random

import pytest

from functions.merge.conflicts import take_upstream
from functions.merge.three_way import merge
from functions.toolchains.table import parse_config
from functions.values import canonical, lookup
from tests.functions.formats.samples_yaml import independent, places, random_edit, random_text
from tests.functions.helpers import DEPLOYMENT, K8S, open_unit

ROUNDS = int(os.environ.get("PROPERTY_ROUNDS", "25"))


def facts(value, path=()):
    """Each fact of a tree, by a path that uses names in lists that have them. Other lists are one fact."""
    if isinstance(value, list) and all(isinstance(item, dict) and "name" in item for item in value):
        value = {f"?{item['name']}": item for item in value}
    if not isinstance(value, dict):
        return {} if value is None else {path: canonical(value)}
    return {at: fact for key, item in value.items() for at, fact in facts(item, (*path, key)).items()}


def edit_workload(rng, resource, _):
    """Edits that keep a Deployment's lists keyed, as real ones do."""
    place = rng.choice([p for p in places(resource.data["spec"], ("spec",)) if p[-1] not in ("name", "containerPort")])
    value, kind = resource.get(place), rng.random()
    if isinstance(value, list) and place[-1] != "ports" and kind < 0.7:
        name = f"v{rng.randrange(6)}"
        if all(item["name"] != name for item in value):
            resource.insert((*place, rng.randrange(len(value) + 1)), {"name": name, "value": str(rng.randrange(3))})
    elif kind > 0.8 and len(place) > 3 and "ports" not in place[:-1]:
        resource.delete(place)
    elif isinstance(value, dict) and "ports" not in place:
        resource.set((*place, f"k{rng.randrange(3)}"), rng.randrange(3))
    elif not isinstance(value, dict | list):
        resource.set(place, rng.randrange(3))


def variation(rng, text, edit):
    unit = open_unit(text)
    model = copy.deepcopy(independent(text))
    for _ in range(rng.randrange(1, 6)):
        edit(rng, unit.resources[0], model)
    return unit.flush()


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", ["workload", "any YAML"])
def test_every_edit_survives_or_is_a_conflict(kind, seed):
    rng, clashes = random.Random(seed), 0
    for _ in range(ROUNDS):
        text, edit = (DEPLOYMENT, edit_workload) if kind == "workload" else (random_text(rng), random_edit)
        base, theirs, ours = parse_config(K8S, text), variation(rng, text, edit), variation(rng, text, edit)
        result = merge(base, theirs, ours)
        settled = result.config
        for conflict in result.conflicts:
            settled = take_upstream(settled, conflict)
        texts = (base.text, theirs.text, ours.text, result.config.text, settled.text)
        was, upstream, local, now, all_taken = (facts(lookup(independent(text), ("spec",))) for text in texts)
        story = "\n=====\n".join(texts)
        for path in was.keys() | upstream.keys() | local.keys() | now.keys():
            sides = was.get(path), upstream.get(path), local.get(path)
            if len(set(sides)) == 3 and sides[0] and (sides[0][0] == "[" or "\\n" in sides[0]):
                continue  # merged item by item or line by line, which test_sequences.py checks
            if local.get(path) != was.get(path):
                assert now.get(path) == local.get(path), story
            if upstream.get(path) != was.get(path):
                assert all_taken.get(path) == upstream.get(path), story
            assert now.get(path) in (upstream.get(path), local.get(path)), story
        clashes += len(result.conflicts)
    assert clashes


@pytest.mark.parametrize("seed", range(2))
def test_undoing_a_change_restores_its_bytes_and_keeps_a_later_edit(seed):
    rng = random.Random(seed)
    for _ in range(ROUNDS):
        before = parse_config(K8S, DEPLOYMENT)
        after = variation(rng, DEPLOYMENT, edit_workload)
        later = parse_config(K8S, after.text.replace("namespace: dev", "namespace: prod # moved"))
        result = merge(after, before, later)
        assert (result.config.text, result.conflicts) == (DEPLOYMENT.replace("dev", "prod # moved"), [])
