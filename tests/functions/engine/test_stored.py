"""Starting from a projection must give all that starting from a parse gives."""

import json
import os
import random
from dataclasses import replace
from unittest import mock

import pytest

from functions.catalog import FUNCTIONS
from functions.engine.executor import Pipeline
from functions.errors import EngineError, ParseError
from functions.formats.unread import UnreadDocument
from functions.formats.yaml import chunk
from functions.limits import LIMITS
from functions.model.config import Config
from functions.model.draft import Unit
from functions.model.projection import EXACT, project, read_projection
from functions.mutations.diff import diff_edit
from functions.mutations.keyed import field_changes
from functions.toolchains import stored
from functions.toolchains.redaction import REDACTED
from functions.toolchains.stored import stored_config
from functions.toolchains.table import get_toolchain, parse_config
from tests.functions.formats import samples_flat, samples_tree
from tests.functions.formats.samples_yaml import STRINGS, places, random_text, random_value
from tests.functions.formats.test_yaml_simple import NOISE
from tests.functions.helpers import DEPLOYMENT, HEAD, K8S, call
from tests.support.programs import SHARED, needs_shared

ROUNDS = int(os.environ.get("PROPERTY_ROUNDS", "25"))
YAML = "AppConfig/YAML"
SAMPLE = """\
# top
--- # first
a: 1 # one
b:
  - a: "x" # two
    b: [p, 'q r', {a: "]"}]
  -
    a: 'y'
  - - a
    # between
    - b # three
c:
- a: |
    a: "open
    - b
  b: long
    text # four
-   a: on
d: |
  a: [
  b: 2
e:
  a: ~
---
---
a:
  a:
    a: 010 # five
  b: http://b#c
b: 2"""
PIECES = [*NOISE, "a: ", "\na: 1", "\n  a: 1", ': "', '"\n', "[\n", "&x ", "*x", "<<: ", "? ", "!!str ", "\u2028"]
STEPS = [
    [call("set-image", "*", "example.com/new:2"), call("get-image", "*")],
    [call("set-replicas", 7), call("set-label", "tier", "on"), call("set-replicas", 8)],
    [call("search-replace", "e", "E")],
    [call("get-attributes"), call("get-resources"), call("get-placeholders")],
    [call("vet-pod-security", "restricted"), call("vet-format")],
]


def both(toolchain, text):
    parsed = parse_config(toolchain, text)
    return parsed, stored_config(toolchain, text, project(parsed))


@pytest.fixture
def parses(monkeypatch):
    """The texts that the YAML reader gets, but for lone scalars."""
    seen, read = [], chunk.read

    def counted(text, schema):
        seen.extend([text] if "\n" in text else [])
        return read(text, schema)

    monkeypatch.setattr(chunk, "read", counted)
    return seen


def long_way():
    """No edit takes the short cut for scalars."""
    return mock.patch.object(chunk.Chunk, "swapped", return_value=None)


def outcome_of(config, steps):
    outcome = Pipeline(FUNCTIONS, steps).run(config, {})
    return json.dumps({**vars(outcome), "config": [outcome.config.text, project(outcome.config)]})


def after_edits(config, edits):
    unit = Unit(config, {})
    try:
        for position, place, value in edits:
            unit.resources[position].set(place, value)
        after = unit.written()
    except EngineError as error:
        return str(error)
    assert project(after) == project(parse_config(config.toolchain.name, after.text)), (config.text, edits)
    fields = [
        (each.resource.identity, each.path, repr(each.old), repr(each.new)) for each in field_changes(config, after)
    ]
    return after.text, json.dumps(diff_edit(config, after, unit, 0)), fields


