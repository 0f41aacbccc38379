"""A change is called formatting only if no reader can see it."""

import pytest

from functions.mutations.blame import blame
from functions.mutations.rewrites import compare, only_layout_differs
from functions.toolchains.table import parse_config


def both(kind, old, new):
    toolchain = "OpenTofu/HCL" if kind == "HCL" else f"AppConfig/{kind}"
    return parse_config(toolchain, old), parse_config(toolchain, new)


@pytest.mark.parametrize(
    ("kind", "old", "new", "path"),
    [
        ("INI", "[P]\next=curl\next=gd\n", "[P]\next=ffi\next=gd\n", "P.ext"),
        ("INI", "a=off\n", 'a="off"\n', "a"),
        ("INI", "run=a ; b\n", "run=a ; c\n", "run"),
        ("INI", "a\n", "a=\n", "a"),
        ("INI", "a=1\nb=2\n", "a=1\n  b=2\n", "b"),
        ("Env", "A='$B'\n", 'A="$B"\n', "A"),
        ("Env", 'A="\\$(id)"\n', 'A="$(id)"\n', "A"),
        ("Env", "A='`id`'\n", "A=`id`\n", "A"),
        ("Env", 'A="x y"\n', "A=x y\n", "A"),
        ("Env", "A=1\n", "export A=1\n", "A"),
        ("Env", "A=1\n", "A = 1\n", "A"),
        ("Env", "A=1\n", "A=1\r\n", "A"),
        ("Env", "A=1\n", "A=$(id)\nA=1\n", "A"),
        ("Properties", "a=1\na=2\n", "a=3\na=2\n", "a"),
        ("Properties", "b=1\n#---\na=\\u00e9\n", "b=1\n#---\na=é\n", "a"),
        ("JSON", '{"a": 1, "a": 2}', '{"a": 3, "a": 2}', "a"),
        ("JSON", '{"a": [0.1]}', '{"a": [0.10000000000000000001]}', "a.0"),
        ("YAML", "a: !Ref x\n", "a: !GetAtt x\n", "a"),
        ("YAML", "a: !And [x]\n", "a: !Or [x]\n", "a"),
        ("YAML", "a: !reset\n  b: 1\n", "a:\n  b: 1\n", "a"),
        ("YAML", "a: no\n", "a: 'no'\n", "a"),
        ("YAML", "a: 22:22\n", "a: '22:22'\n", "a"),
        ("YAML", "a: 0755\n", "a: 755\n", "a"),
        ("YAML", "a: 1.10\n", "a: 1.1\n", "a"),
        ("YAML", "on: x\n", "'on': x\n", "on"),
        ("YAML", "a: {b: 1}\na: 2\n", "a: {b: 3}\na: 2\n", "a"),
        ("YAML", "m: {<<: {a: 1}, a: 2}\n", "m: {a: 2, <<: {a: 1}}\n", "m.a"),
        ("YAML", "x: &x !A v\nz: &z !B v\na: *x\n", "x: &x !A v\nz: &z !B v\na: *z\n", "a"),
        ("TOML", "a = 2024-01-01\n", 'a = "2024-01-01"\n', "a"),
        ("HCL", "v {\n  a = string\n}\n", 'v {\n  a = "${string}"\n}\n', "a"),
        ("HCL", "v {\n  a {\n    b = 1\n  }\n}\n", "v {\n  a = [{ b = 1 }]\n}\n", "a"),
        ("HCL", "a = { b = 1, b = 2 }\n", "a = { b = 3, b = 2 }\n", "a.b"),
    ],
)
def test_what_the_tree_drops_is_listed_and_blamed(kind, old, new, path):
    before, after = both(kind, old, new)
    [change] = compare(before, after).changes
    assert change.path == path
    assert change.old != change.new or "\r" in new
    fresh = [value.path for value in blame(after, [before]) if not value.age]
    assert fresh
    assert all(found.startswith(path) for found in fresh)


@pytest.mark.parametrize(
    ("kind", "old", "new"),
    [
        ("Env", "A=1\nB=$A\n", "B=$A\nA=1\n"),
        ("Env", "A=1\nB=$A\nC=1\n", "B=$A\nA=1\nC=2\n"),
        ("Env", "A=1\n", "\ufeffA=1\n"),
        ("INI", "[a]\nx=1\n[b]\nx=2\n", "[b]\nx=2\n[a]\nx=1\n"),
        ("INI", "[Peer]\na=1\nb=2\n[Peer]\nc=3\n", "[Peer]\na=1\n[Peer]\nb=2\nc=3\n"),
        ("INI", "a=1\n!include x.cnf\n", "!include x.cnf\na=1\n"),
        ("YAML", "%YAML 1.1\n---\na: 1\n", "%YAML 1.2\n---\na: 1\n"),
        ("YAML", "--- !A\na: 1\n", "--- !B\na: 1\n"),
        ("YAML", *("\n---\n".join(f"configHub: {{configName: {n}}}" for n in names) for names in ("ab", "ba"))),
        ("JSON", "", "{}"),
    ],
)
def test_other_changes_are_said_to_be_unlisted(kind, old, new):
    assert compare(*both(kind, old, new)).unlisted


@pytest.mark.parametrize(
    ("kind", "old", "new"),
    [
        ("Env", "A=x\nB='a b'\n", '# why\nB="a b"\n\nA="x" # so\n'),
        ("INI", "[s]\na=1\nb=2\n", "; why\n[s]\r\nb = 2\r\n\r\na = 1\r\n"),
        ("Properties", "a=x:y z\nb=1\n", "! why\nb : 1\na = x\\:y \\\n   z\n"),
        ("JSON", '{"a":[1.5,"\\u0041"],"b":null}', '{\n  "b": null, // why\n  "a": [1.5, "A"]\n}'),
        ("YAML", "a: [x, 1, ~]\nb: !Ref 'c'\n", "---\nb:   !Ref 'c' # why\na:\n- 'x'\n- 1\n-\n"),
        ("YAML", "a: &a {k: v}\nb: {<<: *a}\n", "a: {k: v}\nb: {k: v}\n"),
        ("TOML", "t = {a = 'x', n = 1_000}\n", '[t] # why\nn = 1000\na = "x"\n'),
        ("HCL", 'a "x" {\n  n=1\n}\nb "y" {}\n', 'b "y" {}\n# why\na "x" {\n  n = 1\n}\n'),
    ],
)
def test_layout_and_comments_are_proved_to_be_no_more(kind, old, new):
    before, after = both(kind, old, new)
    found = compare(before, after)
    assert (found.changes, found.unlisted) == ([], False)
    assert all(value.age for value in blame(after, [before]))


def test_a_tag_that_changes_with_its_value_is_listed_too():
    changes = compare(*both("YAML", "a: !Ref x\nb: 1.5\n", "a: !Sub z\nb: 2.5\n")).changes
    assert [(change.old, change.new) for change in changes] == [("x", "z"), (1.5, 2.5), ("!Ref x", "!Sub z")]


@pytest.mark.parametrize("header", ["#cloud-config", "#!/usr/bin/env ansible-playbook"])
def test_a_first_line_that_programs_read_is_no_mere_comment(header):
    plain, marked = (parse_config("AppConfig/YAML", text).document for text in ("a: 1\n", f"{header}\na: 1\n"))
    assert not only_layout_differs(marked, plain)
