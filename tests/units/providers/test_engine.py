"""The resource engine, over a provider in memory."""

import itertools
import json
import random

import pytest

from functions.config import Config
from tests.support.journal import Crash, MemoryJournal
from units.providers import plugin as p
from units.providers.driver import Desired, Options
from units.providers.errors import DestructiveError
from units.providers.filters import translate_where

ANYTHING = Options(allow_destructive=True)


class Box(p.ResourceType):
    name, replaces, list_config = "test/v1/Box", ("zone",), {}
    identity = p.IdentitySpec({"name": p.IdentityAttribute(required_for_import=True)})
    attributes = {
        "name": p.Attribute(required=True),
        "zone": p.Attribute("int", optional=True),
        "size": p.Attribute("int", optional=True, computed=True),
        "key": p.Attribute(optional=True, sensitive=True),
    }

    def identify(self, inputs):
        return {"name": inputs["name"]}

    def create(self, inputs):
        assert inputs["name"] not in self.provider.boxes
        return self.update(inputs["name"], {}, inputs)

    def read(self, id_, identity):
        box = self.provider.boxes.get(identity["name"])
        return box and p.Outcome(box["name"], dict(box), identity)

    def update(self, id_, olds, news):
        self.provider.boxes[id_] = {"size": 9, **news}
        return self.read(id_, {"name": id_})

    def delete(self, id_, props):
        del self.provider.boxes[id_]

    def list(self, config, query):
        return (p.Listed({"name": name}, name, box) for name, box in self.provider.boxes.items())


class Memory(p.Provider):
    name, version, resource_types = "Memory", "1", (Box,)

    def __init__(self):
        super().__init__({}, {})
        self.boxes = {}

    def test_connection(self):
        return "memory"


def box(name, needs="", **spec):
    notes = f", annotations: {{config.kubernetes.io/depends-on: test/Box/{needs}}}" if needs else ""
    fields = "".join(f"  {key}: {value}  # kept\n" for key, value in {"name": name, **spec}.items())
    return f"apiVersion: test/v1\nkind: Box\nmetadata: {{name: {name}{notes}}}\nspec:\n{fields}"


def unit(*boxes):
    return Desired(Config.parse("Kubernetes/YAML", "---\n".join(boxes)))


def applied(provider, desired, state=None, options=ANYTHING):
    journal = MemoryJournal(state)
    provider.apply(desired, journal.state, journal, options)
    return journal.state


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


def test_what_is_discovered_imports_with_an_empty_plan():
    provider = Memory()
    applied(provider, unit(box("a"), box("b", zone=1, key="hunter2"), box("c")))
    found, last = provider.discover({"Filters": translate_where("name != 'a'")[0], "Limit": 1})
    imported = provider.import_([found["Identity"]])
    assert last["CutShort"]
    assert "hunter2" not in imported["Text"]
    assert provider.plan(unit(imported["Text"]), imported["State"], ANYTHING) == {
        "Steps": [],
        "Failures": [],
        "Warnings": [],
    }
