"""Programs that users write in Starlark."""

from dataclasses import replace

import pytest

from functions.catalog import starlark as catalog
from functions.languages import starlark
from functions.limits import LIMITS
from tests.functions.helpers import (
    DEPLOYMENT,
    HEAD,
    attributes,
    call,
    edit,
    error,
    open_unit,
    succeed,
    validate,
    values,
)

AWKWARD = f"""\
{HEAD}# Keep me.
shared: &shared {{z: 1.0, a: 0x10}}
again: *shared
numbers: [123456789012345678901234567890, 9007199254740993, 1e3, 1.10, 1.2345678901234568e+16, .inf, null]
day: 2024-01-01
count: 1 # so far
"""
TWO = f"{DEPLOYMENT}---\n{HEAD}"
HCL = 'resource "a" "b" {\n  count = 1 # so far\n  name  = "${var.x}-y"\n  size  = 1.0\n}\n'
TEXTS = {
    "Kubernetes/YAML": AWKWARD,
    "AppConfig/YAML": "z: 'x'\ncount: 1 # so far\n",
    "AppConfig/JSON": '{"z": 1.0,   "count": 1, "a": 1E3}\n',
    "AppConfig/TOML": "# Keep me.\nz = 1_000\ncount = 1 # so far\n[a]\nday = 2024-01-01\n",
    "AppConfig/Properties": "# Keep me.\nlog=on\nlog.level : 007\ncount=1\nhosts[0]=a\n",
    "AppConfig/INI": "; Keep me.\ncount = 1\n[a]\nb=1.10\n",
    "AppConfig/Env": "# Keep me.\nexport Z='x'\ncount=1\n",
    "OpenTofu/HCL": HCL,
}


def value_of(expression):
    return values(HEAD, call("get-starlark", f'def extract(r): return [{{"Value": {expression}}}]'))[0]


@pytest.mark.parametrize("toolchain", TEXTS)
@pytest.mark.parametrize(
    ("name", "program"),
    [("set-starlark", 'r["count"] = int(params["n"])'), ("yq-i", ".count = ($params.n | tonumber)")],
)
def test_only_the_changed_value_is_rewritten(toolchain, name, program):
    before, count, after = TEXTS[toolchain].partition("count")
    outcome = succeed(TEXTS[toolchain], call(name, program, "n=7"), toolchain=toolchain)
    assert outcome.config.text == before + count + after.replace("1", "7", 1)
    assert [[*each["PathMutationMap"]] for each in outcome.mutations] == [["count"]]


@pytest.mark.parametrize(
    ("program", "old", "new"),
    [
        ("", "", ""),
        ("r = dict(sorted(r.items(), key = lambda item: item[0]))", "", ""),
        ('r["count"] = True', "count: 1", "count: true"),
        ('r["count"] = 1.0\r\nlen', "count: 1", "count: 1.0"),
        ("r = dict(r, count = 2)", "count: 1", "count: 2"),
        ("object = dict(r, count = 2)", "count: 1", "count: 2"),
        ('object["count"] = 2\njson, re = 1, 2', "count: 1", "count: 2"),
        ('r.pop("day")', "day: 2024-01-01\n", ""),
        ('r["numbers"].insert(0, "on")', "[123", '["on", 123'),
        ("r[80] = None", "so far\n", 'so far\n"80": null\n'),
    ],
)
def test_edits(program, old, new):
    assert edit(AWKWARD, call("set-starlark", program)) == AWKWARD.replace(old, new)


@pytest.mark.parametrize("invocation", [call("set-starlark", 'r["a"] = 1'), call("set-yq", ".a = 1")])
def test_an_empty_file_takes_its_first_key(invocation):
    assert edit("", invocation, toolchain="AppConfig/YAML") == "a: 1\n"


def test_an_edit_to_an_anchor_does_not_reach_its_alias():
    outcome = succeed(AWKWARD, call("set-starlark", 'r["shared"]["a"] = 2'))
    data = outcome.config.resources[0].data
    assert (data["shared"]["a"], data["again"]["a"]) == (2, 16)


def test_elements_keep_their_comments_when_a_list_shifts():
    text = f"{HEAD}list:\n- a # first\n- b # second\n- c # third\n"
    edited = edit(text, call("set-starlark", 'r["list"] = r["list"][1:] + ["d"]'))
    assert edited == f"{HEAD}list:\n- b # second\n- c # third\n- d\n"


@pytest.mark.parametrize(
    ("program", "message"),
    [
        ("x = 1\nx +", "argument program: line 2, column 4: Parse error"),
        ("def unused():\n  return nowhere", "argument program: line 2, column 10: Variable `nowhere` not found"),
        ('load("library", "encode")', "line 1, column 1: `load` is not allowed"),
        ('r["x"] = 1\nr["spec"]["x"] = 1', 'v1/ConfigMap /settings: line 2, column 1: Key `"spec"` was not found'),
        ('def f():\n  fail("no\\n --> program:9:9")\nf()', "line 2, column 3: no"),
        ('\nre.search("(", "")', "line 2: the regular expression is not valid"),
        ('\n\njson.decode("{")', "line 3: the text is not JSON"),
        ('re.sub("a", r"\\2", "a")', "line 1: the pattern has no group 2"),
        ("def f():\n  f()\nf()", "line 2, column 3: Starlark call stack overflow"),
        ("r = None", "r must stay a map, not null"),
        ('r.pop("kind")', "the result would not be valid"),
        ('r["x"] = [float("inf")]', "JSON has no number +inf"),
        ('r["x"] = r', "the result cannot be used: Cycle"),
        ('r["x"] = 1 << 20000', "too many digits"),
        ("for _ in range(5000):\n  r = [r]", "the nesting is too deep"),
    ],
)
def test_a_fault_names_its_line_and_leaves_no_edit(program, message):
    assert message in error(TWO, call("set-starlark", program))


