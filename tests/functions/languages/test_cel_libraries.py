"""Kubernetes' CEL libraries give the real API server's answers."""

import json
import re
import time
from pathlib import Path

import pytest

from functions.errors import EngineError
from functions.languages import cel
from tests.functions.helpers import HEAD, call, error
from tests.support.cluster import cluster  # noqa: F401

LINES = Path(__file__).with_name("cel_answers.txt").read_text().splitlines()
ANSWERS = {
    line.removeprefix("error "): "error" if line.startswith("error ") else True
    for line in LINES
    if line and not line.startswith("#")
}
OBJECT = {
    "metadata": {"name": "probe"},
    "data": {"memory": "1536Mi", "cpu": "250m", "registry": "https://Example.com:8443/v2"},
}
ADMISSION = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolic"


def our_answer(expression):
    try:
        [result] = cel.evaluate(expression, ("object",), [[OBJECT]])
    except EngineError as refusal:
        assert "does not compile" in str(refusal), expression  # noqa: PT017
        return "error"
    return "error" if result.fault else result.value


def test_the_libraries_give_the_answers_in_the_table():
    assert {expression: our_answer(expression) for expression in ANSWERS} == ANSWERS


def policy(name, expressions):
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["configmaps"]}
    validations = [{"expression": each, "message": f"number {n} is false"} for n, each in enumerate(expressions)]
    return {
        "metadata": {"name": name},
        "spec": {"matchConstraints": {"resourceRules": [rule]}, "validations": validations},
    }


def compiles(http, expression):
    dry = http.post(f"{ADMISSION}ies", json=policy("probe", [expression]), params={"dryRun": "All"})
    assert dry.status_code in (201, 422), dry.text
    return dry.status_code == 201


def test_the_api_server_gives_the_answers_in_the_table(cluster):  # noqa: F811
    http, name = cluster.http, cluster.namespace()
    compiled = [each for each in ANSWERS if compiles(http, each)]
    # Each warning gives its expression's number. The last one always fails, and shows that the policy is in force.
    http.post(f"{ADMISSION}ies", json=policy(name, [*compiled, "false"])).raise_for_status()
    only_here = {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": name}}}
    binding = {"policyName": name, "validationActions": ["Warn"], "matchResources": only_here}
    http.post(f"{ADMISSION}ybindings", json={"metadata": {"name": name}, "spec": binding}).raise_for_status()
    try:
        for _ in range(300):
            reply = http.post(f"/api/v1/namespaces/{name}/configmaps", json=OBJECT, params={"dryRun": "All"})
            if warnings := reply.raise_for_status().headers.get_list("Warning"):
                break
            time.sleep(0.1)
    finally:
        http.delete(f"{ADMISSION}ybindings/{name}")
        http.delete(f"{ADMISSION}ies/{name}")
    said = "\n".join(json.loads(each.removeprefix("299 - ")) for each in warnings)
    assert f"number {len(compiled)} is false" in said
    answers = {
        each: "error" if f"expression '{each}' resulted in error" in said else f"number {number} is false" not in said
        for number, each in enumerate(compiled)
    }
    assert dict.fromkeys(ANSWERS, "error") | answers == ANSWERS


def test_the_list_functions_that_a_server_takes_only_after_1_34():
    assert our_answer("[[2], [1, 2]].flatten().distinct().sort()") == [1, 2]
    assert our_answer("lists.range(3).slice(1, 3).reverse()") == [2, 1]
    assert our_answer("[1, 2].sortBy(x, -x)") == [2, 1]


def test_sign_is_also_the_method_that_kubernetes_documents():
    assert our_answer("quantity('-1').sign()") == -1


@pytest.mark.parametrize("function", ["quantity", "url", "ip", "cidr", "semver"])
def test_a_fault_says_what_was_expected_and_does_not_quote_the_value(function):
    [result] = cel.evaluate(f"{function}(r) == {function}(r)", ("r",), [["hunter2"]])
    assert result.fault.startswith("not a")
    assert "hunter2" not in result.fault


def test_a_quantity_is_neither_written_into_a_unit_nor_read_from_one():
    assert "cannot be written as JSON" in error(HEAD, call("set-cel", "{'data': {'a': quantity('1')}}"))
    [result] = cel.evaluate("r.isInteger()", ("r",), [[{"@type": "quantity", "amount": "1", "zero": 0}]])
    assert "expected a value made by quantity()" in result.fault


@pytest.mark.parametrize(
    "expression",
    ["r.transformMap(k, v, [dyn(v.?a)])", "r.transformMapEntry(k, v, {k: v.?b})", "[r.?x].min()", "[1].indexOf(r.?x)"],
)
def test_an_optional_that_a_library_cannot_take_fails_its_resource_with_advice(expression):
    [result] = cel.evaluate(expression, ("r",), [[{"x": {"a": 1}}]])
    assert "cannot take an optional; give it a default with orValue()" in result.fault


@pytest.mark.parametrize("expression", ["r.absent.min()", "r.transformMap(k, v, r.absent)"])
def test_a_fault_in_a_list_or_a_map_is_passed_on(expression):
    [result] = cel.evaluate(expression, ("r",), [[{"x": 1}]])
    assert "absent" in result.fault


def test_a_large_map_is_transformed_within_the_memory_limit():
    [result] = cel.evaluate("r.transformMap(k, v, v + 1)", ("r",), [[{str(n): n for n in range(3000)}]])
    assert result.value == {str(n): n + 1 for n in range(3000)}


@pytest.mark.parametrize(
    ("function", "expression", "hint"),
    [
        ("vet-cel", "object.spec == oldObject.spec", "vet-immutable"),
        ("vet-cel", "request.operation == 'CREATE'", "no request or user"),
        ("vet-cel", "variables.containers.all(c, has(c.image))", "cel.bind(variables"),
        ("cel-validate", "has(object.spec)", "the resource is r"),
    ],
)
def test_a_name_from_an_admission_policy_gets_a_hint(function, expression, hint):
    with pytest.raises(EngineError, match=re.escape(hint)):
        cel.check(expression, ("r", "object") if function == "vet-cel" else ("r",))
