"""HCL: exact texts after edits, code kept apart from text, and what is refused."""

import json

import pytest

from functions.errors import EngineError, ParseError
from functions.formats.hcl import expressions
from functions.limits import Limits
from functions.toolchains.table import parse_config
from tests.functions.formats.edits_tree import after, as_saved
from tests.functions.helpers import call, edit, succeed, values

HCL = "OpenTofu/HCL"
DISK = """\
resource "disk" "main" {
  zone = var.zone # where
  name = "${var.zone}-zone"
  note = "$${zone}"

  dynamic "rule" {
    for_each = [for r in var.rules : r.id if r.on]
  }
}
"""

EDITS = [
    ('a = { "é" = "ü", b = 1 }\n', ("set", "a.b", 2), 'a = { "é" = "ü", b = 2 }\n'),
    ("a = 1\n\nb {}\n", ("set", "c", {"d": [1]}), "a = 1\nc = {\n  d = [1]\n}\n\nb {}\n"),
    ("b { a = 1 } # c\n", ("set", "a", 2), "b { a = 2 } # c\n"),
    ("b { a = 1 } # c\n", ("set", "d", 2), "b {\n  a = 1\n  d = 2\n} # c\n"),
    ("b { a = 1 }\n", ("delete", "a"), "b {}\n"),
    ("b {\n  # c\n}\n", ("set", "a", None), "b {\n  # c\n  a = null\n}\n"),
    ("b {\n\ta = 1\n}\n", ("set", "r", [{"n": 1}]), "b {\n\ta = 1\n\n\tr {\n\t\tn = 1\n\t}\n}\n"),
    ("locals {\n}\n", ("set", "r", [{"n": 1}]), "locals {\n  r = [\n    {\n      n = 1\n    },\n  ]\n}\n"),
    ("b {\n  a = 1\n\n  r {\n  }\n}\n", ("delete", "r.0"), "b {\n  a = 1\n}\n"),
    ("b {\n  r {}\n}\n", ("insert", "r.0", {"confighub": {"block_name": "x"}}), 'b {\n  r "x" {}\n\n  r {}\n}\n'),
    ("a = {\n  b   = 1 # c\n}\n", ("set", "a.d/e", 2), 'a = {\n  b   = 1 # c\n  "d/e" = 2\n}\n'),
    ("a = {\n  b = 1,\n}\n", ("set", "a.c", 2), "a = {\n  b = 1,\n  c = 2,\n}\n"),
    ("a = [x.y, 2]\n", ("insert", "a.1", "${f(1)}"), "a = [x.y, f(1), 2]\n"),
    ("a = <<-E\n    x\n  E\nb = 1\n", ("set", "a", "y\n z\n"), "a = <<-E\n    y\n     z\n  E\nb = 1\n"),
    ("a = <<E\nx\nE\nb = 1\n", ("set", "a", "E\n"), 'a = "E\\n"\nb = 1\n'),
    ("a = <<E\nx\nE\nb = 1\n", ("set", "a", "y"), 'a = "y"\nb = 1\n'),
    ('resource  t "n" {}\n', ("set", "confighub.block_type", "u"), 'resource  u "n" {}\n'),
    ('module "n" {}\n', ("set", "confighub.block_name", "m"), 'module "m" {}\n'),
    ("a = 1  // old\n", ("set_comment", "a", "new"), "a = 1  // new\n"),
    ("b {\n  r {\n  }\n}\n", ("set_comment", "r.0", "c"), "b {\n  r { # c\n  }\n}\n"),
]


@pytest.mark.parametrize(("text", "step", "expected"), EDITS)
def test_edit(text, step, expected):
    for saved, wanted in as_saved(text, expected):
        assert after(HCL, saved, step) == wanted


def test_resources_and_their_texts():
    resources = parse_config(HCL, f'terraform {{}}\ntop = 1\n{DISK}data "a" "b" {{}}\nvariable "v" {{}}').resources
    assert [(r.type, r.name, r.category) for r in resources] == [
        ("attributes", "singleton", "Invalid"),
        ("terraform", "singleton", "Invalid"),
        ("disk", "main", "Resource"),
        ("a", "b", "DynamicData"),
        ("variable", "v", "Invalid"),
    ]
    assert [resources[0].source(), resources[2].source()] == ["top = 1\n", DISK]
    assert resources[2].line("dynamic.0.for_each") == 9


def test_getters_show_an_expression_as_its_text():
    shown = [values(DISK, call("get-string-path", "*", key), toolchain=HCL)[0] for key in ("zone", "name", "note")]
    assert shown == ["var.zone", "${var.zone}-zone", "${zone}"]


