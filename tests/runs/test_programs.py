"""Runs of users' programs on stored units."""

import pytest

from tests.factories import MANIFEST, drain, invocation, make_trigger, make_unit
from units.models import RunResult, Unit

pytestmark = pytest.mark.postgres

RUNAWAYS = """\
if r["spec"]["replicas"] == 3:
    for _ in range(2000000000):
        pass
if r["spec"]["replicas"] == 4:
    r["big"] = "a" * (2000000000 - len(r))
r["spec"]["replicas"] = 9
"""


def test_a_runaway_stops_its_own_unit_alone(world):
    for slug, replicas in (("a-loops", 3), ("b-fine", 1), ("c-grows", 4)):
        make_unit(world.editor, world.space, slug, MANIFEST.replace("replicas: 2", f"replicas: {replicas}"))
    run = world.start(invocation("set-starlark", RUNAWAYS))
    drain()
    errors = {result.unit.slug: result.error_messages[0] for result in run.results.filter(success=False)}
    assert ("STARLARK_STEPS" in errors.pop("a-loops"), "EVALUATION_BYTES" in errors.pop("c-grows")) == (True, True)
    assert errors == {}
    assert {unit.slug for unit in Unit.objects.all() if "replicas: 9  # one" in unit.head.text} == {"b-fine", "web"}


def test_any_text_that_a_program_gives_can_be_stored(acme):
    found = '[{"Path": "a\\x00", "Value": "a\\x00"}]'
    check = f'def validate(r): return {{"passed": False, "details": ["a\\x00"], "failed_attributes": {found}}}'
    make_trigger(acme.admin.actor, acme.space, "odd", "vet-starlark", check)
    steps = [invocation("vet-starlark", check), invocation("get-starlark", f"def extract(r): return {found}")]
    acme.editor.ok("POST", "runs", {"FunctionInvocations": steps})
    drain()
    result = RunResult.objects.get(passed=False, run__user=acme.editor.actor.user)
    assert (result.success, result.outputs["AttributeValueList"][0]["Value"]) == (True, "a\0")
    assert [*acme.viewer.ok("GET", "spaces/dev/units/web")["ApplyGates"]] == ["trigger/odd"]
