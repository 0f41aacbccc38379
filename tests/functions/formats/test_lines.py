"""Reading and editing Properties, INI and Env."""

from dataclasses import replace

import pytest

from functions.errors import EngineError, ParseError
from functions.limits import LIMITS
from functions.toolchains.table import parse_config
from tests.functions.formats.flat_helpers import GONE, changed, data
from tests.functions.formats.samples_flat import ENV, INI, JSON, PROPERTIES
from tests.functions.helpers import call, edit, error, open_unit

EDITS = {
    PROPERTIES: [
        ("", {"a.b": 1}, "a.b=1\n"),
        ("# only a note", {"a": 1}, "# only a note\na=1"),
        ("db.a = 1\n\n# Web\nweb.a: 2\n", {"db.b": 3, "c": 4}, "db.a = 1\ndb.b = 3\n\n# Web\nweb.a: 2\nc: 4\n"),
        ("a    = 1\nlong = 2\n", {"bb": 3}, "a    = 1\nlong = 2\nbb   = 3\n"),
        ("a.x=1\r\nb.x=1\n", {"a.y": 2, "b.y": 2}, "a.x=1\r\na.y=2\r\nb.x=1\nb.y=2\n"),
        ("log=on\n", {"log.level": "info"}, "log=on\nlog.level=info\n"),
        ("log.level=info\n", {"log": "on"}, "log.level=info\nlog=on\n"),
        ("log=on\nlog.level=info\n", {"log.level": GONE}, "log=on\n"),
        ("a.b=1\n", {("a.b",): 2}, "a.b=2\n"),
        ("a = 1\nflag\nb =\n", {"flag": "x", "b": "y"}, "a = 1\nflag = x\nb = y\n"),
        ("a 1\n", {"a": "=x", "b c": " y\\\n"}, "a \\=x\nb\\ c \\ y\\\\\\n\n"),
        ("a=\\u00FC\n", {"b": "é🎉"}, "a=\\u00FC\nb=\\u00E9\\uD83C\\uDF89\n"),
        ("a=ü\n", {"b": "é"}, "a=ü\nb=é\n"),
        ("a=x\\", {"b": 1}, "a=x\\\n\nb=1"),
        ("a=x\\\n", {"b": 1}, "a=x\\\n\nb=1"),
        ("a=\\\n  x,\\\n  y\nb=1", {"a": "z"}, "a=z\nb=1"),
        ("a=x,\\\n  y\nb=1", {"a": "p,q"}, "a=p,q\nb=1"),
        ("a=x,\\\n  y\nb=1\nc=2", {"a": GONE, "c": GONE}, "b=1"),
        ("m.a=1\nm.b=2\nz=1\n", {"m": {"b": 2, "c": {"d": True}}}, "m.b=2\nm.c.d=true\nz=1\n"),
    ],
    INI: [
        ("", {"s.a": 1, "t.a": 2, "top": 0}, "top=0\n\n[s]\na=1\n\n[t]\na=2\n"),
        ("[s]\na = 1", {"t.u.b": 2}, "[s]\na = 1\n\n[t.u]\nb = 2"),
        ("[s]\na=1\n[t]\n", {"u.b": 2, "t.c": 3}, "[s]\na=1\n[t]\nc=3\n[u]\nb=2\n"),
        ("[s]\n\ta: 1\n\n; Next\n[t]\n", {"s.b": 2}, "[s]\n\ta: 1\n\tb: 2\n\n; Next\n[t]\n"),
        ("; File\n\n; About s\n[s]\na = 1\n", {"b": 2}, "; File\n\nb = 2\n\n; About s\n[s]\na = 1\n"),
        ("[s]\na=1\n[t]\n[s]\nb=2\n", {"s.a": 5, "s.c": 3}, "[s]\na=5\n[t]\n[s]\nb=2\nc=3\n"),
        ("[s]\na=1\n\n[t]\n; x\nb=1\nb=2\n\n[u]\nc=1\n", {"t": GONE}, "[s]\na=1\n\n[u]\nc=1\n"),
        ("[s]\na=1\n\n[t]\nb=1\n\n[t.u]\nc=1\n", {"t": GONE}, "[s]\na=1\n"),
        ("[s]\na=1\n", {"s.a": GONE, "t": {}}, "[s]\n\n[t]\n"),
        (
            'a = "x" ; why\nb = y\nc = ; none\n',
            {"a": 1, "b": "p ; q", "c": 2},
            'a = "1" ; why\nb = "p ; q"\nc = 2 ; none\n',
        ),
        ("color = red\n", {"color": "#fff"}, "color = #fff\n"),
        ("[m]\nport = 1\nquick\n", {"m.quick": True}, "[m]\nport = 1\nquick = true\n"),
        ("a =\n  x\n  # old\n  y\nb = 1\n", {"a": "\nx\nz\nw"}, "a =\n  x\n  z\n  w\nb = 1\n"),
        ("a =\n  x\n  # old\n  y\nb = 1\n", {"a": "\nx\nz"}, "a =\n  x\n  # old\n  z\nb = 1\n"),
        ("a =\n  x\n  y\n", {"a": "z", "b": "1\n2"}, "a = z\nb = 1\n    2\n"),
        ("[PHP]\ndate.timezone = UTC\n", {"PHP.date.timezone": "CET"}, "[PHP]\ndate.timezone = CET\n"),
    ],
    ENV: [
        ("export A=1\n", {"B": "x y", "C": "a&b"}, 'export A=1\nexport B="x y"\nexport C="a&b"\n'),
        ("A=1\n\n# B=2\n", {"C": "${A}/x?a&b"}, 'A=1\nC="${A}/x?a&b"\n\n# B=2\n'),
        ("A= # unset\nB\n", {"A": "x", "B": 1}, "A=x # unset\nB=1\n"),
        ("A=two words\n", {"A": "three more words"}, "A=three more words\n"),
        ("A='x'\nB='x'\n", {"A": "it's", "B": "$5"}, "A=\"it's\"\nB='$5'\n"),
        ('A="\\$a old"\n', {"A": '\\$a "new"\n'}, 'A="\\$a \\"new\\"\\n"\n'),
        ('A="x\r\ny"\r\nB=1\r\n', {"A": "x\nz\nw"}, 'A="x\r\nz\r\nw"\r\nB=1\r\n'),
        ('\ufeffA="x\ny"\nB=1\n', {"A": GONE}, "\ufeffB=1\n"),
        (
            "configHub.configName=a\nB=1\n",
            {"configHub.unitSlug": "u"},
            "configHub.configName=a\nconfigHub.unitSlug=u\nB=1\n",
        ),
    ],
}


