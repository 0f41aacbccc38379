"""cel-validate, no-placeholders and is-approved."""

import os
import subprocess
import sys

import pytest

from functions.text.encoding import content_hash
from tests.functions.helpers import DEPLOYMENT, HEAD, call, error, validate


def test_cel_names_each_failing_resource():
    result = validate(f"{DEPLOYMENT}---\n{HEAD}", call("cel-validate", "r.spec.replicas > 2.5"))
    assert not result["Passed"]
    too_few, no_spec = result["Details"]
    assert too_few == "apps/v1/Deployment dev/shop: the expression is false; look at spec.replicas"
    assert no_spec.startswith("v1/ConfigMap /settings: ")
    assert "spec" in no_spec


def test_cel_has_the_string_and_list_macros():
    expression = 'r.spec.template.spec.containers.all(c, c.image.split("/").size() == 2 && has(c.name))'
    assert validate(DEPLOYMENT, call("cel-validate", expression))["Passed"]


@pytest.mark.parametrize(("text", "expression"), [("a: 1\n", "r.a"), ('a: "x\\0y"\n', 'r.a == "x"')])
def test_cel_never_passes_by_accident(text, expression):
    assert not validate(HEAD + text, call("cel-validate", expression))["Passed"]


def test_cel_that_eats_memory_is_refused_and_the_next_one_runs():
    doubling = '["0123456789abcdef"]' + ".map(s, s + s + s + s)" * 16
    assert "HEDGEROW_MAX_EVALUATION_BYTES" in error(HEAD, call("cel-validate", f"{doubling}[0].contains('z')"))
    assert validate(HEAD, call("cel-validate", "true"))["Passed"]


def test_cel_that_runs_on_is_stopped():
    slow = '["ab"]' + ".map(s, s + s + s + s)" * 10 + ".all(s, lists.range(9000).all(i, !s.matches('(a|b)*a.{20}c')))"
    script = f"from functions.languages import cel; cel.evaluate({slow!r}, (), [[]])"
    environment = {**os.environ, "HEDGEROW_MAX_EVALUATION_SECONDS": "1"}
    ended = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True, check=False)
    assert "took too many seconds; the limit is 1 (HEDGEROW_MAX_EVALUATION_SECONDS)" in ended.stderr


def test_no_placeholders_lists_what_is_left():
    result = validate(HEAD + "a: [x-confighubplaceholder, 999999999, '999999999']\n", call("no-placeholders"))
    assert [attribute["Path"] for attribute in result["FailedAttributes"]] == ["a.0", "a.1"]
    assert validate(HEAD, call("no-placeholders")) == {"Passed": True, "Index": 0}


@pytest.mark.parametrize(
    ("saved", "approvers", "passed"),
    [(HEAD, ["a", "b"], True), (HEAD, ["a", "a"], False), ("other", ["a", "b"], False)],
)
def test_is_approved_needs_distinct_people_and_unchanged_text(saved, approvers, passed):
    context = {"PreviousContentHash": content_hash(saved), "ApprovedBy": approvers}
    assert validate(HEAD, call("is-approved", 2), context=context)["Passed"] is passed
