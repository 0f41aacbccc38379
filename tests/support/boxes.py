"""A provider of boxes in memory, for tests of the resource engine."""

from functions.toolchains.table import parse_config
from tests.support.journal import MemoryJournal
from units.providers import plugin as p
from units.providers.driver import Desired, Options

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
    return Desired(parse_config("Kubernetes/YAML", "---\n".join(boxes)))


def applied(provider, desired, state=None, options=ANYTHING):
    journal = MemoryJournal(state)
    provider.apply(desired, journal.state, journal, options)
    return journal.state


def variant(boxes=None, **members):
    """A provider whose Box has these members in place of its own."""
    provider = type("Variant", (Memory,), {"resource_types": (type("Box", (Box,), members),)})()
    provider.boxes = {} if boxes is None else boxes
    return provider


def with_attributes(**attributes):
    return variant(attributes=Box.attributes | attributes)


def raising(error):
    def operation(*_):
        raise error

    return operation


def refreshed(provider, state):
    journal = MemoryJournal(state)
    return provider.refresh(unit(), state, journal), journal.state


def steps(provider, desired, state):
    plan = provider.plan(desired, state, Options())
    assert plan["Failures"] == []
    return [(step["Action"], {change["Path"]: change for change in step["Properties"]}) for step in plan["Steps"]]
