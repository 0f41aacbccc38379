"""Edits in jq, and hints for expressions in yq's own forms. test_starlark.py tries each toolchain."""

import pytest

from tests.functions.helpers import DEPLOYMENT, HEAD, call, edit, error

TWO = f"{DEPLOYMENT}---\n{HEAD}"


@pytest.mark.parametrize(
    "expression",
    [
        '(select(.kind == "Deployment") | .spec.replicas) = 3',
        'select(.kind == "Deployment").spec.replicas += 1 # a comment',
        '(select(.kind == "Deployment")) |= (.spec.replicas = 3)',
    ],
)
def test_some_resources_are_edited(expression):
    assert edit(TWO, call("set-yq", expression)) == TWO.replace("replicas: 2", "replicas: 3")


def test_a_number_that_moves_stays_exact():
    text = f"{HEAD}a: [9007199254740993, 1.0]\n"
    assert edit(text, call("set-yq", ".b = .a | del(.a)")) == f"{HEAD}b:\n- 9007199254740993\n- 1.0\n"


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ('select(.kind == "Deployment") | .spec.replicas = 3', "/settings: the expression gave no result; to edit"),
        ("repeat(.)", "the expression gave several results"),
        (".kind", "must give the whole resource, which is a map, not string"),
        (".metadata", "the result would not be valid"),
        (".a = 1\n| .b = nothing\n| .c = 1", "does not compile at line 2: nothing/0 is not defined"),
    ],
)
def test_a_result_that_is_not_the_resource_loses_nothing(expression, message):
    assert message in error(TWO, call("set-yq", expression))


@pytest.mark.parametrize(
    ("expression", "hint"),
    [
        (".metadata.labels.app-name", '.["app-name"]'),
        ('.metadata.labels.app-name = "a"', '.["app-name"]'),
        (".metadata.labels.app-type", '.["app-type"]'),  # It compiles, since jq has a function `type`.
        (".metadata.labels.app.kubernetes.io/name", '["app.kubernetes.io/name"]'),
        (".spec.ports.0.port", "[0]"),
        ("with(.spec; .a = 1)", "(PATH) |= (UPDATE)"),
        (".a = strenv(A)", "$params.key"),
        ('.a style="double"', "only values"),
        (".kind | upcase", "ascii_upcase"),
        ('.kind | sub("a", "b")', "semicolon"),
    ],
)
@pytest.mark.parametrize("name", ["yq", "set-yq"])
def test_yqs_own_forms_get_a_hint(name, expression, hint):
    assert hint in error(HEAD, call(name, expression)).partition("The language is jq, not yq: ")[2]


def test_strings_and_comments_get_no_hint():
    assert error(HEAD, call("yq", 'error(".a-b") # with(')).endswith("/settings: .a-b")
