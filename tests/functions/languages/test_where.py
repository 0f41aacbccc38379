"""Where expressions on content, and WhereResource."""

import pytest

from functions.errors import EngineError
from functions.languages.where.content import content_condition
from tests.functions.helpers import DEPLOYMENT, HEAD, call, edit, error, validate, values

CTR = "spec.template.spec.containers"
TEXT = f"{DEPLOYMENT}        resources:\n          limits: {{cpu: 1, memory: 1Gi}}\n  note: it's a, b\n"


@pytest.mark.parametrize(
    ("expression", "holds"),
    [
        ("", True),
        ("spec.replicas>=2 and kind='Deployment'", True),
        ("spec.replicas > -1 AND spec.replicas < 2", False),
        ("kind = 'Pod' AND spec.replicas = 9 OR spec.replicas = 2", True),
        ("kind = 'Pod' AND (spec.replicas = 9 OR spec.replicas = 2)", False),
        ("spec.missing != 1", False),
        ("spec.replicas IN (1, 2)", True),
        ("spec.replicas not in ('2')", False),
        ("spec.note IN ('it''s a, b')", True),
        ("metadata.name LIKE 's_o%'", True),
        ("metadata.name ~~ 'S%'", False),
        ("metadata.name ILIKE 'S%'", True),
        ("metadata.name LIKE 's.op'", False),
        ("metadata.name NOT LIKE 'x%'", True),
        ("metadata.name ~ 'ho'", True),
        ("metadata.name !~* 'HO'", False),
        (f"LEN({CTR}) = 2", True),
        (f"{CTR}.?name=web.image = 'shop/web:1.0'", True),
        (f"{CTR}.*.image#reference = ':1.0' AND {CTR}.*.name = 'proxy'", True),
        (f"{CTR}.*.ports.?containerPort=80.containerPort = 80", True),
        (f"{CTR}.*.|securityContext.runAsNonRoot != true", True),
        (f"{CTR}.*.|securityContext.runAsNonRoot = false", False),
        (f"{CTR}.*.|name NOT IN ('web', 'proxy')", False),
        (f"{CTR}.*.resources.limits.cpu > '500m'", True),
        (f"{CTR}.*.|resources.limits.memory = '1024Mi'", True),
        (f"{CTR}.*.resources.limits.memory < '1G'", False),
        ("ConfigHub.ResourceName = 'dev/shop'", True),
    ],
)
def test_expressions(expression, holds):
    assert validate(TEXT, call("where-filter", "apps/v1/Deployment", expression))["Passed"] is holds


def test_all_terms_must_hold_for_one_resource():
    text = f"{HEAD}a: 1\n---\n{HEAD.replace('ConfigMap', 'Secret')}b: 1\n"
    assert not validate(text, call("where-filter", "*", "a = 1 AND b = 1"))["Passed"]


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("a =", "column 4: expected 'text'"),
        ("a = 'open", "column 5: expected 'text'"),
        ("a = 1.5", "column 5: expected 'text'"),
        ("a 1", "column 3: expected an operator"),
        ("a = 1 b = 2", "column 7: expected AND, OR or the end"),
        ("(a = 1", "column 7: expected AND, OR or )"),
        ("a = 1 AND b < true", "column 11: < does not take a value of type bool"),
        ("LEN(a) = 'x'", "LEN compares with an integer"),
        ("a ~ '('", "regular expression is not valid"),
        ("a.|b.* = 1", "only keys and indexes"),
        ("(" * 1000, "parentheses may nest"),
    ],
)
def test_syntax_errors_name_their_column(expression, message):
    with pytest.raises(EngineError) as refusal:
        content_condition(expression)
    assert message in str(refusal.value)


@pytest.mark.parametrize("expression", ["spec.replicas = '2'", f"{CTR}.*.resources.limits.cpu > 'lots'"])
def test_values_that_cannot_be_compared_are_errors(expression):
    assert "dev/shop: spec." in error(TEXT, call("where-filter", "*", expression))


def test_where_resource_limits_a_request_and_an_invocation():
    text = f"{DEPLOYMENT}---\n{HEAD}---\n{HEAD.replace('settings', 'other')}"
    label = {**call("set-label", "a", "b"), "WhereResource": "metadata.name != 'other'"}
    after = edit(text, label, where_resource="ConfigHub.ResourceType = 'v1/ConfigMap'")
    assert after == text.replace("settings\n", "settings\n  labels:\n    a: b\n")
    assert values(after, {**call("get-path", "kind"), "WhereResource": "LEN(metadata.labels) = 1"}) == ["ConfigMap"]
    assert "WhereResource: column 1" in error(text, {**label, "WhereResource": "="})


@pytest.mark.parametrize(
    ("expression", "holds"),
    [
        ("spec.missing IS NULL AND spec.empty is  null AND spec.replicas IS NOT NULL", True),
        ("spec.replicas IS NULL OR spec.empty IS NOT NULL OR ConfigHub.ResourceName IS NULL", False),
        (f"{CTR}.*.resources IS NULL", False),
        (f"{CTR}.*.|resources IS NULL AND {CTR}.*.|resources IS NOT NULL", True),
        ("spec.missing.*.|name IS NULL", False),
        ("ConfigHub.Attribute.container-image IS NULL", False),
        ("NOT spec.missing = 1", True),
        ("NOT spec.missing = 1 OR kind = 'Pod'", True),
        ("NOT kind = 'Pod' AND kind = 'Pod'", False),
        ("not(kind = 'Pod' AND kind = 'Pod')", True),
        ("NOT " * 5000 + "kind = 'Deployment'", True),
        (f"NOT {CTR}.*.name = 'web'", False),
        ("not = 1 AND not IN (1) AND not NOT IN (2) AND not IS NOT NULL AND NOT not = 2 AND NOT in = 1", True),
        ("**.image = 'shop/web:1.0' AND **.image#uri = 'shop/web' AND **.kind = 'Deployment'", True),
        ("**.limits.memory = '1024Mi'", True),
        ("** LIKE 'it''s%' AND ** = 2 AND LEN(**.containers) = 2", True),
        ("** = 'shop' AND spec.** != 'shop'", True),
        ("** = 'nowhere'", False),
        ("**.replicas = '2'", False),
        ("**.privileged IS NULL AND **.containers.*.|resources.limits IS NULL", True),
    ],
    ids=lambda value: str(value)[:60],
)
def test_not_null_and_any_depth(expression, holds):
    assert validate(f"{TEXT}  empty:\nnot: 1\n", call("where-filter", "*", expression))["Passed"] is holds


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("kind = Deployment", "column 8: expected 'text' in single quotes"),
        ("a != null", "write IS NULL"),
        ("NOT", "column 4: expected a field or a path"),
        ("a IS 1", "column 3: expected an operator"),
        ("LEN(a) IS NULL", "without LEN"),
        ("image#reference IS NULL", "compare #reference with ''"),
        ("**.|a != 1", "cannot follow **"),
    ],
)
def test_near_misses_say_what_to_write(expression, message):
    with pytest.raises(EngineError) as refusal:
        content_condition(expression)
    assert message in str(refusal.value)


def test_not_does_not_hide_a_value_that_cannot_be_compared():
    assert "of type int" in error(TEXT, call("where-filter", "*", "NOT spec.replicas = '2'"))
