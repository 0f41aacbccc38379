"""Discovery and import in the resource engine."""

import itertools

import pytest

from functions.languages.where.syntax import WhereError
from tests.support.boxes import ANYTHING, Box, Memory, applied, box, unit, variant
from units.providers.filters import translate_where
from units.providers.plugin import (
    Attribute,
    IdentityAttribute,
    IdentitySpec,
    Listed,
    Outcome,
    ProviderError,
    SettingError,
)

EMPTY_PLAN = {"Steps": [], "Failures": [], "Warnings": []}


def listed(name):
    return Listed({"name": name}, name, {"name": name, "key": "hunter2"})


def test_what_is_discovered_imports_with_an_empty_plan():
    provider = Memory()
    applied(provider, unit(box("a"), box("b", zone=1, key="hunter2")))
    [found] = provider.discover({"Filters": translate_where("name != 'a'")[0]})
    imported = provider.import_([found["Identity"]])
    assert imported["Text"].endswith("spec:\n  name: b\n  zone: 1\n")
    assert imported["Warnings"] == ["test/v1/Box b: left out key"]
    assert provider.plan(unit(imported["Text"]), imported["State"], ANYTHING) == EMPTY_PLAN
    assert "hunter2" in provider.import_([found["Identity"]], include_secrets=True)["Text"]


def test_objects_of_one_name_import_side_by_side():
    provider = variant(
        identity=IdentitySpec({**Box.identity.fields, "zone": IdentityAttribute("int", required_for_import=True)}),
        identify=lambda self, inputs: inputs,
        read=lambda self, id_, identity: Outcome("a", identity, identity),
    )
    imported = provider.import_(
        [{"ResourceType": Box.name, "Version": 0, "Values": {"name": "a", "zone": zone}} for zone in (1, 2, 2)]
    )
    assert list(imported["State"]["Data"]["Resources"]) == ["test/v1/Box /a", "test/v1/Box /a-2"]
    assert provider.plan(unit(imported["Text"]), imported["State"], ANYTHING) == EMPTY_PLAN


def test_a_limit_or_a_reader_that_stops_ends_the_paging():
    numbers = itertools.count()
    provider = variant(list=lambda *_: (listed(str(number)) for number in numbers))
    *results, last = provider.discover({"Limit": 3})
    assert (len(results), last["CutShort"], next(numbers)) == (3, True, 4)
    assert (next(provider.discover({}))["DisplayName"], next(numbers)) == ("5", 6)
    assert ["CutShort" in found for found in variant(list=lambda *_: [listed("a")]).discover({"Limit": 1})] == [False]


def test_faults_become_diagnostics_and_earlier_results_stay():
    def list_(*_):
        yield listed("whole")
        yield Listed({"name": "bare"}, "bare")
        yield Listed(None, "missing")
        yield Listed({"name": None}, "null")
        yield Listed(None, "denied", diagnostics=[{"Severity": "Error", "Message": "s3cret may not"}])
        raise ConnectionError("page 2 failed for s3cret")

    provider = variant(list=list_)
    provider.credentials = {"Token": "s3cret"}
    results = list(provider.discover({"IncludeResource": True}))
    assert results[0]["Resource"]["spec"] == {"name": "whole", "key": "(sensitive)"}
    assert [
        (bool(f["Identity"]), *(f"{d['Severity']}: {d['Message']}" for d in f["Diagnostics"])) for f in results
    ] == [
        (True,),
        (True, "Warning: The provider did not return the resource."),
        (False, "Error: test/v1/Box: the identity is missing"),
        (False, "Error: test/v1/Box: the identity is missing"),
        (False, "Error: (sensitive) may not"),
        (False, "Error: test/v1/Box: page 2 failed for (sensitive)"),
    ]
    assert [(f["Resource"], f["Diagnostics"]) for f in provider.discover({})][:2] == [(None, [])] * 2


@pytest.mark.parametrize(
    ("query", "field"),
    [
        ({"Config": {"page": "x"}}, "Config.page"),
        ({"Config": {"other": 1}}, "Config.other"),
        ({"ResourceTypes": ["test/v1/Crate"]}, "ResourceTypes"),
        ({"Limit": -1}, "Limit"),
        ({"Filters": [{"Operator": "near"}]}, "Filters.0.Operator"),
        ({"Filters": [{"Operator": "matches", "Values": ["("]}]}, "Filters.0"),
    ],
)
def test_a_query_is_validated_before_the_stream_is_read(query, field):
    with pytest.raises(SettingError) as raised:
        variant(list_config={"page": Attribute("int", optional=True)}).discover(query)
    assert raised.value.field == field


def test_a_type_without_a_list_config_is_not_listed():
    with pytest.raises(ProviderError, match="cannot be listed"):
        variant(list_config=None).discover({"ResourceTypes": [Box.name]})


@pytest.mark.parametrize(
    ("operator", "value", "names"),
    [
        ("equals", "a", ["a"]),
        ("exclude", "a", ["ab", "b"]),
        ("contains", "a", ["a", "ab"]),
        ("matches", "b$", ["ab", "b"]),
    ],
)
def test_filters_choose_the_results(operator, value, names):
    provider = variant(list=lambda *_: map(listed, ["a", "ab", "b"]))
    found = provider.discover({"Filters": [{"Type": "spec.name", "Operator": operator, "Values": [value]}]})
    assert [each["DisplayName"] for each in found] == names


@pytest.mark.parametrize("where", ["a = 'x' OR a = 'y'", "a > 1", "import.all != true", "NOT a = 1", "a IS NULL"])
def test_a_where_that_is_no_import_filter_is_refused(where):
    with pytest.raises(WhereError, match="an import"):
        translate_where(where)