@pytest.mark.parametrize(("toolchain", "text", "edits", "expected"), [(t, *row) for t in EDITS for row in EDITS[t]])
def test_edits(toolchain, text, edits, expected):
    assert changed(toolchain, text, edits) == expected


@pytest.mark.parametrize(
    ("toolchain", "text", "expected"),
    [
        (PROPERTIES, "a.0=007\na.1=1.5\n.level=x\na=true\n", {"a": {"0": "007", "1": 1.5, "": True}, ".level": "x"}),
        (PROPERTIES, "# c\\\na\\\n b\\ c : d # e\ra=1\ra=2", {"ab c": "d # e", "a": 2}),
        (INI, "t=1.5\n[a.b]\nc.d: #fff\ne\n[x]", {"t": "1.5", "a": {"b": {"c.d": "#fff", "e": ""}}, "x": {}}),
        (INI, '[r "a.b"]\nu = sh "a ; b" ; c\n  v = 2\n', {'r "a.b"': {"u": 'sh "a ; b"', "v": 2}}),
        (INI, "@org:registry=x\nu: http://h:1/?a=b\n", {"@org:registry": "x", "u": "http://h:1/?a=b"}),
        (INI, "env =\n  A=1\n\n  B=2\n\nz=1", {"env": "\nA=1\n\nB=2", "z": 1}),
        (
            ENV,
            'A=\'C:\\\'\nexport=a#b #c\nx.y="8"\nJ={"a": 1}',
            {"A": "C:\\", "export": "a#b", "x.y": 8, "J": '{"a": 1}'},
        ),
    ],
)
def test_reading(toolchain, text, expected):
    assert data(toolchain, text) == expected


