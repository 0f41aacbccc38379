"""Tags, quotes and repeated keys arrive in a merge or are conflicts."""

import pytest

from functions.errors import EngineError
from functions.merge.conflicts import is_moot, local_value, take_upstream
from functions.merge.three_way import merge
from functions.toolchains.table import parse_config


def merged(kind, *texts):
    return merge(*(parse_config(f"AppConfig/{kind}", text) for text in texts))


@pytest.mark.parametrize(
    ("kind", "base", "theirs", "ours", "expected"),
    [
        ("YAML", "a: !Ref x\n", "a: !Sub x\n", "a: !Ref x # c\n", "a: !Sub x # c\n"),
        ("YAML", "a: !Ref x\n", "a: !Sub z\n", "a: !Ref x # c\n", "a: !Sub z # c\n"),
        ("YAML", "a: 1\n", "a: 1\nb: !Ref x\nd: 1.10\n", "a: 1\nc: 2\n", "a: 1\nb: !Ref x\nd: 1.10\nc: 2\n"),
        ("Env", "A=1\n", "A=1\nB=\"$(date)\"\nD='a$b'\n", "A=1\nC=2\n", "A=1\nB=\"$(date)\"\nD='a$b'\nC=2\n"),
        ("Env", "A=1\nB=1\n", "A=2\r\nB=1\r\n", "A=1\nB=3\n", "A=2\nB=3\n"),
        ("INI", "a=1\n", "a=1\ne=curl\ne=gd\n", "a=1\nb=2\n", "a=1\ne=curl\ne=gd\nb=2\n"),
        ("TOML", "a = 1\n", "a = 1\nd = 2024-01-01\n", "a = 1\nb = 2\n", "a = 1\nd = 2024-01-01\nb = 2\n"),
    ],
)
def test_upstreams_way_of_writing_arrives(kind, base, theirs, ours, expected):
    result = merged(kind, base, theirs, ours)
    assert sorted(result.config.text.splitlines()) == sorted(expected.splitlines())
    assert not result.conflicts


@pytest.mark.parametrize(
    ("kind", "base", "theirs", "ours"),
    [
        ("YAML", "a: !Ref x\n", "a: !Sub x\n", "a: !Ref z\n"),
        ("YAML", "a: !Ref x\n", "a: !Sub x\n", "a: !GetAtt x\n"),
        ("YAML", "a: !Ref x\n", "a: !Ref z\n", "a: !Sub x\n"),
        ("YAML", "a: !Ref x\nb: 1\n", "b: 1\n", "a: !Sub x\nb: 1\n"),
        ("Env", "A=$x\n", "A=$y\n", "A='$x'\n"),
        ("Env", "A=$x\n", "A='$x'\n", "A=$y\n"),
        ("INI", "e=curl\ne=gd\n", "e=ffi\ne=gd\n", "e=zip\ne=gd\n"),
    ],
)
def test_a_clash_keeps_the_local_text_and_is_a_conflict(kind, base, theirs, ours):
    result = merged(kind, base, theirs, ours)
    [conflict] = result.conflicts
    assert result.config.text == ours
    assert local_value(result.config, conflict) == conflict["Local"]
    assert not is_moot(result.config, conflict)


def test_settling_writes_upstreams_text_or_says_that_it_cannot():
    result = merged("YAML", "a: !Ref x\n", "a: !Sub x\n", "a: !Ref z # c\n")
    taken = take_upstream(result.config, result.conflicts[0])
    assert taken.text == "a: !Sub x # c\n"
    assert is_moot(taken, result.conflicts[0])
    result = merged("INI", "e=curl\ne=gd\n", "e=ffi\ne=gd\n", "e=zip\ne=gd\n")
    with pytest.raises(EngineError, match="by hand"):
        take_upstream(result.config, result.conflicts[0])
