"""Attribute schemas: what stops a provider from loading, and computed and hidden values."""

import json

import pytest

from tests.support.boxes import ANYTHING, Box, Memory, applied, box, refreshed, steps, unit, variant, with_attributes
from tests.support.journal import MemoryJournal
from units.providers.plugin import (
    Attribute,
    IdentityAttribute,
    IdentitySpec,
    OutcomeUnknownError,
    ProviderError,
    ResourceType,
)

RULE = {
    "id": Attribute(computed=True),
    "mode": Attribute(optional=True, computed=True),
    "port": Attribute("int", required=True),
}
EGRESS = Attribute("set", optional=True, computed=True, attributes=RULE)
HIDDEN = Attribute(optional=True, write_only=True)


@pytest.mark.parametrize(
    ("attributes", "reason"),
    [
        ({"a": Attribute()}, "a must be required, optional"),
        ({"a": Attribute(required=True, optional=True)}, "a must be required, optional"),
        ({"a": Attribute(required=True, computed=True)}, "a must be required, optional"),
        ({"a": Attribute("date", optional=True)}, "unknown type"),
        ({"a": Attribute(optional=True, write_only=True, default="")}, "is write-only"),
        ({"a": Attribute(computed=True, write_only=True)}, "is write-only"),
        ({"a": Attribute(required=True, default="x")}, "only if it is optional"),
        ({"a": Attribute("int", optional=True, default=True)}, "default of another type"),
        ({"a": Attribute(optional=True, attributes=RULE)}, "attributes of its own"),
        ({"a": Attribute("list", optional=True, attributes={"b": Attribute()})}, r"\.a: b must be"),
        ({"__provider": Attribute(optional=True)}, "reserved"),
    ],
)
@pytest.mark.parametrize("member", ["attributes", "list_config"])
def test_a_faulty_schema_stops_the_load(member, attributes, reason):
    with pytest.raises(ProviderError, match=reason):
        variant(**{member: attributes})


@pytest.mark.parametrize(
    ("members", "reason"),
    [
        ({"identity": IdentitySpec({})}, "needs a field"),
        ({"identity": IdentitySpec({"a": IdentityAttribute()})}, "either required or optional"),
        ({"identity": IdentitySpec({"a": IdentityAttribute("int", True, True)})}, "either required or optional"),
        ({"identity": IdentitySpec({"a": IdentityAttribute("map", True)})}, "scalar or a list"),
        ({"identity": IdentitySpec(Box.identity.fields, 2, {1: dict})}, "one upgrader for each"),
        ({"identity": None}, "identity to be listed"),
        ({"identity": None, "list_config": None}, "identity or `find`"),
        ({"list": ResourceType.list}, "no `list`"),
    ],
)
def test_a_faulty_type_stops_the_load(members, reason):
    with pytest.raises(ProviderError, match=reason):
        variant(**members)


def test_two_types_cannot_share_a_name():
    with pytest.raises(ProviderError, match="two resource types"):
        type("Twice", (Memory,), {"resource_types": (Box, Box)})


def test_inputs_that_break_the_schema_fail_at_their_lines():
    text = box("a", colour="red", egress="[{id: x, port: 1}, {}]")
    failures = with_attributes(egress=EGRESS).plan(unit(text), {}, ANYTHING)["Failures"]
    assert [(f["Line"], f["Path"], f["Reason"]) for f in failures] == [
        (6, "spec.colour", "is not a known attribute"),
        (7, "spec.egress.0.id", "is computed by the target and cannot be set"),
        (7, "spec.egress.1.port", "is required"),
    ]


def test_a_computed_set_is_the_targets_until_the_text_sets_it():
    provider, silent, none = with_attributes(egress=EGRESS), unit(box("a")), unit(box("a", egress="[]"))
    state = applied(provider, silent)
    provider.boxes["a"]["egress"] = [{"port": 2}, {"port": 1}]
    drift, state = refreshed(provider, state)
    assert (drift, steps(provider, silent, state)) == ([], [])
    assert provider.live(state)["Resources"][0]["Outputs"]["spec"]["egress"] == [{"port": 1}, {"port": 2}]
    assert [action for action, _ in steps(provider, none, state)] == ["Update"]
    state = applied(provider, none, state)
    assert provider.boxes["a"].pop("egress") == []
    assert steps(provider, none, state) == []
    provider.boxes["a"]["egress"] = [{"port": 3}]
    assert (len(refreshed(provider, state)[0]), steps(provider, silent, state)) == (1, [])


def test_values_computed_inside_a_set_are_unknown_at_first_and_then_no_change():
    provider, desired = with_attributes(egress=EGRESS), unit(box("a", egress="[{port: 1}, {port: 2, mode: udp}]"))
    [(_, changes)] = steps(provider, desired, {})
    unknown = {path for path, change in changes.items() if change.get("KnownAfterApply")}
    assert unknown == {"spec.size", "spec.egress.0.id", "spec.egress.1.id", "spec.egress.1.mode"}
    state = applied(provider, desired)
    provider.boxes["a"]["egress"] = [{"id": "a", "mode": "tcp", "port": 1}, {"id": "b", "mode": "udp", "port": 2}]
    assert (refreshed(provider, state)[0], steps(provider, desired, state)) == ([], [])
    provider.boxes["a"]["egress"][1]["mode"] = "tcp"
    [drift], state = refreshed(provider, state)
    assert [(change["Before"], change["After"]) for change in drift["Properties"]] == [("udp", "tcp")]
    assert provider.adopt(desired, state, desired.config) == desired.config.text.replace("udp", "tcp")


def test_a_whole_number_equals_its_float():
    provider, desired = with_attributes(ratio=Attribute("float", optional=True)), unit(box("a", ratio=1))
    state = applied(provider, desired)
    provider.boxes["a"]["ratio"] = 1.0
    assert steps(provider, desired, state) == []


def test_write_only_values_are_sent_never_kept_and_change_one_by_one():
    provider = variant(attributes=Box.attributes | {"pin": HIDDEN, "seed": HIDDEN}, replaces=("seed",))
    desired = unit(box("a", pin="hunter2", seed="hunter3"))
    state = applied(provider, desired)
    assert provider.boxes["a"]["pin"] == "hunter2"
    assert steps(provider, desired, state) == []
    plans = [steps(provider, unit(box("a", pin=pin, seed=seed)), state) for pin, seed in [("x", "hunter3"), ("x", "z")]]
    assert [action for [(action, _)] in plans] == ["Update", "Replace"]
    assert "hunter" not in json.dumps([state, plans, provider.live(state), steps(type(provider)(), desired, {})])


def test_a_write_only_value_is_sent_again_after_an_update_without_an_answer():
    provider, old = with_attributes(pin=HIDDEN), unit(box("a", pin="old"))
    journal = MemoryJournal(applied(provider, old))

    def update(self, *arguments):
        Box.update(self, *arguments)
        raise TimeoutError

    flaky = variant(provider.boxes, attributes=Box.attributes | {"pin": HIDDEN}, update=update)
    with pytest.raises(OutcomeUnknownError):
        flaky.apply(unit(box("a", pin="new")), journal.state, journal, ANYTHING)
    applied(provider, old, journal.state)
    assert provider.boxes["a"]["pin"] == "old"