@pytest.mark.parametrize(
    ("search", "replacement"), [("example.com", "corp.internal"), ("first", "1st"), ("second", "2nd"), ("amp", "")]
)
def test_search_replace_keeps_escapes_and_continuation_lines(search, replacement):
    text = "a=\\\n  first\\://example.com/\\u00FC,\\\n    second://example.com/é\n"
    assert edit(text, call("search-replace", search, replacement), toolchain=PROPERTIES) == text.replace(
        search, replacement
    )


@pytest.mark.parametrize(
    ("toolchain", "text", "message"),
    [
        (PROPERTIES, "a=1\nb=C:\\users", "line 2, column 5: .u needs four hex digits"),
        (PROPERTIES, "a=\\ud83dx", "line 1, column 3: half of a surrogate pair"),
        (PROPERTIES, "a." * 5000 + "a=1", "line 1, column 1: the nesting is too deep"),
        (INI, "a=1\n[s\n", "line 2, column 1: expected a section's name"),
        (INI, "[s]\n= 1\n", "line 2, column 1: the key is missing"),
        (ENV, 'A=1\nB="x\nC="y"\n', "line 2, column 3: this quote is not closed"),
        (ENV, "two words\n", "line 1, column 4: expected NAME=value"),
    ],
    ids=lambda value: value[:20],
)
def test_unreadable_text(toolchain, text, message):
    with pytest.raises(ParseError, match=message):
        data(toolchain, text)


@pytest.mark.parametrize(
    ("toolchain", "module", "text"),
    [(PROPERTIES, "lines.document", "a.b.c=1\nd.e=2"), (JSON, "json_reader", "[1,2,3,\n4,5]")],
)
def test_the_node_limit(monkeypatch, toolchain, module, text):
    monkeypatch.setattr(f"functions.formats.{module}.LIMITS", replace(LIMITS, nodes=4))
    with pytest.raises(ParseError, match=r"line 2.*too many nodes"):
        data(toolchain, text)


@pytest.mark.parametrize(
    ("toolchain", "text", "edits", "message"),
    [
        (PROPERTIES, "a=1\na=2\n", {"a": 3}, "line 2: the key 'a' is repeated"),
        (INI, "[s]\na=1\n[s]\na=2\n", {"s.a": GONE}, "line 4: the key 's.a' is repeated"),
        (PROPERTIES, "", {"a": [1]}, "a: Properties has no lists"),
        (ENV, "", {"a.b": 1}, "Env has no nested maps"),
        (ENV, "", {"a b": 1}, "cannot be empty or hold blanks"),
        (INI, "", {"a=b": 1}, "hold a separator"),
        (INI, "", {"a].b": 1}, "a section's name cannot"),
        (INI, "", {"a": "x\n"}, "cannot end in a line break"),
        (INI, "", {"a": " '\""}, "INI has no escapes"),
    ],
)
def test_what_a_format_cannot_hold(toolchain, text, edits, message):
    with pytest.raises(EngineError, match=message):
        changed(toolchain, text, edits)


@pytest.mark.parametrize("toolchain", [JSON, INI, ENV])
def test_a_second_resource_is_refused(toolchain):
    unit = open_unit("", toolchain)
    unit.add({"a": 1})
    with pytest.raises(EngineError, match="exactly one resource"):
        unit.flush()


@pytest.mark.parametrize(
    ("toolchain", "text", "comment", "expected"),
    [
        (ENV, "a=1   # old\n", "new", "a=1   # new\n"),
        (ENV, "a=1 # old\n", "", "a=1\n"),
        (INI, "; note\na=1\n", "new", "; note\na=1 ; new\n"),
        (INI, "[a]\n", "new", "[a] # new\n"),
    ],
)
def test_comments(toolchain, text, comment, expected):
    assert edit(text, call("set-path-comment", "*", "a", comment), toolchain=toolchain) == expected


def test_properties_has_no_end_of_line_comments():
    assert "no end-of-line comments" in error("a=1", call("set-path-comment", "*", "a", "x"), toolchain=PROPERTIES)


def test_lines():
    [resource] = parse_config(INI, "x=1\n[a.b]\n\nc=1\n").resources
    assert [resource.line(path) for path in ("a", "a.b.c", "a.b.z", "z")] == [2, 4, 2, 1]
