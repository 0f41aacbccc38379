"""The path language, through the functions that take a path."""

import random

import pytest

from functions.errors import EngineError
from functions.model.matching import find
from functions.paths import format_path, parse_path
from tests.functions.helpers import DEPLOYMENT, HEAD, attributes, call, edit, error, values

CONTAINERS = "spec.template.spec.containers"


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        (".metadata.name", ["shop"]),
        ("metadata.*", ["shop", "dev"]),
        ("metadata.*@:key", ["shop", "dev"]),
        ("metadata.@name:key", ["shop"]),
        ('"metadata".|name', ["shop"]),
        (f"{CONTAINERS}.1.name", ["proxy"]),
        (f"{CONTAINERS}.7.name", []),
        (f"{CONTAINERS}.?name=*.name", ["web", "proxy"]),
        (f"{CONTAINERS}.*?name:n.name", ["web", "proxy"]),
        (f'{CONTAINERS}.?image="shop/web:1.0".name', ["web"]),
        (f"{CONTAINERS}.?image=shop/web:1~10.name", ["web"]),
        (f"{CONTAINERS}.*.image#uri", ["shop/web", "edge.example.com:5000/proxy"]),
        (f"{CONTAINERS}.*.image#reference", [":1.0", ""]),
        ("spec.replicas.deeper", []),
    ],
)
def test_reading(path, expected):
    assert values(DEPLOYMENT, call("get-string-path", "*", path)) == expected


def test_selectors_compare_as_text():
    path = f"{CONTAINERS}.*.ports.?containerPort=80.containerPort"
    assert values(DEPLOYMENT, call("get-int-path", "apps/v1/Deployment", path)) == [80]


def test_a_known_place_reports_its_getter_and_comment():
    image, replicas = attributes(
        DEPLOYMENT, call("get-string-path", "*", f"{CONTAINERS}.1.image"), call("get-int-path", "*", "spec.replicas")
    )
    arguments = [{"ParameterName": "container-name", "Value": "proxy"}]
    assert image["Info"]["GetterInvocation"] == {"FunctionName": "get-image", "Arguments": arguments}
    assert (replicas["Comment"], replicas["Index"]) == ("# enough for weekdays", 1)


@pytest.mark.parametrize("path", ["", "a..b", "a.", "a.?name", "a.?=x", 'a."b', "a.*b", "a~2", "a#", "a#b.c", "a.|*"])
def test_malformed_paths(path):
    with pytest.raises(EngineError, match=r"malformed path .* at column \d+"):
        parse_path(path)


def test_any_key_survives_being_written_as_a_path():
    rng = random.Random(1)
    for _ in range(2000):
        first, second = ("".join(rng.choices('a0.~#*?@|"-=:1', k=rng.randrange(4))) for _ in range(2))
        [match] = find({first: {second: 1, "other": 2}}, parse_path(format_path((first, second))))
        assert match.place == (first, second)


@pytest.mark.parametrize(
    ("path", "after"),
    [
        ("x.y", 'l:\n- k: v\nx:\n  "y": new\n'),
        ("l.-", "l:\n- k: v\n- new\n"),
        ("m.-", "l:\n- k: v\nm:\n- new\n"),
        ("l.*.a.b", "l:\n- k: v\n  a:\n    b: new\n"),
        ("l.*.a.|b", "l:\n- k: v\n"),
        ("l.?k=other.a", "l:\n- k: v\n"),
        ("m.*.a", "l:\n- k: v\n"),
        ("m.0.a", "l:\n- k: v\n"),
    ],
)
def test_upserts_create_only_the_plain_keys_at_the_end(path, after):
    assert edit(HEAD + "l:\n- k: v\n", call("set-string-path", "*", path, "new")) == HEAD + after


@pytest.mark.parametrize(
    ("invocation", "message"),
    [
        (call("set-string-path", "*", f"{CONTAINERS}.2.image", "x"), "index 2 is past the end"),
        (call("set-string-path", "*", "spec.replicas.a", "x"), "not a map"),
        (call("set-string-path", "*", "spec.template", "x"), "dev/shop: spec.template: the value is of type map"),
        (call("set-int-path", "*", "metadata.name", 1), "of type string, not int"),
        (call("get-bool-path", "*", "spec.replicas"), "of type int, not bool"),
        (call("set-string-path", "*", "metadata.name#uri", "x"), "no accessor"),
        (call("get-string-path", "*", "missing#part"), "no accessor"),
    ],
)
def test_errors(invocation, message):
    assert message in error(DEPLOYMENT, invocation)
