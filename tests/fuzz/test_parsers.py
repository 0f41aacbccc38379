"""Seeded mutations through every parser written here. Each must read its input or refuse it, and never crash."""

import json
import math
import os
import random
import re
from collections import Counter
from contextlib import suppress

import pytest

from functions.errors import EngineError
from functions.formats.yaml.scalars import KUBERNETES
from functions.formats.yaml.simple import read_simple
from functions.languages.template import render_template
from functions.languages.where.syntax import parse_where
from functions.paths import parse_path
from functions.toolchains.kubernetes.quantity import multiplied, parse_quantity
from functions.toolchains.table import TOOLCHAINS, parse_config
from tests.functions.formats import samples_flat, samples_tree, samples_yaml
from tests.functions.formats.test_yaml_simple import SAMPLE, is_taken
from tests.functions.helpers import DEPLOYMENT, call, run

pytestmark = pytest.mark.slow

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "3000"))
SEED = os.environ.get("FUZZ_SEED", "1")
NOISE = [
    *" \t\n\r\f\x0b\x1c\x7f\x85\xa0\u2028\ufeff:=#;,.-+*?!|&@%$~/\\'\"`[]{}()<>019eEé²٣😀",
    *("\r\n", "\\\n", "\\u", "\\ud800", "\\U00110000", "\\x", '"""', "'''", "${", "%{", "{{", "}}", "<<", "<<-E\n"),
    *("/*", "*/", "//", "---\n", "- ", ": ", "&a ", "*a", "<<: ", "!!int ", "!!binary ", "null", "true", "nan", "inf"),
    *(
        "1e999",
        "0x",
        "0o",
        "-0",
        "2026-13-45",
        " AND ",
        " OR ",
        "NOT ",
        " IN ",
        "LEN(",
        "9" * 30,
        "9" * 5000,
        "(" * 300,
    ),
]


def mutated(rng, text):
    for _ in range(rng.randrange(1, 4)):
        at, other = rng.randrange(len(text) + 1), rng.randrange(len(text) + 1)
        piece = rng.choice(["", rng.choice(NOISE), rng.choice(NOISE), text[other : other + rng.randrange(30)]])
        text = text[:at] + piece + text[at + rng.choice([0, 0, 1, 2, 9, len(text)]) :]
    return text


def fuzz(sample, check, expected=("read", "refused")):
    """Fails with the shortest input for each kind of crash, and if the mutations were all too mild or all too harsh."""
    rng, outcomes, crashes = random.Random(SEED), Counter(), {}
    for _ in range(ROUNDS):
        text = mutated(rng, sample(rng))
        try:
            outcomes["refused" if check(text) is False else "read"] += 1
        except EngineError:
            outcomes["refused"] += 1
        except Exception as error:
            crashes.setdefault(f"{type(error).__name__}: {str(error)[:25]}", []).append(text)
    shortest = {kind: re.sub("9{5000}", "<5,000 nines>", min(texts, key=len)) for kind, texts in crashes.items()}
    assert not shortest, "\n".join(f"{kind} <- {text!r}" for kind, text in shortest.items())
    assert min(outcomes[outcome] for outcome in expected) > ROUNDS / 500


def attempt(text, *invocations, **options):
    """The executor turns a function's crash into one more error message, which must not pass for a refusal here."""
    outcome = run(text, *invocations, **options)
    for message in outcome.errors:
        assert "the function failed with" not in message, message
    return outcome


def test_a_crash_in_a_function_is_noticed(monkeypatch):
    monkeypatch.setattr("functions.catalog.paths.at_path", None)
    with pytest.raises(AssertionError, match="TypeError"):
        attempt(DEPLOYMENT, call("get-path", "a"))


def one_of(*texts):
    return lambda rng: rng.choice(texts)


GENERATORS = {
    "AppConfig/Text": samples_yaml.random_text,
    **samples_flat.GENERATORS,
    **samples_tree.GENERATORS,
    "AppConfig/YAML": samples_yaml.random_text,
    "Kubernetes/YAML": one_of(DEPLOYMENT),
}


@pytest.mark.parametrize("toolchain", TOOLCHAINS)
def test_formats(toolchain):
    def check(text):
        assert parse_config(toolchain, text).text == text
        # An edit goes through the places that the parser noted.
        outcome = attempt(text, call("search-replace", "a", "b: #'"), call("ensure-context", True), toolchain=toolchain)
        try:
            parse_config(toolchain, outcome.config.text)
        except EngineError as error:
            raise AssertionError("an edit broke the text") from error

    # Plain text has no syntax to break.
    fuzz(GENERATORS[toolchain], check, ["read"] if toolchain == "AppConfig/Text" else ["read", "refused"])


def finite_or_text(number):
    return float(number) if math.isfinite(float(number)) else number


def test_json_reads_as_in_the_standard_library():
    def check(text):
        [ours] = TOOLCHAINS["AppConfig/JSON"].parse(text).roots
        with suppress(ValueError):  # Ours also takes comments and trailing commas.
            assert ours == json.loads(text, parse_float=finite_or_text, parse_constant=str)

    fuzz(samples_flat.json_text, check)


def test_simple_yaml_reads_as_in_libyaml():
    def check(text):
        try:
            return is_taken(text)
        except EngineError as error:
            with pytest.raises(EngineError, match=re.escape(str(error))):
                read_simple(text, KUBERNETES)  # or else it took what libyaml refuses
            raise

    lines = SAMPLE.splitlines(keepends=True)
    fuzz(lambda rng: "".join(lines[rng.randrange(len(lines)) :][: rng.randrange(1, 14)]), check)


def test_paths():
    def check(text):
        parse_path(text)
        attempt(DEPLOYMENT, call("get-path", text))
        attempt(DEPLOYMENT, call("set-string-path", "apps/v1/Deployment", text, "x"))

    containers = "spec.template.spec.containers"
    samples = [
        "metadata.|labels.a~1b",
        "spec.*.0",
        f"{containers}.?name:c=web.image#uri",
        f"{containers}.*?name:n.env.@a:b",
    ]
    fuzz(one_of(*samples), check)


def test_where():
    def check(text):
        parse_where(text)
        attempt(DEPLOYMENT, call("where-filter", "apps/v1/Deployment", text))

    samples = [
        "spec.replicas >= 2 AND (metadata.name LIKE 'w%' OR metadata.name IN ('a', 'b'))",
        "metadata.name ~ '^w(e|a)b$' AND LEN(spec.template.spec.containers) = 1",
        "metadata.|labels.app != 'web' OR spec.paused = true OR spec.replicas NOT IN (1, 2)",
        "spec.template.spec.containers.*.image#reference != ':1'",
    ]
    fuzz(one_of(*samples), check)


def test_templates():
    data = {"Name": "Web", "List": ["a", 1], "Map": {"a": None}}
    samples = ['{{.Name | toLower | trimPrefix "w"}}-{{- index .List 0 -}}', "{{normalizeName `a b`}} {{ .Map.a }}"]
    fuzz(one_of(*samples), lambda text: render_template(text, data, str.lower))


def test_quantities():
    def check(text):
        assert 0 <= parse_quantity(multiplied(text, 3)) - 3 * parse_quantity(text) < parse_quantity("1n")

    fuzz(one_of("500m", "1.5Gi", "12e3", "-.5k", "100", "1E-3"), check)
