"""Pairing resources and listing what differs."""

import pytest

from functions.mutations.accumulate import accumulate
from functions.mutations.diff import diff
from functions.toolchains.table import parse_config
from tests.functions.helpers import DEPLOYMENT, HEAD, K8S, call, succeed


def changes(old, new, index=0):
    return diff(parse_config(K8S, old), parse_config(K8S, new), index)


def summary(mutations):
    return [
        (
            entry["Resource"]["ResourceName"],
            entry["ResourceMutationInfo"]["MutationType"],
            {path: info["MutationType"] for path, info in entry["PathMutationMap"].items()},
        )
        for entry in mutations
    ]


def test_layout_is_no_difference_but_types_and_comments_are():
    assert changes(HEAD + "a: [1, x]\n", HEAD + "a:\n- 1\n- 'x'\n") == []
    found = changes(HEAD + "a: 1\nb: 1\nc: {}\nd: [1, 2]\n", HEAD + "a: true\nb: 1 # why\nc: {k: v}\nd: [1]\ne: 1\n")
    expected = {"a": "Update", "b": "Update", "c": "Update", "d.1": "Delete", "e": "Add"}
    assert summary(found) == [("/settings", "Update", expected)]


def test_a_rename_is_followed_only_when_most_values_stay():
    renamed = DEPLOYMENT.replace("name: shop", "name: store")
    assert summary(changes(DEPLOYMENT, renamed)) == [("dev/store", "Update", {"metadata.name": "Update"})]
    stranger = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: other}\n"
    assert summary(changes(DEPLOYMENT, stranger)) == [("/other", "Add", {}), ("dev/shop", "Delete", {})]


def test_namesakes_in_two_namespaces_stay_apart():
    red, blue = (f"{HEAD}  namespace: {name}\na: 1\n" for name in ("red", "blue"))
    first = changes(f"{red}---\n{blue}", f"{red}---\n{blue}b: 1\n")
    second = changes(f"{red}---\n{blue}", blue)
    assert summary(second) == [("red/settings", "Delete", {})]
    assert summary(accumulate(first + changes(red, f"{red}c: 1\n"), second)) == [
        ("blue/settings", "Update", {"b": "Add"}),
        ("red/settings", "Delete", {}),
    ]


def test_accumulation_compares_whole_segments():
    texts = [HEAD + body for body in ("a: {b: 1}\nab: 1\n", "a: {b: 2}\nab: 2\n", "ab: 2\n", "a: 3\nab: 2\n")]
    total = []
    for index in range(3):
        total = accumulate(total, changes(texts[index], texts[index + 1], index))
    assert summary(total) == [("/settings", "Update", {"ab": "Update", "a": "Replace"})]


@pytest.mark.parametrize(
    ("toolchain", "text", "invocation", "value"),
    [
        ("AppConfig/YAML", "a:\n- 1 # first\n- z # second\n", call("set-int-path", "*", "a.0", 2), "2 # first\n"),
        ("AppConfig/YAML", "a:\n- x # first\n- z # second\n", call("delete-path", "*", "a.0"), "z # second\n"),
        ("AppConfig/TOML", "a = [\n1, # first\n2, # second\n]\n", call("delete-path", "*", "a.0"), "2 # second\n"),
        ("OpenTofu/HCL", "a = [1] /* why */\n", call("set-int-path", "*", "a.0", 2), "2 # why\n"),
    ],
)
def test_an_updated_value_comes_with_its_own_comment(toolchain, text, invocation, value):
    [mutation] = succeed(text, invocation, toolchain=toolchain).mutations
    assert mutation["PathMutationMap"]["a.0"]["Value"] == value
