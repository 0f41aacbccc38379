"""The resource engine, over a provider in memory."""

import itertools
import json
import random

import pytest

from tests.support.boxes import ANYTHING, Box, Memory, applied, box, raising, refreshed, steps, unit, variant
from tests.support.journal import Crash, MemoryJournal
from units.providers import plugin as p
from units.providers.driver import Options
from units.providers.errors import CheckError, DestructiveError


@pytest.mark.parametrize("seed", range(6))
def test_an_apply_interrupted_anywhere_converges(seed):
    rng = random.Random(seed)
    specs = [
        {n: {"zone": rng.randrange(2), "size": rng.randrange(2)} for n in rng.sample("abcde", 3)} for _ in range(3)
    ]
    first, second, third = (unit(*(box(n, **spec) for n, spec in each.items())) for each in specs)
    for fuse, (retry, spec) in ((f, r) for f in itertools.count(1) for r in [(second, specs[1]), (third, specs[2])]):
        provider = Memory()
        journal = MemoryJournal(applied(provider, first), fuse)
        try:
            provider.apply(second, journal.state, journal, ANYTHING)
            break
        except Crash:
            state = applied(provider, retry, journal.state)
        assert provider.boxes == {name: {"name": name, **values} for name, values in spec.items()}
        assert sorted(i["Values"]["name"] for i in state["Identities"]) == sorted(spec)
    assert fuse > 10


def test_order_cycles_and_consent():
    provider = Memory()
    state = applied(provider, unit(box("a", "b"), box("b")))
    assert list(provider.boxes) == ["b", "a"]
    with pytest.raises(DestructiveError, match=r"delete test/v1/Box /a, delete test/v1/Box /b"):
        applied(provider, unit(), state, Options())
    [failure] = provider.plan(unit(box("a", "b"), box("b", "a")), state, ANYTHING)["Failures"]
    assert "/a -> test/v1/Box /b" in failure["Reason"]
    assert [f["Line"] for f in provider.plan(unit(box("a", size="x")), {}, ANYTHING)["Failures"]] == [6]


def test_drift_is_masked_and_adopted_in_place():
    provider, desired = Memory(), unit(box("a", zone=1, key="hunter2"))
    journal = MemoryJournal(applied(provider, desired))
    provider.boxes["a"].update(zone=2, size=5, key="hunter3")
    [drift] = provider.refresh(desired, journal.state, journal)
    assert [change["Path"] for change in drift["Properties"]] == ["spec.zone", "spec.key"]
    assert "hunter" not in json.dumps(
        [drift, provider.live(journal.state), provider.plan(desired, journal.state, ANYTHING)]
    )
    assert provider.adopt(desired, journal.state, desired.config) == box("a", zone=2, key="hunter2")


def test_a_dependency_outside_the_unit_is_a_warning_and_one_on_itself_a_cycle():
    plan = Memory().plan(unit(box("a", "b"), box("b", "far")), {}, ANYTHING)
    [warning] = plan["Warnings"]
    assert warning.startswith("test/v1/Box /b (line 9) depends on test/Box/far, which is not in this unit")
    assert len(plan["Steps"]) == 2
    [failure] = Memory().plan(unit(box("a", "a")), {}, ANYTHING)["Failures"]
    assert failure["Reason"].endswith("test/v1/Box /a -> test/v1/Box /a")


def test_the_provider_orders_too_and_deletions_go_in_reverse():
    provider = variant(depends_on=lambda self, inputs, other_type, other: other["name"] == "b")
    journal = MemoryJournal(applied(provider, unit(box("a"), box("b"))))
    assert list(provider.boxes) == ["b", "a"]
    done = provider.destroy(unit(), journal.state, journal, Options())
    assert [step["ResourceName"] for step in done["Steps"]] == ["/a", "/b"]
    assert (provider.boxes, journal.state["Live"], journal.state["Identities"]) == ({}, False, [])


def test_every_resource_is_checked_first_and_defaults_go_under_the_inputs():
    def check(self, inputs):
        return p.Checked({"zone": 7}, [p.CheckFailure("zone", "is full")] if inputs.get("zone") == 3 else [])

    provider = variant(check=check)
    with pytest.raises(CheckError, match=r"^line 12: test/v1/Box /b: spec.zone: is full; line 19: "):
        applied(provider, unit(box("a"), box("b", zone=3), box("c", zone=3)))
    assert provider.boxes == {}
    applied(provider, unit(box("a"), box("b", zone=1)))
    assert [each["zone"] for each in provider.boxes.values()] == [7, 1]


