"""TOML: exact texts after edits, and what is refused."""

import pytest

from functions.errors import EngineError, ParseError
from functions.formats.toml import outline
from functions.limits import Limits
from functions.toolchains.table import parse_config
from tests.functions.formats.edits_tree import after, as_saved
from tests.functions.formats.flat_helpers import GONE, changed
from tests.functions.helpers import attributes, call, edit

TOML = "AppConfig/TOML"
MIXED = "[[t]]\na = 1\n\n[other]\nb = 2\n\n[[t]]\na = 2\n\n[t.sub]\nc = 3\n"

EDITS = [
    ("", ("set", "a.b", 1), "[a]\nb = 1\n"),
    ("# note\n", ("set", "a", 1), "# note\na = 1\n"),
    ("a = {'é' = 'ü', b = 1}\n", ("set", "a.b", 2), "a = {'é' = 'ü', b = 2}\n"),
    ("a = 'x'\n", ("set", "a", "it's"), 'a = "it\'s"\n'),
    ("a = 'x'\n", ("set", "a", "C:\\d"), "a = 'C:\\d'\n"),
    ('a = "caf\\u00e9 one"\n', ("set", "a", "café two"), 'a = "caf\\u00e9 two"\n'),
    ("a = '''\nx\n'''\n", ("set", "a", "y\nz\n"), "a = '''\ny\nz\n'''\n"),
    ("a = 2024-01-05\n", ("set", "a", "2025-02-06 10:00:00Z"), "a = 2025-02-06 10:00:00Z\n"),
    ("a = 2024-01-05\n", ("set", "a", "2025-13-06"), 'a = "2025-13-06"\n'),
    ('a = "x"\n', ("set", "a", "2025-02-06"), 'a = "2025-02-06"\n'),
    ("#:schema s\n# on t\n[t]\n", ("set", "a", 1), "#:schema s\na = 1\n\n# on t\n[t]\n"),
    ("[t]\n  a=1 # c\n\n# on u\n[u]\n", ("set", "t.b c", 2), '[t]\n  a=1 # c\n  "b c"=2\n\n# on u\n[u]\n'),
    ("[t]\na = 1\n# b = 2\n\n[u]\n", ("set", "t.s.k", 2), "[t]\na = 1\n# b = 2\n\n[t.s]\nk = 2\n\n[u]\n"),
    ("a.b = 1\nc = 2\n", ("set", "a.d.e", 3), "a.b = 1\na.d.e = 3\nc = 2\n"),
    ("[a.b]\nc = 1\n", ("set", "a.d", 2), "[a]\nd = 2\n\n[a.b]\nc = 1\n"),
    ("[a.b]\nc = 1\n\n[a]\nd = 2\n", ("set", "a.e", 3), "[a.b]\nc = 1\n\n[a]\nd = 2\ne = 3\n"),
    ("[d]\na = { v = 1 }\n", ("set", "d.b.v", 2), "[d]\na = { v = 1 }\nb = { v = 2 }\n"),
    ("a = {}\n", ("set", "a.b", 1), "a = { b = 1 }\n"),
    ("a = [\n  'x', # c\n]\n", ("append", "a", "y"), "a = [\n  'x', # c\n  'y',\n]\n"),
    (MIXED, ("append", "t", {"a": 3}), MIXED + "\n[[t]]\na = 3\n"),
    (MIXED, ("insert", "t.0", {"a": 0}), "[[t]]\na = 0\n\n" + MIXED),
    (MIXED, ("delete", "t.1"), "[[t]]\na = 1\n\n[other]\nb = 2\n"),
    (MIXED, ("delete", "t"), "[other]\nb = 2\n"),
    ("a = 1\n\n[[t]]\nb = 2\n", ("delete", "t.0"), "a = 1\nt = []\n"),
    ("a.b = 1\nc = 2\n", ("delete", "a.b"), "a = {}\nc = 2\n"),
    ("[a.b]\nc = 1\n", ("delete", "a.b"), "[a]\n"),
    ("# stays\na = 1 # goes\nb = 2\n", ("delete", "a"), "# stays\nb = 2\n"),
    ("a = 1   # old\n", ("set_comment", "a", "new"), "a = 1   # new\n"),
    ("a = '#' # old\n", ("set_comment", "a", ""), "a = '#'\n"),
    ("[t]\na = { b = 1 }\n", ("set_comment", "t.a.b", "c"), "[t]\na = { b = 1 } # c\n"),
    ("[t]\na = 1\n", ("set_comment", "t", "c"), "[t] # c\na = 1\n"),
]


