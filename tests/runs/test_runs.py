"""What a run of functions selects, writes and reports."""

import pytest

from tests.factories import MANIFEST, drain, invocation, make_space, make_unit
from units.common.errors import Conflict, Forbidden, Invalid, NotFound
from units.models import Batch, Revision, Role, Run, Unit
from units.policy.services.approvals import approve
from units.runs.queries.runs import list_results, list_runs, wait_for_run
from units.runs.queries.written import load_changes
from units.store.services.units import delete_unit

pytestmark = pytest.mark.postgres

SCALE = invocation("set-replicas", 5)
READ = invocation("get-resources")


def replicas_are(number):
    return invocation("cel-validate", f"r.spec.replicas == {number}")


def finished(run):
    drain()
    return wait_for_run(run, 1)


def verdicts(revision_number):
    results = Revision.objects.get(number=revision_number).validation_results
    return [(result["Arguments"][0]["Value"][-1], result["Passed"]) for result in results]


def test_a_run_writes_a_revision_and_a_result(world):
    run = finished(world.start(SCALE, description="Scale for the sale"))
    assert (run.status, run.total, run.done, run.changed, run.errors) == ("Succeeded", 1, 1, 1, 0)
    head, [result] = Unit.objects.get().head, load_changes(run.results.all())
    assert head.text == MANIFEST.replace("replicas: 2", "replicas: 5")
    assert (head.author, head.source, head.run, head.description) == (
        world.editor.user,
        "Function",
        run,
        run.description,
    )
    assert (result.base_number, result.revision_number) == (1, 2)
    assert result.mutations == head.mutations != []
    assert "-  replicas: 2  # one per zone\n+  replicas: 5  # one per zone\n" in result.diff


def test_mutations_leave_out_resources_that_did_not_change(world):
    unit = make_unit(
        world.editor, world.space, "two", MANIFEST + "---\napiVersion: v1\nkind: Service\nmetadata: {name: s}\n"
    )
    (mutation,) = load_changes(finished(world.start(SCALE, unit=unit)).results.all())[0].mutations
    assert mutation["Resource"]["ResourceType"] == "apps/v1/Deployment"


def test_a_run_that_changes_nothing_writes_no_revision(world):
    run = finished(world.start(invocation("set-replicas", 2), READ))
    assert (run.status, run.changed, Revision.objects.count()) == ("Succeeded", 0, 1)
    assert run.results.get().outputs


def test_a_dry_run_keeps_what_it_would_write(world):
    run = finished(world.start(replicas_are(2), SCALE, dry_run=True))
    result = run.results.get()
    assert (run.changed, result.revision_number, Revision.objects.count(), verdicts(1)) == (1, 1, 1, [])
    assert result.proposal["steps"][0]["text"] == MANIFEST.replace("replicas: 2", "replicas: 5")
    assert "+  replicas: 5" in result.diff


def test_validations_attach_to_the_text_that_they_saw(world):
    steps = [replicas_are(2), invocation("set-replicas", 3), replicas_are(3), SCALE, replicas_are(4)]
    run = finished(world.start(*steps))
    assert (verdicts(1), verdicts(2)) == ([("2", True)], [("4", False)])
    assert (run.status, run.failed_validations, run.results.get().passed) == ("Succeeded", 1, False)


def test_repeating_a_check_replaces_its_verdict_and_sees_approvals(world):
    check = invocation("is-approved", 1)
    finished(world.start(check, actor=world.viewer))
    assert [result["Passed"] for result in world.unit.head.validation_results] == [False]
    approve(actor=world.approver, revision=world.unit.head)
    finished(world.start(check, check))
    assert [result["Passed"] for result in world.unit.head.validation_results] == [True]


def test_a_filter_leaves_other_units_alone(world):
    make_unit(world.editor, world.space, "big", MANIFEST.replace("replicas: 2", "replicas: 9"))
    run = finished(world.start(replicas_are(9), SCALE, num_filters=1))
    assert dict(Unit.objects.values_list("slug", "head_number")) == {"big": 2, "web": 1}
    assert (run.failed_validations, run.results.get(filtered=True).unit) == (0, world.unit)


def test_a_unit_with_an_error_stays_untouched_and_stops_no_other(world):
    make_unit(world.editor, world.space, "zoned", labels={"zone": "a"})
    zone = {"Value": "{{.UnitLabels.zone}}", "Evaluator": "template"}
    run = finished(world.start(SCALE, {"FunctionName": "set-namespace", "Arguments": [zone]}))
    assert (run.status, run.done, run.changed, run.errors) == ("Failed", 2, 1, 1)
    assert dict(Unit.objects.values_list("slug", "head_number")) == {"web": 1, "zoned": 2}
    assert "zone" in run.results.get(success=False).error_messages[0]


@pytest.mark.parametrize(
    ("invocations", "index"),
    [([], None), ([READ, invocation("no-such-function")], 1), ([invocation("set-replicas", "many")], 0)],
)
def test_bad_invocations_are_refused_before_anything_is_queued(world, invocations, index):
    with pytest.raises(Invalid) as refusal:
        world.start(*invocations)
    assert (refusal.value.field, refusal.value.index, Run.objects.count()) == ("FunctionInvocations", index, 0)


def test_a_run_takes_only_live_units_in_scope_on_which_the_actor_has_the_role(world):
    prod = make_space(world.admin, world.org, "prod")
    make_unit(world.admin, prod)
    make_unit(world.admin, world.space, "second")
    delete_unit(actor=world.admin, unit=make_unit(world.admin, world.space, "deleted"))
    Unit.objects.filter(pk=make_unit(world.admin, world.space, "foreign").pk).update(toolchain="Other/Format")
    world.override(world.editor, Role.VIEWER, prod)
    assert world.start(READ).total == 3
    assert world.start(SCALE).total == 2
    assert world.start(READ, space=prod).total == 1
    assert world.start(SCALE, unit=world.unit).total == 1
    with pytest.raises(Forbidden):
        world.start(SCALE, space=prod)


@pytest.mark.parametrize("scope", [lambda w: {}, lambda w: {"space": w.space}, lambda w: {"unit": w.unit}])
def test_a_viewer_may_run_only_what_changes_nothing(world, scope):
    assert world.start(READ, actor=world.viewer, **scope(world)).total == 1
    with pytest.raises(Forbidden):
        world.start(READ, SCALE, actor=world.viewer, **scope(world))
    with pytest.raises(NotFound):
        world.start(READ, actor=world.outsider, **scope(world))


def test_results_in_hidden_spaces_are_left_out(world):
    prod = make_space(world.admin, world.org, "prod")
    make_unit(world.admin, prod)
    world.override(world.viewer, Role.NONE, prod)
    run = finished(world.start(READ))
    assert list(list_runs(actor=world.viewer, organization=world.org, unit=world.unit)) == [run]
    assert [result.unit for result in list_results(actor=world.viewer, run=run)] == [world.unit]


def test_a_run_on_nothing_has_succeeded(world):
    run = world.start(READ, space=make_space(world.admin, world.org, "empty"))
    assert (run.status, run.total, Batch.objects.count()) == ("Succeeded", 0, 0)


def test_an_idempotency_key_names_one_request_of_one_user(world):
    run = world.start(SCALE, idempotency_key="k")
    assert world.start(SCALE, idempotency_key="k") == run
    assert Batch.objects.count() == 1
    with pytest.raises(Conflict, match=str(run.pk)):
        world.start(SCALE, idempotency_key="k", dry_run=True)
    assert world.start(SCALE, idempotency_key="k", actor=world.admin) != run