def test_a_replacement_needs_the_plan_that_shows_it():
    provider, moved = Memory(), unit(box("a", zone=2))
    state = applied(provider, unit(box("a", zone=1)))
    [(action, changes)] = steps(provider, moved, state)
    assert (action, changes["spec.zone"]["ForcesReplacement"]) == ("Replace", True)
    with pytest.raises(DestructiveError):
        applied(provider, moved, state, Options(approved_steps=provider.plan(unit(), state, Options())["Steps"]))
    applied(provider, moved, state, Options(approved_steps=provider.plan(moved, state, Options())["Steps"]))
    assert provider.boxes["a"]["zone"] == 2


@pytest.mark.parametrize(("stables", "unknown"), [((), True), (("size",), False)])
def test_only_stable_computed_values_stay_known(stables, unknown):
    provider = variant(stables=stables)
    [(_, changes)] = steps(provider, unit(box("a", key="k")), applied(provider, unit(box("a"))))
    assert changes.get("spec.size", {}).get("KnownAfterApply", False) is unknown


def test_a_refused_create_leaves_no_record_and_its_error_no_secret():
    def create(self, inputs):
        if "key" in inputs:
            raise p.ProviderError(f"{inputs['key']} is weak")
        return Box.create(self, inputs)

    journal = MemoryJournal()
    with pytest.raises(p.ProviderError, match=r"^test/v1/Box /b: \(sensitive\) is weak$"):
        variant(create=create).apply(unit(box("a"), box("b", key="hunter2")), {}, journal, Options())
    assert list(journal.state["Data"]["Resources"]) == ["test/v1/Box /a"]


@pytest.mark.parametrize("made", [True, False])
def test_a_create_without_an_answer_is_read_back(made):
    provider, journal = variant(create=raising(TimeoutError())), MemoryJournal()
    with pytest.raises(p.OutcomeUnknownError):
        provider.apply(unit(box("a")), {}, journal, Options())
    assert journal.state["Live"]
    later = variant({"a": {"name": "a"}} if made else {})
    assert [action for action, _ in steps(later, unit(box("a")), journal.state)] == ([] if made else ["Create"])


def test_an_object_that_exists_already_is_not_taken():
    [failure] = variant({"a": {"name": "a"}}).plan(unit(box("a")), {}, Options())["Failures"]
    assert "import it" in failure["Reason"]


def test_a_failed_delete_stays_recorded():
    provider = variant(delete=raising(p.ProviderError("in use")))
    journal = MemoryJournal(applied(provider, unit(box("a"))))
    with pytest.raises(p.ProviderError, match="in use"):
        provider.apply(unit(), journal.state, journal, ANYTHING)
    assert [each["Identity"] for each in provider.live(journal.state)["Resources"]] == journal.state["Identities"] != []
    assert not applied(variant(provider.boxes), unit(), journal.state)["Live"]
    assert provider.boxes == {}


def test_a_lost_object_is_drift_and_is_made_again():
    state = applied(Memory(), unit(box("a")))
    [drift], state = refreshed(Memory(), state)
    assert drift["Gone"]
    assert [action for action, _ in steps(Memory(), unit(box("a")), state)] == ["Create"]


def test_the_provider_of_record_deletes_and_must_be_installed(monkeypatch):
    first, second = Memory(), Memory()
    second.name = "Other"
    state = applied(first, unit(box("a")))
    assert state["Data"]["Resources"]["test/v1/Box /a"]["__provider"] == {"Name": "Memory", "Version": "1"}
    journal = MemoryJournal(state)
    with pytest.raises(p.ProviderError, match="'Memory' is not installed"):
        second.apply(unit(), state, journal, ANYTHING)
    assert journal.state is state

    class Installed(Memory):
        def __init__(self, config, credentials):
            super().__init__()
            self.boxes = first.boxes

    monkeypatch.setattr("units.providers.engine.get_driver", {"Memory": Installed}.get)
    assert not applied(second, unit(), state)["Live"]
    assert first.boxes == {}


def test_the_reserved_key_is_refused_even_without_a_schema():
    [failure] = variant(attributes={}).plan(unit(box("a", __provider="x")), {}, Options())["Failures"]
    assert (failure["Path"], failure["Reason"], failure["Line"]) == ("spec.__provider", "is reserved", 6)
