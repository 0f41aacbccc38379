"""A function that reads the context must say so, or a trigger's result would outlive a change to the context."""

import dis
import inspect
from types import CodeType

import pytest

from functions import plugin
from functions.catalog import FUNCTIONS
from functions.catalog.common import builtin
from tests.functions.helpers import call


def instructions(code):
    yield from dis.get_instructions(code)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from instructions(inner)


def code_reads_context(run):
    """Whether the function reads `.context`, itself or through any of the engine's functions that it names."""
    waiting, seen = [run], {run}
    while waiting:
        current = waiting.pop()
        for instruction in instructions(current.__code__):
            if instruction.opname == "LOAD_ATTR" and instruction.argval == "context":
                return True
            named = current.__globals__.get(instruction.argval) if instruction.opname == "LOAD_GLOBAL" else None
            module = named.__module__ if inspect.isfunction(named) else ""
            # Formats never see a unit, but the YAML library's errors have a `context` too.
            if module.startswith("functions.") and not module.startswith("functions.formats.") and named not in seen:
                seen.add(named)
                waiting.append(named)
    return False


def test_built_in_functions_declare_what_their_code_does():
    built_in = [each for each in FUNCTIONS.values() if each.run.__module__.startswith("functions.")]
    declared = {each.name for each in built_in if each.reads_context}
    assert {each.name for each in built_in if code_reads_context(each.run)} == declared
    assert {"is-approved", "vet-cel"} <= declared  # one reads it directly, the other through a helper


@pytest.mark.parametrize(
    ("invocation", "expected"),
    [
        (call("vet-approvedby", 1), True),
        (call("set-replicas", 1), False),
        (call("vet-cel", "r.kind == 'Pod'"), False),
        (call("vet-cel", "r.metadata.name == functionContext.UnitSlug"), True),
        (call("set-cel", expression="{'slug': functionContext.UnitSlug}"), True),
        ({"FunctionName": "set-namespace", "Arguments": [{"Value": "{{.SpaceSlug}}", "Evaluator": "template"}]}, True),
    ],
)
def test_whether_a_call_depends_on_the_context(invocation, expected):
    assert FUNCTIONS[invocation["FunctionName"]].depends_on_context(invocation["Arguments"]) is expected


@pytest.mark.parametrize(
    ("decorator", "expected"),
    [(plugin.function(), True), (plugin.function(reads_context=False), False), (builtin(), False)],
)
def test_a_plug_in_reads_the_context_unless_it_declares_otherwise(decorator, expected, monkeypatch):
    registered = {}
    monkeypatch.setattr("functions.engine.function.FUNCTIONS", registered)

    @decorator
    def house_rule(unit: plugin.Unit) -> None: ...

    assert registered["house-rule"].depends_on_context([]) is expected
