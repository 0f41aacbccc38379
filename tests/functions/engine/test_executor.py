"""Binding, evaluators, filters, errors, outputs and mutations of a run."""

import pytest

from functions.catalog import FUNCTIONS
from functions.engine.executor import Pipeline
from functions.errors import EngineError, InvocationError
from tests.functions.helpers import DEPLOYMENT, HEAD, attributes, call, edit, error, run, succeed, values

PASSES, FAILS = call("cel-validate", "true"), call("cel-validate", "false")
BROKEN, SCALE = call("get-int-path", "*", "kind"), call("set-replicas", 9)


def test_arguments_bind_by_position_or_name_and_are_cast():
    expected = edit(DEPLOYMENT, call("set-int-path", "*", "spec.replicas", 5))
    assert (
        edit(DEPLOYMENT, call("set-int-path", attribute_value="+5", path="spec.replicas", resource_type="*"))
        == expected
    )
    assert edit(DEPLOYMENT, call("set-int-path", "*", "spec.replicas", attribute_value=5)) == expected


@pytest.mark.parametrize(
    ("invocation", "message"),
    [
        (call("set-imag"), "unknown function; did you mean set-image?"),
        (call("set-image", "web"), "container-image is required"),
        (call("set-replicas", 1, 2), "too many arguments"),
        (call("set-replicas", count=1), "no parameter 'count'"),
        (call("set-image", "x", container_name="web"), "out of order"),
        (call("set-replicas", 1.5), "whole number"),
        (call("set-replicas", True), "whole number"),
        (call("set-replicas", -1), "at least 0"),
        (call("set-label", "a", 1), "must be a string"),
        (call("set-label", "a", None), "must be a string"),
        (call("set-bool-path", "*", "a", "yes"), "true or false"),
        (call("get-resources", "YAML"), "one of yaml"),
        (call("get-image", "*x"), "not well formed"),
        (call("set-image", "web", "nginx\n"), "not well formed"),
        (call("search-replace", "", "x"), "must not be empty"),
        (call("cel-validate", "r.kind =="), "does not compile at line 1, column 10"),
        (call("cel-validate", "1" * 70_000), "HEDGEROW_MAX_EXPRESSION_BYTES"),
    ],
)
def test_bad_invocations_are_caught_before_running_and_when_running(invocation, message):
    with pytest.raises(InvocationError) as refusal:
        Pipeline(FUNCTIONS, [PASSES, invocation]).check()
    assert refusal.value.position == 1
    assert message in str(refusal.value)
    assert error(DEPLOYMENT, PASSES, invocation) == str(refusal.value)


def test_too_many_invocations():
    with pytest.raises(EngineError, match="HEDGEROW_MAX_INVOCATIONS"):
        Pipeline(FUNCTIONS, [PASSES] * 101)


def computed(evaluator, source):
    return {"FunctionName": "set-label", "Arguments": [{"Value": "a"}, {"Value": source, "Evaluator": evaluator}]}


CONTEXT = {"UnitSlug": "My App", "SpaceSlug": "prod", "UnitLabels": {"a.b": "c", "env": "eu"}, "RevisionNum": 3}


@pytest.mark.parametrize(
    ("evaluator", "source", "result"),
    [
        ("template", "{{.UnitSlug | normalizeName}}-{{.UnitLabels.env}}", "my-app-eu"),
        ("template", 'x {{- index .UnitLabels "a.b" | toUpper -}} y{{.RevisionNum}}', "xCy3"),
        ("template", '{{trimPrefix .SpaceSlug "p"}}{{"}}"}}', "rod}}"),
        ("cel", 'functionContext.SpaceSlug + "-db"', "prod-db"),
    ],
)
def test_evaluators(evaluator, source, result):
    assert values(HEAD, computed(evaluator, source), call("get-label", "a"), context=CONTEXT) == [result]


@pytest.mark.parametrize(
    ("evaluator", "source", "message"),
    [
        ("template", "{{.UnitLabels.missing}}", "no field or key 'missing'"),
        ("template", "{{.UnitSlug.__class__}}", "no field or key"),
        ("template", "{{if .New}}", "'if' is not supported"),
        ("template", "a{{.New", "column 2: the action is not closed"),
        ("cel", "functionContext.RevisionNum", "must give a string"),
        ("python", "1", "unknown evaluator"),
    ],
)
def test_failed_evaluations(evaluator, source, message):
    assert message in error(HEAD, computed(evaluator, source), context=CONTEXT)


@pytest.mark.parametrize(
    ("invocations", "options", "changed", "errors", "passed"),
    [
        ([PASSES, SCALE], {"num_filters": 1}, True, 0, [True]),
        ([FAILS, SCALE], {"num_filters": 1}, False, 0, []),
        ([SCALE, PASSES, FAILS, PASSES], {"num_filters": 2}, True, 0, [True]),
        ([PASSES, FAILS, SCALE], {"num_filters": 1, "stop_on_error": True}, True, 0, [True, False]),
        ([call("cel-validate", "("), SCALE], {"num_filters": 1}, False, 1, []),
        ([call("cel-validat", "true"), SCALE], {"num_filters": 1}, False, 1, []),
        ([BROKEN, SCALE], {}, True, 1, []),
        ([BROKEN, SCALE], {"stop_on_error": True}, False, 1, []),
    ],
)
def test_filters_and_errors(invocations, options, changed, errors, passed):
    outcome = run(DEPLOYMENT, *invocations, **options)
    assert (outcome.changed, len(outcome.errors)) == (changed, errors)
    assert [result["Passed"] for result in outcome.outputs.get("ValidationResult", [])] == passed


def test_a_failed_invocation_leaves_none_of_its_edits():
    text = f"{HEAD}a: x\n---\n{HEAD}a: [1]\n"
    assert "of type list" in error(text, call("set-string-path", "*", "a", "y"))


def test_attribute_values_are_sorted_within_each_invocation():
    found = attributes(DEPLOYMENT, call("get-replicas"), call("get-container-name"))
    assert [(item["Index"], item["Value"]) for item in found] == [(0, 2), (1, "web"), (1, "proxy"), (1, "migrate")]


def test_mutations_name_the_last_writer_of_each_path():
    outcome = succeed(
        f"{DEPLOYMENT}---\n{HEAD}",
        call("set-replicas", 2),
        call("set-replicas", 3),
        call("set-env", "web", "NEW=1"),
        call("set-env", "web", "NEW="),
        call("set-namespace", "prod"),
        call("set-replicas", 4),
    )
    changed, untouched = outcome.mutations
    assert outcome.mutators == [1, 2, 3, 4, 5]
    assert untouched["ResourceMutationInfo"]["MutationType"] == "None"
    assert (changed["Resource"]["ResourceName"], set(changed["Aliases"])) == ("prod/shop", {"dev/shop", "prod/shop"})
    assert {path: (i["MutationType"], i["Index"], i["Value"]) for path, i in changed["PathMutationMap"].items()} == {
        "spec.replicas": ("Update", 5, "4 # enough for weekdays\n"),
        "spec.template.spec.containers.0.env.1": ("Delete", 3, 'name: NEW\nvalue: "1"\n'),
        "metadata.namespace": ("Update", 4, "prod\n"),
    }


def test_a_comment_counts_as_a_change():
    outcome = succeed(DEPLOYMENT, call("set-path-comment", "*", "spec.replicas", "scaled by hand"))
    assert outcome.mutations[0]["PathMutationMap"]["spec.replicas"]["Value"] == "2 # scaled by hand\n"
