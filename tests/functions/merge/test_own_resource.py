"""A local edit stays on the resource that it was made on, whatever upstream does to that one and its lookalikes."""

from hypothesis import given, settings
from hypothesis import strategies as st

from functions.merge.conflicts import local_value, take_upstream
from functions.values import leaves
from tests.functions.helpers import K8S
from tests.functions.merge.test_three_way import merged

CONFIG_MAP = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {}\n  namespace: {}\ndata:\n  a: {{a}}\n  b: {{b}}\n"
# The toolchain, one resource, and what goes between two.
SHAPES = [
    ("OpenTofu/HCL", 'provider "aws" {{\n  alias = "{id}"\n  a = "{a}"\n  b = "{b}"\n}}\n', "\n"),
    ("OpenTofu/HCL", 'variable "{id}" {{\n  type = string\n  a = "{a}"\n  b = "{b}"\n}}\n', "\n"),
    ("OpenTofu/HCL", 'locals {{\n  {id}_is = "{id}"\n  {id}_a = "{a}"\n  {id}_b = "{b}"\n}}\n', "\n"),
    ("AppConfig/YAML", "env: {id}\na: {a}\nb: {b}\n", "---\n"),
    ("AppConfig/YAML", "host: {id}\na: {a}\nb: {b}\n", "---\n"),
    ("AppConfig/YAML", "customer: {id}\na: {a}\nb: {b}\n", "---\n"),
    ("AppConfig/Properties", "spring.config.activate.on-profile={id}\na={a}\nb={b}\n", "#---\n"),
    (K8S, CONFIG_MAP.format("{id}", "dev"), "---\n"),
    (K8S, CONFIG_MAP.format("same", "{id}"), "---\n"),
]
IDS = ["alpha", "bravo", "charlie", "delta", "echo"]
VALUES = st.fixed_dictionaries({"a": st.sampled_from(["p", "q"]), "b": st.sampled_from(["p", "q"])})
VERSIONS = st.dictionaries(st.sampled_from(IDS), VALUES, min_size=2, max_size=4)


def holders(config, wanted):
    found = ([value for _, value in leaves(resource.data)] for resource in config.resources)
    return [name for values in found if wanted in values for name in IDS if name in values]


@settings(max_examples=500)
@given(st.sampled_from(SHAPES), VERSIONS, VERSIONS, st.data())
def test_a_local_edit_stays_on_its_own_resource(shape, base, theirs, data):
    toolchain, template, separator = shape
    target, key = data.draw(st.sampled_from([*base])), data.draw(st.sampled_from("ab"))
    ours = {name: base[name] for name in data.draw(st.permutations([*base]))} | {target: base[target] | {key: "mine"}}
    texts = [separator.join(template.format(id=i, **values) for i, values in v.items()) for v in (base, theirs, ours)]
    result = merged(*texts, toolchain=toolchain)
    assert holders(result.config, "mine") == [target]
    if target not in theirs or theirs[target][key] != base[target][key]:
        assert result.conflicts
    for conflict in result.conflicts:
        assert local_value(result.config, conflict) == conflict["Local"]
        assert holders(take_upstream(result.config, conflict), "mine") in ([target], [])
