"""Exact text after an edit, for each way that YAML can be written."""

import pytest

from functions.errors import EngineError
from tests.functions.helpers import HEAD, call, edit, error, open_unit

DELETE = object()

CASES = {
    "keeps single quotes": ("a: 'x' # c\n", ("a",), "it's", "a: 'it''s' # c\n"),
    "quotes a look-alike": ("a: x\n", ("a",), "no", 'a: "no"\n'),
    "number over a quoted string": ('a: "5"\n', ("a",), 6, "a: 6\n"),
    "keeps an anchor": ("a: &x one\n", ("a",), "two", "a: &x two\n"),
    "drops a tag that no longer fits": ("a: !!str 5\n", ("a",), 6, "a: 6\n"),
    "keeps a custom tag": ("a: !Ref one\n", ("a",), "two", "a: !Ref two\n"),
    "fills an empty value": ("a: # c\nb: 1\n", ("a",), "x", "a: x # c\nb: 1\n"),
    "fills a flow key without a colon": ("a: {y, z}\n", ("a", "y"), 1, "a: {y: 1, z}\n"),
    "fills an explicit key": ("? a\nb: 1\n", ("a",), 1, "? a\n: 1\nb: 1\n"),
    "lines become a literal block": ("a: x # c\n", ("a",), "1\n2\n", "a: | # c\n  1\n  2\n"),
    "a block keeps its indentation": ("a: |\n      x\n\nb: 1\n", ("a",), "y z", "a: |-\n      y z\n\nb: 1\n"),
    "a folded block keeps its breaks": (
        "a: >\n  one two\n  three\n",
        ("a",),
        "one 2 three\n",
        "a: >\n  one 2\n  three\n",
    ),
    "a long string keeps its breaks": ("a: one\n  two\n", ("a",), "one 2nd", "a: one\n  2nd\n"),
    "a map becomes a scalar": ("a: # c\n  b: 1\nz: 1\n", ("a",), 5, "a: 5 # c\nz: 1\n"),
    "empty braces grow into a block": ("a: {} # c\n", ("a", "b"), 1, "a: # c\n  b: 1\n"),
    "a new key goes under nested comments": ("a:\n  b: 1\n  # c: 2\n", ("z",), 1, "a:\n  b: 1\n  # c: 2\nz: 1\n"),
    "a new list follows the file": ("a:\n  - 1\n", ("b",), [{"c": 1}], "a:\n  - 1\nb:\n  - c: 1\n"),
    "no final newline": ("a: 1", ("b",), 2, "a: 1\nb: 2"),
    "a last block keeps its value": ("a: |\n  x", ("b",), 2, "a: |-\n  x\nb: 2\n"),
    "a flow list on one line": ("a: [1, 2]\n", ("a", 2), 3, "a: [1, 2, 3]\n"),
    "JSON stays JSON": ('a: {"b": "c"}\n', ("a", "d"), "e", 'a: {"b": "c", "d": "e"}\n'),
    "one item a line": ("a: [\n  1 # one\n  ]\n", ("a", 1), 2, "a: [\n  1, # one\n  2\n  ]\n"),
    "deletes a key with its comment": ("a: 1 # c\n# about b\nb: 2\n", ("a",), DELETE, "# about b\nb: 2\n"),
    "deletes the key after a dash": ("a:\n- b: 1\n  c: 2\n", ("a", 0, "b"), DELETE, "a:\n- c: 2\n"),
    "deletes the last key": ("a:\n  b: 1\n", ("a", "b"), DELETE, "a: {}\n"),
    "deletes the right one of equal items": ("a:\n- x # 1\n- x # 2\n", ("a", 0), DELETE, "a:\n- x # 2\n"),
    "an anchor's users keep their value": ("a: &x one\nb: *x\n", ("a",), "two", "a: &x two\nb: one\n"),
    "a deleted anchor is written out": ("a: &x {k: 1}\nb: *x\n", ("a",), DELETE, "b:\n  k: 1\n"),
    "a merged map's users get an override": (
        "a: &x\n  k: 1\nb:\n  <<: *x\n",
        ("a", "k"),
        2,
        "a: &x\n  k: 2\nb:\n  <<: *x\n  k: 1\n",
    ),
    "deleting a merged key writes the merge out": (
        "a: &x {k: 1, l: 2}\nb:\n  <<: *x\n",
        ("b", "k"),
        DELETE,
        "a: &x {k: 1, l: 2}\nb:\n  l: 2\n",
    ),
}


@pytest.mark.parametrize("eol", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(("before", "place", "value", "after"), CASES.values(), ids=CASES)
def test_edit(before, place, value, after, eol):
    unit = open_unit((HEAD + before).replace("\n", eol))
    if value is DELETE:
        unit.resources[0].delete(place)
    else:
        unit.resources[0].set(place, value)
    assert unit.flush().text == (HEAD + after).replace("\n", eol)


def test_aliases_stay_when_every_user_gets_the_same_value():
    text = HEAD + "data:\n  a: &x old\n  b: *x\n"
    assert edit(text, call("search-replace", "old", "new")) == text.replace("old", "new")


def test_a_repeated_key_blocks_only_edits_to_itself():
    text = HEAD + "data:\n  a: x\n  b: y1\n  a: z\n"
    assert "line 8: the key 'a' is repeated" in error(text, call("set-string-path", "*", "data.a", "new"))
    assert edit(text, call("set-string-path", "*", "data.b", "y2")) == text.replace("y1", "y2")


@pytest.mark.parametrize(
    ("before", "path", "comment", "after"),
    [
        ("a: 1   # old\n", "a", "new", "a: 1   # new\n"),
        ("a: 1   # old\n", "a", "", "a: 1\n"),
        ("a:\n  b: 1\n", "a", "new", "a: # new\n  b: 1\n"),
        ("a: |\n  # text\n", "a", "new", "a: | # new\n  # text\n"),
        ("a: {b: 1, c: 2}\n", "a.b", "new", "a: {b: 1, c: 2} # new\n"),
        ("a:\n- b: 1\n", "a.0", "new", "a:\n- b: 1 # new\n"),
    ],
)
def test_comments(before, path, comment, after):
    assert edit(HEAD + before, call("set-path-comment", "*", path, comment)) == HEAD + after


def test_documents_come_and_go_with_their_markers():
    other = HEAD.replace("settings", "other")
    unit = open_unit(f"# Licence\n\n{HEAD}---\n{other.rstrip()}")
    added = unit.resources[0].data
    unit.remove(unit.resources[0])
    unit.add(added)
    assert unit.flush().text == f"# Licence\n\n{other}---\n{HEAD}"


def test_an_edit_may_not_leave_a_resource_without_a_name():
    unit = open_unit(HEAD)
    unit.resources[0].delete(("metadata", "name"))
    with pytest.raises(EngineError, match=r"needs metadata\.name"):
        unit.flush()
