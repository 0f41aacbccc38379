"""A failed CEL check points at the values that made it fail."""

import pytest

from functions.engine.locating import Locator
from functions.toolchains.table import parse_config
from tests.functions.helpers import DEPLOYMENT, HEAD, K8S, call, validate

POD = "spec.template.spec"
ALL = f"r.{POD}.containers"
REPLICAS, WEB, PROXY = ("spec.replicas", 7), (f"{POD}.containers.0.image", 15), (f"{POD}.containers.1.image", 22)
MIGRATE = (f"{POD}.initContainers.0.image", 12)


def pointed_at(text, invocation):
    result = validate(text, invocation)
    found = Locator(parse_config(K8S, text)).objections(result["Details"], result.get("FailedAttributes", []))
    return [(each.path, each.line) for each in found]


@pytest.mark.parametrize("function", ["cel-validate", "vet-cel"])
@pytest.mark.parametrize(
    ("expression", "places"),
    [
        ("r.kind != 'Deployment' || r.spec.replicas > 2", [REPLICAS]),
        ("r.spec.replicas > 2 || r.kind != 'Deployment'", [REPLICAS]),
        ("r.kind == 'Deployment' ? r['spec'].?replicas.orValue(1) > 2 : true", [REPLICAS]),
        ("!(r.kind == 'Deployment' && r.spec.replicas == 2)", [REPLICAS]),
        ("r.metadata.name == 'a' && has(r.spec) && r.spec.replicas > 2.5", [("metadata.name", 4), REPLICAS]),
        (f"{ALL}.all(c, c.image.startsWith('shop/'))", [PROXY]),
        (f"{ALL}.all(i, c, i == 0 || c.image == '')", [PROXY]),
        (f"!{ALL}.exists(c, c.image.contains(':'))", [WEB, PROXY]),
        (f"{ALL}.exists(c, c.name == 'log')", [(f"{POD}.containers", 13)]),
        (f"{ALL}.all(c, ['a/', 'shop/'].exists(p, c.image.startsWith(p)))", [PROXY]),
        (f"{ALL}.filter(c, c.name != 'web').all(c, c.image == '')", [PROXY]),
        (f"{ALL}.map(c, c.image).all(i, i.startsWith('shop/'))", [PROXY]),
        (f"({ALL} + r.{POD}.initContainers).all(c, !c.image.endsWith(':1.0'))", [WEB, MIGRATE]),
        (f"cel.bind(v, {{'all': {ALL}}}, v.all.all(c, c.image.startsWith('shop/')))", [PROXY]),
        (f"{ALL}.all(c, has(c.env))", [(f"{POD}.containers.1.env", 21)]),
        (f"{ALL}.all(c, c.env.size() > 0)", [(f"{POD}.containers.1.env", 21)]),
        (f"{ALL}.all(c, c.name == 'web' || quantity(c.image).isInteger())", [PROXY]),
        ("['name', 'a.b'].all(k, k in r.metadata)", [("metadata.a~1b", 3)]),
        ("r.metadata.all(k, v, v != 'dev')", [("metadata.namespace", 5)]),
        ("r.spec.replicas.a[0] == 1", [("spec.replicas.a.0", 7)]),
        (f"{ALL}[5].image == ''", [(f"{POD}.containers.5.image", 13)]),
        ("(has(r.spec.ports) ? r.spec.ports : []).exists(p, p == 80)", [("spec.ports", 6)]),
        ("1 > 2", [("", 1)]),
    ],
)
def test_a_failure_is_at_the_values_that_caused_it(function, expression, places):
    assert pointed_at(DEPLOYMENT, call(function, expression)) == places


def test_each_failing_resource_has_its_own_line():
    text = "---\n".join(HEAD.replace("settings", name) for name in ("a", "fine", "b"))
    check = call("cel-validate", "size(r.metadata.name) > 1")
    assert pointed_at(text, check) == [("metadata.name", 4), ("metadata.name", 14)]


def test_a_rule_with_its_own_words_still_names_the_resource_and_the_value():
    result = validate(DEPLOYMENT, call("vet-cel", "{'passed': object.spec.replicas > 2, 'details': ['too few']}"))
    [failed] = result["FailedAttributes"]
    assert result["Details"] == ["too few"]
    assert (failed["ResourceName"], failed["Path"], failed["Value"]) == ("dev/shop", "spec.replicas", 2)


def test_the_verdict_stands_when_the_search_for_its_cause_exceeds_a_limit():
    greedy = '["0123456789abcdef"]' + ".map(s, s + s + s + s)" * 16
    result = validate(HEAD, call("cel-validate", f"r.kind == 'Pod' && {greedy}[0].contains('z')"))
    assert result["Details"] == ["v1/ConfigMap /settings: the expression is false"]