def assert_alike(rng, toolchain, text, tries=4):
    parsed = parse_config(toolchain, text)
    projection = project(parsed)
    spots = [(i, place) for i, each in enumerate(parsed.resources) for place in places(each.data, ())]
    for _ in range(tries if spots else 0):
        position, place = rng.choice(spots)
        theirs, ours = parsed.resources[position], stored_config(toolchain, text, projection).resources[position]
        assert ours.identity == theirs.identity
        whole = (*theirs.place, *place)
        assert ours.document.line(whole) == theirs.document.line(whole), (text, place)
        assert ours.comment(place) == theirs.comment(place), (text, place)
        value = rng.choice([rng.choice(STRINGS), "plain", 3, True, None, 1.5, random_value(rng)])
        edits = [(*rng.choice(spots), "other")] * (rng.random() < 0.3) + [(position, place, value)]
        short = after_edits(stored_config(toolchain, text, projection), edits)
        assert short == after_edits(parsed, edits), (text, edits)
        with long_way():
            assert short == after_edits(parse_config(toolchain, text), edits), (text, edits)


def damaged(rng, text):
    for _ in range(rng.randrange(4)):
        lines = text.splitlines(keepends=True)
        if rng.random() < 0.3:
            lines.insert(rng.randrange(len(lines)), rng.choice(lines))
        text = "".join(lines)
        at = rng.randrange(len(text))
        text = text[:at] + rng.choice(["", *PIECES]) + text[at + rng.randrange(2) :]
    return text.replace("\n", "\r\n") if rng.random() < 0.15 else text


def test_generated_yaml():
    rng = random.Random(1)
    for _ in range(2 * ROUNDS):
        assert_alike(rng, YAML, random_text(rng))


def test_damaged_yaml():
    rng, valid = random.Random(2), 0
    for _ in range(8 * ROUNDS):
        text = damaged(rng, SAMPLE)
        try:
            parse_config(YAML, text)
        except ParseError:
            continue
        valid += 1
        assert_alike(rng, YAML, text)
    assert valid > ROUNDS


@pytest.mark.parametrize(
    "text",
    [
        'a: "x\nb: 1 # no\nc"\nd: 1\n',
        'a:\n  b: "x\n  c: 1\n  y"\nc: 1 # yes\n',
        "a: {b: 1,\nc: 2 # inner\n}\nd: 2\n",
        'a:\n- [x"y, "z]\n- 1\n  "]\n- 1 # second\n',
        "a: 1\na: 1 # last\n",
        "a:\n  b: 1\n'a':\n  b: 1 # last\n",
        "a: &x\n  b: 1\nc: *x\n",
        "a: 1\n---\n~\n---\na: 2\n",
        "%YAML 1.1\n---\na: 1\n...\n---\na: 2\n",
        "\ufeffa: 1\r\nb: 2\n---\nc: {}\n",
        "a: 123456789012345678901234567890\nb: -0.0\nc: 1e22\n1: .nan\n",
    ],
)
def test_what_indentation_or_json_would_misread(text):
    assert_alike(random.Random(3), YAML, text, tries=20)


