"""vet-cel, get-cel and yq."""

import pytest

from tests.functions.helpers import DEPLOYMENT, HEAD, attributes, call, error, succeed, validate


def payload(text, *invocations):
    return succeed(text, *invocations).outputs["YAML"]["Payload"]


def test_vet_cel_sees_parameters_and_the_context():
    check = call("vet-cel", "object.spec.replicas <= int(params.max) && functionContext.SpaceSlug == 'dev'", "max=2")
    assert validate(DEPLOYMENT, check, context={"SpaceSlug": "dev"})["Passed"]
    assert not validate(DEPLOYMENT, check)["Passed"]


def test_vet_cel_may_explain_itself():
    expression = '{"passed": false, "details": ["no"], "failed_attributes": [{"Path": "kind", "Value": r.kind}]}'
    result = validate(HEAD, call("vet-cel", expression))
    [failed] = result["FailedAttributes"]
    assert (result["Passed"], result["Details"]) == (False, ["no"])
    assert (failed["ResourceName"], failed["Path"], failed["Value"]) == ("/settings", "kind", "ConfigMap")


def test_get_cel_reports_what_the_expression_gives():
    [found] = attributes(DEPLOYMENT, call("get-cel", '[{"Path": "twice", "Value": r.spec.replicas * 2}]'))
    assert (found["Path"], found["Value"], found["DataType"]) == ("twice", 4, "int")
    assert "must be of type list" in error(HEAD, call("get-cel", "1"))


def test_yq_prints_yaml_and_joins_payloads():
    assert payload(DEPLOYMENT, call("yq", ".metadata")) == "name: shop\nnamespace: dev\n"
    both = payload(HEAD, call("get-yq", "$params.a", "a=on"), call("yq", "empty"), call("yq", ".kind # note"))
    assert both == '"on"\n\n---\nConfigMap\n'


@pytest.mark.parametrize("expression", ["env", "$ENV"])
def test_yq_sees_no_environment(expression):
    assert payload(HEAD, call("yq", expression)) == "{}\n"


@pytest.mark.parametrize(
    ("expression", "message"),
    [('include "a"; .', "does not compile"), (".[", "does not compile"), (".kind | keys", "/settings: string")],
)
def test_yq_errors(expression, message):
    assert message in error(HEAD, call("yq", expression))