@pytest.mark.parametrize(("value", "written"), [("var.zone", '"var.zone"'), ("${a} %{b}", '"$${a} %%{b}"')])
def test_a_string_is_always_written_as_a_literal(value, written):
    result = edit(DISK, call("set-string-path", "*", "zone", value), toolchain=HCL)
    assert result == DISK.replace("var.zone #", f"{written} #")
    assert values(result, call("get-string-path", "*", "zone"), toolchain=HCL) == [value]


def test_search_replace_keeps_code_as_code_and_text_as_text():
    text = 'a = f(\n  var.old, # c\n)\nb = "${var.old}-old"\nc = <<-E\n  $${old} \\n ${old}\n  E\nd = "${old}"\n'
    assert edit(text, call("search-replace", "old", "new"), toolchain=HCL) == text.replace("old", "new")
    assert edit('a = "x-${y}"\n', call("search-replace", "x", "${z}"), toolchain=HCL) == 'a = "$${z}-${y}"\n'


def test_copies_keep_their_text():
    result = edit(DISK, call("replicate", "disk", "main", 2), toolchain=HCL)
    assert result == DISK.replace("main", "main0") + "\n" + DISK.replace("main", "main1")


def test_references_and_comments_survive_the_trip_to_another_unit():
    listed = json.dumps(succeed(DISK, call("get-resources"), toolchain=HCL).outputs["ResourceList"])
    result = edit("locals {}\n", call("upsert-resource", listed, "disk", "main"), toolchain=HCL)
    assert result == "locals {}\n\n" + DISK
    assert edit(result, call("delete-resource", "disk", "main"), toolchain=HCL) == "locals {}\n"


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        ("b { # head\n  a = [1, 2] // list\n}\n", "", "b { # head\n  a = [1, 2] # list\n}\n"),
        ("b {\n  a = 2 # new\n}\n", "b {\n  a = 1 // old\n}\n", "b {\n  a = 2 // new\n}\n"),
        ("b {\n  a = 2\n}\n", "b {\n  a = 1 # mine\n}\n", "b {\n  a = 2 # mine\n}\n"),
        ("a = 1 # loose\n", "b {}\n", "a = 1 # loose\n\nb {}\n"),
        ("b {\n  a = 1 # \x07\n}\n", "", "b {\n  a = 1\n}\n"),
    ],
)
def test_an_upsert_brings_end_of_line_comments(source, target, expected):
    [found] = listed = succeed(source, call("get-resources"), toolchain=HCL).outputs["ResourceList"]
    upsert = call("upsert-resource", json.dumps(listed), found["ResourceType"], found["ResourceName"])
    assert edit(target, upsert, toolchain=HCL) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("b {\n  a = 1 c = 2\n}\n", "line 2, column 9: expected a new line"),
        ("b {\n  a = 1\n  a = 2\n}\n", "line 3, column 3: a is defined twice"),
        ("b {\n  a = 1\n", "line 1, column 1: this block is never closed"),
        ('a = "x\n', "not closed"),
        ('a = "\\d"\n', "no such escape"),
        ('a = "%{ if x }"\n', "endif"),
        ("a = <<E\nx\n", "no closing line E"),
        ("a = <<E \nE\n", "not even a space"),
        ("a = 1 /* x\n", "comment is never closed"),
        ("a = " + "[" * 5000, "too deep"),
        ("a = " + '"${' * 5000, "too deep"),
        ("a = " + "x ? " * 5000, "too deep"),
        ("b {\n" * 5000, "too deep"),
    ],
    ids=range(13),
)
def test_bad_text_is_refused(text, message):
    with pytest.raises(ParseError, match=message):
        parse_config(HCL, text)


def test_nodes_are_limited(monkeypatch):
    monkeypatch.setattr(expressions, "LIMITS", Limits(nodes=3))
    with pytest.raises(ParseError, match="too many nodes"):
        parse_config(HCL, "a = [1, 2, 3]")


@pytest.mark.parametrize(
    ("text", "step", "message"),
    [
        ("locals {}\n", ("set", "confighub.block_name", "x"), "has no label"),
        ("b {}\n", ("set", "confighub.other", "x"), "nothing else"),
        ("b {}\n", ("set", "a b", 1), "cannot name an HCL attribute"),
        ("b {}\n", ("set", "a", "${x y}"), "not valid HCL"),
        ("a = { k = 1, k = 2 }\n", ("set", "a.k", 3), "'k' is repeated"),
        ("a = <<E\nE\n", ("set_comment", "a", "c"), "a comment cannot stand here"),
    ],
)
def test_what_hcl_cannot_hold_is_refused(text, step, message):
    with pytest.raises(EngineError, match=message):
        after(HCL, text, step)