@pytest.mark.parametrize(("toolchain", "make"), (samples_flat.GENERATORS | samples_tree.GENERATORS).items())
def test_other_formats(toolchain, make):
    rng = random.Random(4)
    for _ in range(ROUNDS // 5):
        assert_alike(rng, toolchain, make(rng))


@pytest.mark.parametrize("kind", ["List", '"Lis\\x74"'])
def test_a_list_of_one_item_is_not_taken_for_that_item(kind):
    parsed, short = both(K8S, f"kind: {kind}\nitems:\n- " + DEPLOYMENT.replace("\n", "\n  "))
    assert outcome_of(short, STEPS[1]) == outcome_of(parsed, STEPS[1])


@pytest.mark.parametrize(
    ("toolchain", "text"),
    [("OpenTofu/HCL", 'locals {\n  a = "$${b}"\n  c = var.d\n}\n'), ("AppConfig/JSON", '{"a": "b", "c": 1.0}')],
)
def test_reading_another_format_parses_nothing(toolchain, text):
    parsed, short = both(toolchain, text)
    steps = [call("get-string-path", "*", "a"), call("get-path", "**")]
    assert outcome_of(short, steps) == outcome_of(parsed, steps)
    assert '"errors": []' in outcome_of(short, steps)
    assert "_parsed" not in vars(short.document)


def test_the_projection_of_a_redacted_text_is_not_trusted():
    config = stored_config(YAML, f"a: {REDACTED}\n", project(parse_config(YAML, "a: 1\n")))
    assert config.resources[0].data == {"a": REDACTED}


def test_a_projection_that_alone_was_redacted_is_not_trusted():
    projection = project(parse_config(K8S, DEPLOYMENT)).replace("dev/shop", REDACTED)
    assert stored_config(K8S, DEPLOYMENT, projection).resources[0].name == "dev/shop"


def test_the_projection_of_an_earlier_release_is_not_trusted():
    text, earlier = "a: 1\nb: 2\n", '[["NoSchema","NoName","NoName","AppConfig",{"b":2,"a":1}]]'
    assert [*stored_config(YAML, text, earlier).resources[0].data] == ["a", "b"]


def test_half_of_a_surrogate_pair_is_projected():
    toolchain = get_toolchain("AppConfig/JSON")
    config = Config(toolchain, UnreadDocument("", [{"a": "\ud800"}], toolchain.parse))
    assert read_projection(project(config))[0].data == {"a": "\ud800"}


@pytest.mark.slow
@needs_shared
def test_the_corpus():
    rng, corpus = random.Random(5), SHARED / "corpus"
    for path in sorted((corpus / "kubernetes").rglob("*.y*ml")):
        text = path.read_text()
        try:
            parsed = parse_config(K8S, text) if len(text) < 100_000 else None
        except ParseError:
            continue
        for steps in STEPS if parsed else ():
            with long_way():
                expected = outcome_of(parse_config(K8S, text), steps)
            assert outcome_of(stored_config(K8S, text, project(parsed)), steps) == expected, path
            assert outcome_of(parsed, steps) == expected, path
        if parsed:
            assert_alike(rng, K8S, text)


def test_swaps_reads_and_lines_parse_nothing(parses):
    _, config = both(K8S, f"{HEAD}data:\n  run: |\n    echo 'a\n---\n{DEPLOYMENT}")
    parses.clear()
    steps = [call("get-replicas"), call("set-replicas", 3), call("set-image", "web", "shop/web:2")]
    outcome = Pipeline(FUNCTIONS, steps).run(config, {})
    assert outcome.mutators == [1, 2]
    assert outcome.outputs["AttributeValueList"][0]["Comment"] == "# enough for weekdays"
    assert outcome.config.resources[1].line("spec.replicas") == 15
    assert parses == []


def test_another_edit_parses_only_its_document(parses):
    _, config = both(K8S, f"{HEAD}---\n{DEPLOYMENT}")
    parses.clear()
    assert Pipeline(FUNCTIONS, [call("set-env-var", "web", "A", "b")]).run(config, {}).changed
    assert parses
    assert not any("ConfigMap" in text for text in parses)


@pytest.mark.parametrize("lowered", [{"nodes": 40}, {"depth": 6}])
def test_a_lowered_limit_is_left_to_the_parser(monkeypatch, parses, lowered):
    projection = project(parse_config(K8S, DEPLOYMENT))
    parses.clear()
    monkeypatch.setattr(stored, "LIMITS", replace(LIMITS, **lowered))
    stored_config(K8S, DEPLOYMENT, projection)
    assert parses == [DEPLOYMENT]


def test_a_projection_has_its_keys_in_the_order_of_the_text():
    for value in ({"b": 2, "a": 0}, {"c": 3, "b": 2, "a": 1}):
        assert after_edits(parse_config(YAML, "m:\n  a: 1\n  b: 2\n"), [(0, ("m",), value)])[0].startswith("m:\n  a:")


@pytest.mark.parametrize("value", ["1e22", "1e-7", "0.00001", "1.5", "nan", "-inf", '"é"', '"\\u007f\\u001f\\b/"'])
def test_a_projection_is_spelled_as_the_standard_library_spells_it(value):
    config = parse_config("AppConfig/TOML", f"a = {value}\n")
    rows = [(*each.identity[1:], each.data) for each in config.resources]
    assert project(config) == json.dumps(rows, separators=(",", ":")) + EXACT