@pytest.mark.parametrize(("text", "step", "expected"), EDITS)
def test_edit(text, step, expected):
    for saved, wanted in as_saved(text, expected):
        assert after(TOML, saved, step) == wanted


def test_search_replace_keeps_wrapped_lines():
    text = 'a = """\\\n  see old.org and \\\n  then\\told.org \\\n  """\n'
    assert edit(text, call("search-replace", "old", "new"), toolchain=TOML) == text.replace("old", "new")


def test_what_json_lacks_is_read_as_its_text():
    [resource] = parse_config(TOML, "a = [1979-05-27 07:32:00Z, 07:32:00, -inf, nan, 0x10]").resources
    assert resource.data == {"a": ["1979-05-27 07:32:00Z", "07:32:00", "-inf", "nan", 16]}


def test_comments_and_lines_are_reported():
    text = "[t]\na = [\n  1, # one\n]\n"
    assert attributes(text, call("get-int-path", "*", "t.a.0"), toolchain=TOML)[0]["Comment"] == "# one"
    assert parse_config(TOML, text).resources[0].line("t.a.0") == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a = 1\nb = \n", "line 2, column 5: invalid value"),
        ("a = 1\na = 2\n", "line 2, .*overwrite"),
        ("a =\xa01\n", "column 4: remove the invisible character U.00A0"),
        ("a = [1,\n", "line 1, "),
        ("a = 1\rb = 2\r", "line 1, .*CR alone"),
        ("a = " + "9" * 5000, "at most 1,000"),
        ("a = " + "[" * 5000, "too deep"),
        ("a" + ".a" * 5000 + " = 1", "too deep"),
    ],
    ids=range(8),
)
def test_bad_text_is_refused(text, message):
    with pytest.raises(ParseError, match=message):
        parse_config(TOML, text)


def test_nodes_are_limited(monkeypatch):
    monkeypatch.setattr(outline, "LIMITS", Limits(nodes=3))
    with pytest.raises(ParseError, match="too many nodes"):
        parse_config(TOML, "a = [1, 2, 3]")


@pytest.mark.parametrize(("value", "message"), [(None, "no null"), (2**63, "64 bits")])
def test_what_toml_cannot_hold_is_refused(value, message):
    with pytest.raises(EngineError, match=message):
        after(TOML, "a = 1\n", ("set", "a", value))


NEWER = 't = {\n  a = 1, # why\n  b = "\\e[0m \\x41 old",\n}\nat = 07:32\nday = 1979-05-27 07:32Z\n'


@pytest.mark.parametrize(
    ("edits", "was", "now"),
    [
        ({"t.a": 2}, "a = 1", "a = 2"),
        ({"t.b": "\x1b[0m A new"}, "old", "new"),
        ({"t.c": 3}, ",\n}", ",\n  c = 3,\n}"),
        ({"t.a": GONE}, "  a = 1, # why\n", ""),
        ({"at": "08:00"}, "at = 07:32", "at = 08:00"),
        ({"day": "1980-01-01 00:00Z"}, "1979-05-27 07:32", "1980-01-01 00:00"),
    ],
)
def test_toml_1_1_is_edited_exactly(edits, was, now):
    assert changed("AppConfig/TOML", NEWER, edits) == NEWER.replace(was, now)
