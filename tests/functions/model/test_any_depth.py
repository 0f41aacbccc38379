"""Paths with `**`."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from functions.model.matching import find
from functions.paths import parse_path
from tests.functions.helpers import HEAD, call, edit, error, values

TEXT = f"""{HEAD}spec:
  image: a  # first
  steps:
  - name: x
    image: b
    args: [p]
  - name: w
  "**": c
"""
TREES = st.recursive(
    st.sampled_from([1, "a", None]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=20,
)


def places_by_trying_every_way(node, steps, place=()):
    if not steps:
        return set() if node is None else {place}
    children = [*(node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ())]
    step, *rest = steps
    if step == "**":
        here = places_by_trying_every_way(node, rest, place) if rest or not isinstance(node, dict | list) else set()
        return here.union(*(places_by_trying_every_way(child, steps, (*place, key)) for key, child in children))
    if step == "?a=1":
        chosen = [(i, each) for i, each in children if type(i) is int and type(each) is dict and each.get("a") == 1][:1]
    else:
        chosen = [(key, child) for key, child in children if step in ("*", str(key))]
    return set().union(*(places_by_trying_every_way(child, rest, (*place, key)) for key, child in chosen))


@settings(derandomize=True, max_examples=400, deadline=None)
@given(TREES, st.lists(st.sampled_from(["**", "**", "**", "*", "a", "b", "0", "?a=1"]), min_size=1, max_size=5))
def test_each_place_is_found_once(tree, steps):
    found = [match.place for match in find(tree, parse_path(".".join(steps)))]
    assert (set(found), len(found)) == (places_by_trying_every_way(tree, steps), len(set(found)))


def test_a_node_is_walked_once_however_many_ways_lead_to_it():
    walks = []

    class Counted(dict):
        def __iter__(self):
            walks.append(id(self))
            return super().__iter__()

    tree = 1
    for _ in range(150):
        tree = Counted(a=tree)
    assert len(find(tree, parse_path(".".join(["**.a"] * 50)))) == 101
    assert len(walks) == len(set(walks)) == 150


def test_reading():
    assert values(TEXT, call("get-string-path", "*", "**.image")) == ["a", "b"]
    assert sorted(values(TEXT, call("get-path", "spec.**"))) == ["a", "b", "c", "p", "w", "x"]
    assert values(TEXT, call("get-path", 'spec."**"')) == ["c"]


@pytest.mark.parametrize(
    ("invocation", "expected"),
    [
        (call("set-string-path", "*", "**.image", "z"), TEXT.replace("e: a", "e: z").replace("e: b", "e: z")),
        (call("set-string-path", "*", "**.steps.*.image", "z"), TEXT.replace("e: b", "e: z")),
        (call("set-int-path", "*", "**.missing", 1), TEXT),
        (call("set-string-path", "*", "**.args.-", "q"), TEXT.replace("[p]", "[p, q]")),
        (call("set-path", "**.steps.?name=new", "{image: z}"), TEXT),
        (call("set-path", "**.?name=w", "image: z"), TEXT.replace("name: w\n", "name: w\n    image: z\n")),
        (call("delete-path", "*", "**.image"), TEXT.replace("  image: a  # first\n", "").replace("    image: b\n", "")),
    ],
)
def test_writing_changes_only_what_exists(invocation, expected):
    assert edit(TEXT, invocation) == expected


def test_a_match_inside_another_goes_with_it():
    text = f"{HEAD}a:\n  a:\n    a: 1\nb: 2\n"
    assert edit(text, call("set-path", "**.a", "3")) == f"{HEAD}a: 3\nb: 2\n"
    assert edit(text, call("delete-path", "*", "**.a")) == f"{HEAD}b: 2\n"
    assert "cannot follow **" in error(text, call("set-path", "**.-", "3"))


def test_a_prefix_of_properties_is_no_value():
    text, invocation = "a.log.level=x\nlog=x\nlog.log=x\n", call("set-string-path", "*", "**.log", "z")
    assert edit(text, invocation, toolchain="AppConfig/Properties") == "a.log.level=x\nlog=z\nlog.log=z\n"
