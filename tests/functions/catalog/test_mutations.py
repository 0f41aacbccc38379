"""compute-mutations, patch-mutations and reset."""

import json

import pytest

from tests.functions.helpers import DEPLOYMENT, HEAD, call, edit, error, succeed

OTHER = HEAD.replace("ConfigMap", "Service")


def diff(old, new):
    return json.dumps(succeed(new, call("compute-mutations", old, 0)).outputs["ResourceMutationList"])


def predicates(*paths, name="/settings", resource_type="v1/ConfigMap", whole=True, value=False):
    entry = {
        "Resource": {"ResourceName": name, "ResourceType": resource_type},
        "ResourceMutationInfo": {"MutationType": "Update", "Predicate": whole},
        "PathMutationMap": {path: {"MutationType": "Update", "Predicate": value} for path in paths},
    }
    return json.dumps([entry])


def numbers(count):
    return "l:\n" + "".join(f"- {number}\n" for number in range(count))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (HEAD + numbers(2), HEAD + numbers(12)),
        (HEAD + numbers(12), HEAD + numbers(2)),
        (HEAD + "a: 1 # old\nb: 1 # stays\nc:\n", HEAD + "a: 1 # new\nb: 2 # stays\n"),
        (HEAD, HEAD + "a:\n  # why\n  b: 'x' # so\n"),
        (HEAD, f"{HEAD}---\n# The service\n{OTHER}"),
        (f"{HEAD}---\n{OTHER}", HEAD),
        (HEAD, OTHER),
        (DEPLOYMENT, DEPLOYMENT.replace("name: shop", "name: store")),
        (DEPLOYMENT, DEPLOYMENT.replace("Deployment", "StatefulSet")),
    ],
)
def test_a_diff_applied_to_its_base_gives_the_other_text(old, new):
    patch = call("patch-mutations", "[]", diff(old, new))
    assert edit(old, patch) == new
    assert edit(new, patch) == new


@pytest.mark.parametrize(
    ("protected", "new", "expected"),
    [
        (["a.b"], "a: {b: 2, c: 2}\n", "a: {b: 1, c: 2}\n"),
        (["a"], "a: {b: 2, c: 2}\n", "a: {b: 1, c: 1}\n"),
        (["a.b"], "", "a: {b: 1}\n"),
        (["a.b"], "a: 5\n", "a: {b: 1}\n"),
        (["a.d"], "a: {b: 1, c: 1, d: 1}\n", "a: {b: 1, c: 1}\n"),
    ],
)
def test_protected_values_stay(protected, new, expected):
    old = HEAD + "a: {b: 1, c: 1}\n"
    assert edit(old, call("patch-mutations", predicates(*protected), diff(old, HEAD + new))) == HEAD + expected


def test_a_protected_resource_is_neither_patched_nor_brought_back():
    assert edit(HEAD, call("patch-mutations", predicates(whole=False), diff(HEAD, HEAD + "a: 1\n"))) == HEAD
    assert edit(OTHER, call("patch-mutations", predicates(whole=False), diff("", HEAD))) == OTHER


def test_a_resource_renamed_here_is_found_through_its_predicates():
    renamed = DEPLOYMENT.replace("name: shop", "name: store")
    patch = diff(DEPLOYMENT, DEPLOYMENT.replace("replicas: 2", "replicas: 3"))
    assert edit(renamed, call("patch-mutations", diff(DEPLOYMENT, renamed), patch)) == renamed.replace("s: 2", "s: 3")


@pytest.mark.parametrize(
    ("text", "message"),
    [(HEAD + "l: []\n", "past the end"), (HEAD + "l: 5\n", "not a map"), (OTHER, "does not have")],
)
def test_an_entry_that_cannot_be_applied_is_reported(text, message):
    assert message in error(text, call("patch-mutations", "", diff(HEAD + numbers(2), HEAD + numbers(3))))


@pytest.mark.parametrize("patch", ["{", "[1]", '[{"Resource": 1}]', '[{"PathMutationMap": {"a..b": {}}}]'])
def test_malformed_mutations(patch):
    assert "argument mutation-patch" in error(HEAD, call("patch-mutations", "[]", patch))


def test_reset_clears_only_strings_and_integers():
    text = HEAD + "a: x\nb: 5\nc: true\nd: [1]\ne: kept\n"
    expected = text.replace("a: x", "a: confighubplaceholder").replace("b: 5", "b: 999999999")
    assert edit(text, call("reset", predicates("a", "b", "c", "d", "missing", whole=False, value=True))) == expected
    assert edit(text, call("reset", predicates("a", "b"))) == text
