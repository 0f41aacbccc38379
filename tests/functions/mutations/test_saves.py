"""Reading a save beside the stored text must give what parsing both and comparing every value gives."""

import random
import re
from dataclasses import replace
from itertools import product

import pytest

from functions.errors import ParseError
from functions.limits import LIMITS
from functions.model.projection import project
from functions.mutations import diff, saves
from functions.toolchains.table import get_toolchain, parse_config
from tests.functions.engine.test_stored import ROUNDS, SAMPLE, YAML, damaged, parses  # noqa: F401 (a fixture)
from tests.functions.formats import samples_flat, samples_tree
from tests.functions.formats.samples_yaml import random_text
from tests.functions.helpers import DEPLOYMENT, HEAD, K8S

STREAM = f"{HEAD}data:\n  a: b # c\n---\n{DEPLOYMENT}"
LIST = "kind: List\nitems:\n- " + DEPLOYMENT.replace("\n", "\n  ")
LONG_LIST = (
    "items:\n"
    + "".join(
        f"- {DEPLOYMENT.replace('name: shop', f'name: {name}', 1).rstrip()}".replace("\n", "\n  ") + "\n"
        for name in "abc"
    )
    + "kind: List\n"
)
NESTED = """\
# top
a: 1 # one
b: # two
- c: x # three
  d: y
    z
- - e # four
  - e # five
-
  f:
g:
  h: |+ # six
    c: 1

  # seven
  c:
    - i # eight
    - i
j: [k, l] # nine"""
MAKERS = [
    (YAML, lambda _: NESTED),
    *(samples_flat.GENERATORS | samples_tree.GENERATORS).items(),
    (YAML, random_text),
    (YAML, lambda _: SAMPLE),
    (YAML, lambda _: SAMPLE.replace("---\n---", "---")),
    (K8S, lambda _: STREAM),
    (K8S, lambda _: LIST),
    (K8S, lambda _: LONG_LIST),
]


def short_way(toolchain, old, new):
    config, mutations = saves.read_save(get_toolchain(toolchain), old, project(parse_config(toolchain, old)), new)
    return config.text, project(config), mutations


def long_way(toolchain, old, new):
    config = parse_config(toolchain, new)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(diff, "_recommented", lambda *_: None)
        return new, project(config), diff.diff(parse_config(toolchain, old), config)


def result(way, *arguments):
    try:
        return way(*arguments)
    except ParseError as error:
        return str(error)


def edited(rng, text):
    lines = text.splitlines(keepends=True)
    at, word = rng.randrange(len(lines)), rng.choice(["x", "7", "a", "true", "1.0", "a # b"])
    words = [*re.finditer(r"\w+", lines[at])]
    match rng.randrange(8):
        case 0:
            del lines[at]
        case 1:
            lines.insert(at, rng.choice([lines[at].replace("#", "# twin"), rng.choice(lines), "# new\n", "\n"]))
        case 2:
            return damaged(rng, text)
        case 3:
            lines[at] = lines[at].rstrip("\r\n") + rng.choice(
                [" # note\n", "# note\n", "\n   # note\n", " #\x01\n", " "]
            )
        case _ if words:
            start, end = rng.choice([rng.choice(words), words[-1]]).span()
            lines[at] = lines[at][:start] + word + lines[at][end:]
    return "".join(lines)


@pytest.mark.parametrize(("toolchain", "make"), MAKERS)
def test_any_small_edit(toolchain, make):
    rng = random.Random(1)
    for _ in range(ROUNDS):
        old = make(rng) or "\n"
        new = edited(rng, old)
        assert result(short_way, toolchain, old, new) == result(long_way, toolchain, old, new), (old, new)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("- a # one\n- a # two\n", "- a # two\n"),
        ("a: 1 # one\nb: 2\n", "a: 1 # one\na: 1\n"),
        ("a: [1, 2 # one\n  ]\n", "a: [3, 2 # two\n  ]\n"),
        ("a: 1 # one\n", "a: 1 # two\n"),
        ("a: 1\n", "a: true\n"),
        ("a: # one\n  null\n", "a: # one\nb: x\n  null\n"),
        ("a: # one\nb: x\n  null\n", "a: # one\n  null\n"),
    ],
)
def test_one_line_can_change_another_value_or_only_a_comment(old, new):
    assert short_way(YAML, old, new) == long_way(YAML, old, new)


def test_of_an_added_key_only_its_line_is_parsed(parses):  # noqa: F811
    projection = project(parse_config(K8S, DEPLOYMENT))
    parses.clear()
    saves.read_save(get_toolchain(K8S), DEPLOYMENT, projection, DEPLOYMENT.replace("\nmetadata:", "\na: b\nmetadata:"))
    assert parses == ["a: b\n"]


@pytest.mark.parametrize("old", [DEPLOYMENT, STREAM, LONG_LIST], ids=["document", "stream", "List"])
@pytest.mark.parametrize("line", ["value: fast # why", "value: slow", "other: fast", "value: {a: b}", "# value: fast"])
def test_only_what_changed_is_parsed(parses, old, line):  # noqa: F811
    projection = project(parse_config(K8S, old))
    parses.clear()
    _, [mutation] = saves.read_save(get_toolchain(K8S), old, projection, old.replace("value: fast", line, 1))
    assert mutation["PathMutationMap"]
    assert parses
    assert not any("metadata" in text for text in parses)


@pytest.mark.parametrize(
    "line", ["", "# c\n", "z: 010 # c\n", "c: 2\n", "- z # c\n", "- z: 1\n", "z\n", "<<: {c: 3}\n"]
)
def test_any_line_replaced_or_added_at_any_column(line):
    lines = NESTED.splitlines(keepends=True)
    for at, column, replaced in product(range(len(lines) + 1), (0, 2, 4), (0, 1)):
        new = "".join([*lines[:at], line and " " * column + line, *lines[at + replaced :]])
        assert result(short_way, YAML, NESTED, new) == result(long_way, YAML, NESTED, new), new


def test_a_change_below_a_key_that_is_no_bare_word():
    old = "a: 1\nb c:\n  d: 1\n"
    assert short_way(YAML, old, f"{old}  e: 2\n") == long_way(YAML, old, f"{old}  e: 2\n")


def test_entries_that_nest_too_deeply_in_their_place_are_refused():
    new = NESTED.replace("d: y", f"d: {'[' * (LIMITS.depth - 2)}{']' * (LIMITS.depth - 2)}")
    assert "too deep" in result(short_way, YAML, NESTED, new)


@pytest.mark.parametrize("added", ["data: {a: &x b, c: *x}\n", "data: {a: b}\n"])
def test_limits_are_left_to_a_parse_of_the_whole(monkeypatch, parses, added):  # noqa: F811
    if "*" not in added:
        monkeypatch.setattr(saves, "LIMITS", replace(LIMITS, nodes=10))
    new = f"{STREAM}---\n{HEAD}{added}"
    short_way(K8S, STREAM, new)
    assert new in parses
