"""The shortcut for plain YAML must agree with libyaml on every text that it takes."""

import json
import os
import random

import pytest

from functions.formats.yaml.nodes import Branch
from functions.formats.yaml.reader import read_events
from functions.formats.yaml.scalars import KUBERNETES
from functions.formats.yaml.simple import read_simple
from tests.functions.helpers import DEPLOYMENT
from tests.support.programs import SHARED, needs_shared

ROUNDS = 40 * int(os.environ.get("PROPERTY_ROUNDS", "25"))
NOISE = [
    *" \n\t:#-'\"[]{},&*!|>%@`?.\\é\r\x85",
    "- ",
    ": ",
    " #",
    "---",
    "...",
    "\n  ",
    "\n- ",
    "\n---\n",
    "on",
    "0",
    "~",
]
SAMPLE = f"""\
# top
---
{DEPLOYMENT}--- # next
a:
b: {{}}
c: ["x, y", 'z', on, 1e3]
d:
  -   e:
      f: -1
  - --flag=a:b # why
  - ""
g:"""


def shape(node):
    if not isinstance(node, Branch):
        return node
    return node.start, node.flow and node.end, node.keys, json.dumps(node.value), [*map(shape, node.items)]


def is_taken(text):
    quick = read_simple(text, KUBERNETES)
    if quick is not None:
        results = (quick, read_events(text, KUBERNETES))
        ours, theirs = ([(d.start, d.events, json.dumps(d.value), shape(d.node)) for d in each] for each in results)
        assert ours == theirs, repr(text)
    return quick is not None


@pytest.mark.parametrize("eol", ["\n", "\r\n"])
def test_ordinary_manifests_take_the_shortcut(eol):
    assert is_taken(SAMPLE.replace("\n", eol))


@pytest.mark.parametrize("seed", range(3))
def test_damaged_text_is_read_alike_or_left_to_libyaml(seed):
    rng, taken = random.Random(seed), 0
    for _ in range(ROUNDS):
        lines = SAMPLE.splitlines(keepends=True)
        start = rng.randrange(len(lines))
        text = "".join(lines[start : start + rng.randrange(1, 14)])
        for _ in range(rng.randrange(3)):
            at = rng.randrange(len(text) + 1)
            text = text[:at] + rng.choice(["", *NOISE]) + text[at + rng.randrange(3) :]
        taken += is_taken(text)
    assert ROUNDS / 10 < taken < ROUNDS


@needs_shared
def test_real_files_and_the_yaml_test_suite():
    suite = [case["yaml"] for case in json.loads((SHARED / "corpus/yaml-test-suite.json").read_text())]
    manifests = [path.read_text() for path in (SHARED / "corpus/kubernetes").rglob("*.yaml")]
    assert sum(map(is_taken, suite)) > 10
    assert sum(map(is_taken, manifests)) > len(manifests) / 2