@pytest.mark.parametrize(
    ("body", "setting"),
    [
        ("[0 for _ in range(2000000000) if False]", "STARLARK_STEPS"),
        ('"a" * (2000000000 - len(r))', "EVALUATION_BYTES"),
        pytest.param('["a" * 1000000] * 70', "UNIT_BYTES", marks=pytest.mark.slow),
    ],
)
def test_a_runaway_is_an_error_and_the_next_unit_is_unharmed(body, setting):
    check = call("vet-starlark", f'def validate(r):\n  return r["kind"] == "ConfigMap" or {body}')
    assert f"HEDGEROW_MAX_{setting}" in error(TWO, check)
    assert validate(HEAD, check)["Passed"]


def test_each_resource_has_its_own_steps(monkeypatch):
    monkeypatch.setattr(starlark, "LIMITS", replace(LIMITS, starlark_steps=5000))
    succeed(TWO, call("set-starlark", "for _ in range(4000):\n  pass"))
    assert "shop: line 2" in error(TWO, call("set-starlark", "\nfor _ in range(7000): pass"))


def test_a_loop_that_runs_out_of_time_is_named(monkeypatch):
    monkeypatch.setattr(starlark, "LIMITS", replace(LIMITS, evaluation_seconds=0))
    said = error(HEAD, call("set-starlark", "\nfor _ in range(7000): pass"))
    assert "settings: line 2, column 1: the program took too many seconds" in said


def test_nothing_is_carried_to_the_next_resource():
    program = """\
seen = []
def extract(r):
    seen.append(1)
    params["n"] += "!"
    return [{"Value": [len(seen), params["n"]]}]
"""
    assert values(TWO, *[call("get-starlark", program, "n=a")] * 2) == [[1, "a!"]] * 4


def test_one_request_serves_all_selected_resources(monkeypatch):
    starlark.check('r["x"] = params', "")
    requests, real = [], starlark.call
    monkeypatch.setattr(starlark, "call", lambda task, **given: requests.append(task) or real(task, **given))
    unit = open_unit(TWO)
    catalog.edit(unit, 'r["x"] = params', {"n": 1, "on": True})
    assert ([resource.data["x"] for resource in unit.resources], len(requests)) == ([{"n": 1, "on": True}] * 2, 1)


@pytest.mark.parametrize(
    ("body", "passed", "details"),
    [
        ("True", True, []),
        ('"spec" in r', False, ["v1/ConfigMap /settings: the program did not pass it"]),
        ('{"passed": "spec" in r, "details": [r["kind"]]}', False, ["Deployment", "ConfigMap"]),
        ('r["spec"] != 1', False, ['v1/ConfigMap /settings: line 2, column 10: Key `"spec"` was not found']),
        (
            '"spec" in r or {"passed": "yes"}',
            False,
            ["v1/ConfigMap /settings: passed must be of type bool, not string"],
        ),
        (
            '"spec" in r or None',
            False,
            ["v1/ConfigMap /settings: validate must return True, False or a dict with passed, not null"],
        ),
    ],
)
def test_verdicts(body, passed, details):
    result = validate(TWO, call("vet-starlark", f"def validate(r):\n  return {body}"))
    assert (result["Passed"], result.get("Details", [])) == (passed, details)


def test_attributes_belong_to_the_resource_at_hand():
    found = '[{"Path": "spec.replicas", "Value": 2, "Comment": "few"}]'
    [read] = attributes(DEPLOYMENT, call("get-starlark", f"def extract(r): return {found}"))
    assert [read[key] for key in ("ResourceName", "DataType", "Comment")] == ["dev/shop", "int", "few"]
    check = call("vet-starlark", f'def validate(r): return {{"passed": False, "failed_attributes": {found}}}')
    assert validate(DEPLOYMENT, check)["FailedAttributes"] == [read]


def test_the_entry_must_be_a_function_of_the_resource():
    assert error(HEAD, call("vet-starlark", "x = 1\n")).endswith("the program must define validate(r)")
    assert "extract(r) cannot be called" in error(HEAD, call("get-starlark", "def extract(): pass"))


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ('re.match("b", "ab")', None),
        ('re.fullmatch("a", "ab")', None),
        ('re.search("(?P<x>é)(z)?(.)", "aéb").groups()', ["é", "", "b"]),
        (
            '[(m.group("x"), m.span(), m.start(1), m.end()) for m in [re.search("é(?P<x>.)", "aéb")]]',
            [["b", [1, 3], 2, 3]],
        ),
        ('re.sub("(a)", r"\\1\\g<0>\\d$1", "aa", count = 1)', "aa\\d$1a"),
        ('[re.findall(p, "abab") for p in ("ab", "(a)b", "(a)(b)")]', [["ab"] * 2, ["a"] * 2, [["a", "b"]] * 2]),
        ("""json.encode(json.decode('{"z": 1.0, "a": 99999999999999999999}'))""", '{"z":1.0,"a":99999999999999999999}'),
        ('json.indent("[1]", indent = " ")', "[\n 1\n]"),
        ('print("unseen")', None),
    ],
)
def test_library(expression, expected):
    assert value_of(expression) == expected
