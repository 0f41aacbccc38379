"""Reading and editing JSON."""

import pytest

from functions.errors import EngineError, ParseError
from functions.toolchains.table import parse_config
from tests.functions.formats.flat_helpers import GONE, changed, data
from tests.functions.formats.samples_flat import JSON
from tests.functions.helpers import attributes, call, edit, error


@pytest.mark.parametrize(
    ("text", "edits", "expected"),
    [
        ("", {"a": 1}, '{\n  "a": 1\n}\n'),
        ("// settings", {"a": 1}, '// settings\n{\n  "a": 1\n}\n'),
        ("{}\n", {"a.b": 1}, '{\n  "a": {\n    "b": 1\n  }\n}\n'),
        ('{"a":1}', {"b.c": [1, 2]}, '{"a":1,"b":{"c":[1,2]}}'),
        ('{"a":1}', {"a": GONE, "b": 1, "c": 2}, '{"b":1,"c":2}'),
        ('{"a":{},"b":[]}', {"a.x": 1, "b": [1, 2]}, '{"a":{"x":1},"b":[1,2]}'),
        ('{ "a": 1 }', {"b": {"c": 2}}, '{ "a": 1, "b": {"c": 2} }'),
        ('{\r\n\t"a": {}\r\n}', {"a.b": [1]}, '{\r\n\t"a": {\r\n\t\t"b": [\r\n\t\t\t1\r\n\t\t]\r\n\t}\r\n}'),
        ('{\n    "a" : 1\n}', {"b.c": 2}, '{\n    "a" : 1,\n    "b" : {\n        "c" : 2\n    }\n}'),
        ('{\n  "a": [80,443]\n}', {("a", 2): 8}, '{\n  "a": [80,443,8]\n}'),
        ('{\n  "a": 1 // one\n}', {"b": 2}, '{\n  "a": 1, // one\n  "b": 2\n}'),
        ('{\n  "a": 1 /* one */\n}', {"b": 2}, '{\n  "a": 1, /* one */\n  "b": 2\n}'),
        ('{\n  "a": 1,\n}', {"b": 2}, '{\n  "a": 1,\n  "b": 2,\n}'),
        ('{\n  "a": {\n    // none\n  }\n}', {"a.b": 2}, '{\n  "a": {\n    // none\n    "b": 2\n  }\n}'),
        ('{\n  "a": 1,\n  "b": 2\n}', {"b": GONE}, '{\n  "a": 1\n}'),
        ('{\n  "a": 1\n}', {"a": GONE}, "{}"),
        ('[\n  {"a": 1}\n]', {(0, "a"): "é"}, '[\n  {"a": "é"}\n]'),
        ('{"a": "\\u00e9", "b": ""}', {"b": "ü"}, '{"a": "\\u00e9", "b": "\\u00fc"}'),
        ('{"a": "http:\\/\\/old\\u002F"}', {"a": "http://new/"}, '{"a": "http:\\/\\/new\\u002F"}'),
        ('{"a": 1, "a": 2, "b": 1.50}', {"c": 1}, '{"a": 1, "a": 2, "b": 1.50, "c": 1}'),
    ],
)
def test_edits(text, edits, expected):
    assert changed(JSON, text, edits) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{\n "a": NaN}', "line 2, column 7: expected a JSON value, but found 'NaN'"),
        ('{"a": 01}', "column 7: expected a JSON value"),
        ('{"a": 1 "b": 2}', "column 9: expected a comma or }"),
        ("{a: 1}", "column 2: expected a key in double quotes"),
        ("[1,,]", "column 4: expected a JSON value"),
        ("[1", "found the end of the text"),
        ("{} {}", "column 4: expected the end of the text"),
        ('["\\n\\ud83d!"]', "column 5: half of a surrogate pair"),
        ('["C:\\dir"]', "column 5: this is not a JSON escape"),
        ('["a\tb"]', "column 4: the control character"),
        ('["a\n"]', "column 2: this string has no closing quote"),
        ("[] /* x", "column 4: this comment has no closing"),
        ("[" * 5000, "column 201: the nesting is too deep"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals(text, message):
    with pytest.raises(ParseError, match=message):
        data(JSON, text)


def test_the_last_of_a_repeated_key_is_read_and_neither_is_edited():
    text = '{"a": {"x": 1},\n"a": {"x": 2}}'
    assert data(JSON, text) == {"a": {"x": 2}}
    with pytest.raises(EngineError, match="line 2: the key 'a' is repeated"):
        changed(JSON, text, {"a.x": 3})


def test_infinity_is_not_written():
    with pytest.raises(EngineError, match="cannot hold NaN"):
        changed(JSON, "{}", {"a": float("inf")})


def test_comments_go_only_into_a_file_that_has_some():
    comment = call("set-path-comment", "*", "a", "why")
    assert "JSON has no comments" in error('{\n "a": 1\n}', comment, toolchain=JSON)
    text = edit('{\n "a": 1,\n "b": 2 // two\n}', comment, toolchain=JSON)
    assert text == '{\n "a": 1, // why\n "b": 2 // two\n}'
    assert attributes(text, call("get-int-path", "*", "a"), toolchain=JSON)[0]["Comment"] == "// why"


def test_lines():
    [resource] = parse_config(JSON, '{\n "a": [\n  1,\n  2\n ]\n}').resources
    assert [resource.line(path) for path in ("a", "a.1", "a.7", "b")] == [2, 4, 2, 1]
