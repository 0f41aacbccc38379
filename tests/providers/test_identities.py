"""The rules that identities obey, through apply, read, upgrade and import."""

from dataclasses import replace

import pytest

from tests.support.boxes import ANYTHING, Box, Memory, applied, box, raising, refreshed, steps, unit, variant
from tests.support.journal import MemoryJournal
from units.providers.plugin import IdentityAttribute, IdentitySpec, Outcome, ProviderError

A = unit(box("a"))
FIELDS = {**Box.identity.fields, "serial": IdentityAttribute("int", optional_for_import=True)}
BIG = 2**53 + 1


def giving(identity, operation):
    return lambda self, *arguments: replace(getattr(Box, operation)(self, *arguments), identity=identity)


def read_by_id(identity):
    def read(self, id_, given):
        name = id_ or given["name"]
        return Outcome(name, self.provider.boxes[name], identity) if name in self.provider.boxes else None

    return read


def without_schema(identity):
    return variant(
        identity=None, list_config=None, identify=lambda *_: None, find=lambda *_: None, read=read_by_id(identity)
    )


@pytest.mark.parametrize(
    ("identity", "reason"),
    [
        (None, "is missing"),
        ({"name": None}, "is missing"),
        ({"name": 1}, "wrong type"),
        ({"name": "a", "zone": 1}, "not a field"),
        ({"name": "b"}, "identity changed"),
    ],
)
def test_a_wrong_identity_is_an_error_and_nothing_is_forgotten(identity, reason):
    provider, journal = variant(create=giving(identity, "create")), MemoryJournal()
    with pytest.raises(ProviderError, match=reason):
        provider.apply(A, {}, journal, ANYTHING)
    _, state = refreshed(variant(provider.boxes, read=read_by_id({"name": "a"})), journal.state)
    assert [each["Values"] for each in state["Identities"]] == [{"name": "a"}]
    with pytest.raises(ProviderError, match=reason):
        refreshed(variant(provider.boxes, read=giving(identity, "read")), state)
    with pytest.raises(ProviderError, match=reason):
        applied(variant(provider.boxes, update=giving(identity, "update")), unit(box("a", size=1)), state)


def test_a_type_without_a_schema_may_give_no_identity():
    with pytest.raises(ProviderError, match="has no identity schema"):
        applied(without_schema({"name": "a"}), A)


def test_old_state_gains_its_identity_on_the_next_read_and_claims_it():
    old = without_schema(None)
    journal, claims = MemoryJournal(applied(old, A)), []
    assert journal.state["Identities"] == []
    journal.claim = claims.append
    variant(old.boxes, read=read_by_id({"name": "a"})).refresh(A, journal.state, journal)
    assert claims == journal.state["Identities"] == [{"ResourceType": Box.name, "Version": 0, "Values": {"name": "a"}}]


def test_an_identity_of_another_unit_stops_the_apply_before_any_change():
    provider, journal = Memory(), MemoryJournal()
    journal.claim = raising(ProviderError("owned"))
    with pytest.raises(ProviderError, match="owned"):
        provider.apply(A, {}, journal, ANYTHING)
    assert (provider.boxes, journal.state) == ({}, {})


def test_a_new_name_in_the_text_keeps_the_object_and_two_names_for_it_fail():
    provider, renamed = Memory(), box("a").replace("{name: a}", "{name: z}")
    assert steps(provider, unit(renamed), applied(provider, A)) == []
    [failure] = Memory().plan(unit(box("a"), renamed), {}, ANYTHING)["Failures"]
    assert "names the same object" in failure["Reason"]


def test_upgraders_run_in_a_chain_drop_old_fields_and_keep_integers_exact():
    first = Memory()
    state = applied(first, A)
    state["Data"]["Resources"]["test/v1/Box /a"]["Identity"]["Values"] = {"title": "a", "number": BIG}
    upgraders = {0: lambda v: v | {"label": v["title"]}, 1: lambda v: v | {"name": v["label"], "serial": v["number"]}}
    provider = variant(first.boxes, identity=IdentitySpec(FIELDS, 2, upgraders))
    _, state = refreshed(provider, state)
    assert state["Identities"] == [{"ResourceType": Box.name, "Version": 2, "Values": {"name": "a", "serial": BIG}}]
    assert steps(provider, A, state) == []
    with pytest.raises(ProviderError, match="has version 2; the provider knows 0 to 0"):
        first.plan(A, state, ANYTHING)


def test_an_import_needs_only_the_required_fields():
    whole = {"name": "a", "serial": BIG}
    provider = variant({"a": {"name": "a"}}, identity=IdentitySpec(FIELDS), read=read_by_id(whole))

    def imported(**values):
        return provider.import_([{"ResourceType": Box.name, "Version": 0, "Values": values}])

    assert imported(name="a")["State"]["Identities"][0]["Values"] == whole
    for values, reason in [
        ({"serial": 1}, "lacks name"),
        ({"name": "a", "cereal": 1}, "cereal"),
        ({"name": "b"}, "exist"),
    ]:
        with pytest.raises(ProviderError, match=reason):
            imported(**values)
    [schema] = provider.identity_schemas()
    assert [(f["Name"], f["RequiredForImport"]) for f in schema["Fields"]] == [("name", True), ("serial", False)]
