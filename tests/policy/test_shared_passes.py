"""Passes are stored in shared sets, and read exactly as they would from a row for each trigger."""

import json
import random
import re
from importlib import import_module
from pkgutil import iter_modules

import pytest
from django.apps import apps

from tests.factories import MANIFEST, drain, invocation, make_space, make_trigger, make_unit
from tests.policy.test_gates import ENOUGH, LABELLED, ONE_REPLICA
from units import migrations
from units.models import Revision, RevisionCheck, RunResult, TriggerResult, TriggerSet, TriggerSetEntry, Unit
from units.policy.queries.gate_rules import gate_count, pending_triggers, trigger_count
from units.policy.queries.gates import load_gates
from units.policy.queries.standing import standings
from units.policy.services import old_results, results
from units.policy.services.triggers import check_revision, delete_trigger, update_trigger
from units.runs.queries.written import load_changes
from units.runs.services.runs import start_function_run
from units.store.services.redactions import redact
from units.store.services.revisions import save_text
from units.store.services.units import update_unit

pytestmark = pytest.mark.postgres

ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def shown(space):
    """All that is said of the space's checks."""
    revisions = list(Revision.objects.filter(unit__space=space).order_by("unit__slug", "number"))
    gates = load_gates([each.pk for each in revisions])
    stored = load_changes(RunResult.objects.filter(unit__space=space).order_by("pk"))
    return {
        "gates": [(gates[each.pk].closed, gates[each.pk].warnings) for each in revisions],
        "revisions": [each.validation_results for each in revisions],
        "runs": [each.shown_trigger_results for each in stored],
        "lists": list(space.units.values_list(gate_count(), trigger_count(pending_triggers()))),
        "page": [(each.trigger.slug, each.passed, each.failed, each.pending) for each in standings([space])[space.pk]],
    }


def numbered(said):
    """With each ID replaced by the order in which it first appears."""
    seen = {}
    return json.loads(ID.sub(lambda match: str(seen.setdefault(match[0], len(seen))), json.dumps(said)))


def walk(admin, space, seed, steps, after_work=lambda: None):
    """Change a unit and its triggers at random, and yield what is shown after each step."""
    rng, unit = random.Random(seed), make_unit(admin, space)
    rules = {"b-enough": ENOUGH, "c-always": "true"}
    triggers = [make_trigger(admin, space, slug, "cel-validate", rule) for slug, rule in rules.items()]
    triggers.append(make_trigger(admin, space, "a-team", "vet-cel", LABELLED))
    triggers.append(make_trigger(admin, space, "d-label", "set-label", "seen", "yes"))

    def edit(**values):
        place = rng.randrange(len(triggers))
        triggers[place] = update_trigger(actor=admin, trigger=triggers[place], **values)

    scope = {"actor": admin, "organization": space.organization, "space": space}
    moves = [
        lambda n: save_text(actor=admin, unit=unit, text=rng.choice([MANIFEST, ONE_REPLICA]), base_number=None),
        lambda n: update_unit(actor=admin, unit=unit, labels={"team" if n % 2 else "other": str(n)}),
        lambda n: update_unit(actor=admin, unit=unit, labels={"team": str(n)}),
        lambda n: start_function_run(**scope, invocations=[invocation("set-replicas", str(n % 3))]),
        lambda n: edit(slug=f"z{n}", warn=rng.random() < 0.5),
        lambda n: edit(where_resource=f"metadata.name != 'x{n}'"),
        lambda n: edit(disabled=rng.random() < 0.5),
        lambda n: triggers.append(make_trigger(admin, space, f"a{n}", "cel-validate", rng.choice(["true", "false"]))),
        lambda n: check_revision(actor=admin, revision=Unit.objects.get(pk=unit.pk).head),
        lambda n: delete_trigger(actor=admin, trigger=triggers.pop()),
    ]
    for number in range(steps):
        if number % len(moves) == 0:
            rng.shuffle(moves)
        drain()
        after_work()
        yield shown(space)
        unit.refresh_from_db()
        moves[number % len(moves)](number)
        yield shown(space)
    drain()
    after_work()


@pytest.mark.parametrize(("seed", "steps"), [(1, 10), pytest.param(2, 40, marks=pytest.mark.slow)])
def test_sets_read_as_rows_do_also_while_old_rows_are_converted(world, monkeypatch, seed, steps):
    old, new = (make_space(world.admin, world.space.organization, slug) for slug in ("old", "new"))
    with monkeypatch.context() as patch:
        patch.setattr(results, "is_shared", lambda finding: False)
        expected = [*map(numbered, walk(world.admin, old, seed, steps, lambda: RevisionCheck.objects.all().delete()))]
    [name] = (each.name for each in iter_modules(migrations.__path__) if each.name.endswith("_shared_passes"))
    import_module(f"units.migrations.{name}").note_unshared_rows(apps, None)
    assert TriggerResult.objects.filter(passed=True).exists()
    assert [*map(numbered, walk(world.admin, new, seed, steps))] == expected

    make_trigger(world.admin, old, "later", "cel-validate", "true")
    drain()
    before = shown(old)
    monkeypatch.setattr(old_results, "STEP_IDS", steps)
    while old_results.take_step():
        assert shown(old) == before
    assert not TriggerResult._base_manager.filter(passed=True).exists()
    assert not any(each["Passed"] for result in RunResult.objects.all() for each in result.trigger_results)


def test_passes_cost_one_row_for_a_revision_and_redaction_reaches_them(world):
    secret = "planted-s3cret"
    made = [make_trigger(world.admin, world.space, f"t{n}", "cel-validate", f"'{secret}' != ''") for n in range(3)]
    make_unit(world.admin, world.space, "other")
    drain()
    assert [model.objects.count() for model in (RevisionCheck, TriggerSet, TriggerResult)] == [2, 1, 0]
    assert [each.trigger_results for each in RunResult.objects.all()] == [[], []]
    delete_trigger(actor=world.admin, trigger=made[0])
    assert json.dumps(shown(world.space)["runs"]).count(secret) == 6
    redact(actor=world.admin, organization=world.space.organization, value=secret)
    assert secret not in json.dumps([shown(world.space), [each.finding for each in TriggerSetEntry.objects.all()]])
    assert shown(world.space)["gates"] == [({}, {})] * 2
