"""Triggers, reviews, and the gates that follow from them."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.factories import MANIFEST, drain, invocation, make_space, make_trigger, make_unit, make_user
from units.access.services.members import remove_member
from units.common.errors import Conflict, Forbidden, Invalid
from units.models import Batch, RevisionSource, Run, Trigger, Unit
from units.policy.queries.gate_rules import gate_closed, gate_count
from units.policy.queries.gates import PENDING, gates_for, load_gates
from units.policy.services import approvals
from units.policy.services.checks import TRIGGERS_RUN
from units.policy.services.triggers import check_revision, check_trigger, delete_trigger, update_trigger
from units.queue.worker import work_batch
from units.runs.jobs.functions import FunctionsHandler
from units.runs.jobs.triggers import TriggersHandler
from units.runs.services.runs import cancel_run
from units.store.services.revisions import save_text
from units.store.services.spaces import update_space
from units.store.services.units import delete_unit, undelete_unit, update_unit

pytestmark = pytest.mark.postgres

ENOUGH = "r.spec.replicas >= 2"
LABELLED = '"team" in functionContext.UnitLabels'
ONE_REPLICA = MANIFEST.replace("replicas: 2", "replicas: 1")


def add(world, *args, **fields):
    return make_trigger(world.admin, world.space, *args, **fields)


def head(world):
    return Unit.objects.get(pk=world.unit.pk).head


def closed(world):
    """The head's gates, having checked that a search selects by the very same ones."""
    gates, unit = gates_for(head(world)), Unit.objects.filter(pk=world.unit.pk)
    assert unit.filter(gate_closed()).exists() == bool(gates.closed)
    assert unit.filter(gate_closed(warning=True)).exists() == bool(gates.warnings)
    assert unit.values_list(gate_count(), gate_count(warning=True)).get() == (len(gates.closed), len(gates.warnings))
    for name in {"required-approvals", "changes-requested", *(each.gate_name for each in Trigger.objects.all())}:
        assert unit.filter(gate_closed(name)).exists() == (name in gates.closed)
    return gates.closed


def save(world, text):
    return save_text(actor=world.editor, unit=world.unit, text=text, base_number=None).revision


def once_after_work(monkeypatch, handler, act):
    """Act between a worker's reading of a unit and its storing of the result."""
    work = handler.work

    def interrupted(self, unit):
        monkeypatch.setattr(handler, "work", work)
        product = work(self, unit)
        act()
        return product

    monkeypatch.setattr(handler, "work", interrupted)


def test_a_gate_is_pending_until_checked_and_then_names_its_reason_and_line(world):
    add(world, "complete", "no-placeholders")
    assert closed(world) == {"trigger/complete": PENDING}
    drain()
    assert closed(world) == {}
    save(world, MANIFEST.replace("shop\n", "confighubplaceholder\n"))
    assert closed(world) == {"trigger/complete": PENDING}
    drain()
    [gate] = gates_for(head(world)).entries
    assert (gate.state, gate.path, gate.line) == ("failed", "metadata.namespace", 6)
    assert gate.reason == "no-placeholders objects to metadata.namespace in confighubplaceholder/web"
    assert [(each["Trigger"], each["Passed"]) for each in head(world).validation_results] == [("complete", False)]


def test_a_trigger_covers_its_own_scope_toolchain_and_event(world):
    make_trigger(world.admin, make_space(world.admin, world.org, "other"), "elsewhere", "cel-validate", "false")
    add(world, "toml", "cel-validate", "false", toolchain="AppConfig/TOML")
    add(world, "clone", "cel-validate", "false", event="PreClone")
    add(world, "off", "cel-validate", "false", disabled=True)
    save(world, ONE_REPLICA)
    assert (closed(world), Run.objects.count()) == ({}, 0)
    add(world, "all", "cel-validate", ENOUGH, space=None)
    drain()
    reason = "apps/v1/Deployment shop/web: the expression is false; look at spec.replicas (line 8)"
    assert closed(world) == {"org-trigger/all": reason}


def test_changing_a_trigger_voids_its_results_but_making_it_a_warning_does_not(world):
    trigger = add(world, "enough", "cel-validate", ENOUGH)
    drain()
    trigger = update_trigger(actor=world.admin, trigger=trigger, arguments=[{"Value": "false"}])
    assert (closed(world), head(world).validation_results) == ({"trigger/enough": PENDING}, [])
    drain()
    trigger = update_trigger(actor=world.admin, trigger=trigger, warn=True)
    assert (closed(world), Batch.objects.count()) == ({}, 0)
    assert "is false" in gates_for(head(world)).warnings["trigger/enough"]
    trigger = update_trigger(actor=world.admin, trigger=trigger, warn=False, disabled=True)
    assert closed(world) == {}
    trigger = update_trigger(actor=world.admin, trigger=trigger, disabled=False)
    assert closed(world) == {"trigger/enough": PENDING}
    delete_trigger(actor=world.admin, trigger=trigger)
    drain()
    assert closed(world) == {}


@pytest.mark.parametrize(
    ("call", "fields", "field"),
    [
        (["get-replicas"], {}, "FunctionName"),
        (["no-such"], {}, "FunctionName"),
        (["set-replicas", "many"], {}, "Arguments"),
        (["no-placeholders"], {"event": "Apply"}, "Event"),
        (["no-placeholders"], {"toolchain": "XML"}, "ToolchainType"),
        (["no-placeholders"], {"where_resource": "kind ="}, "WhereResource"),
    ],
)
def test_a_trigger_is_checked_when_saved(world, call, fields, field):
    with pytest.raises(Invalid) as refusal:
        add(world, "bad", *call, **fields)
    assert (refusal.value.field, Trigger.objects.count()) == (field, 0)


def test_mutating_triggers_run_once_in_order_before_checks_even_if_the_author_has_left(world):
    add(world, "a-check", "cel-validate", 'r.metadata.name == "web-x-y"')
    add(world, "c-second", "search-replace", "web-x", "web-x-y")
    add(world, "b-first", "search-replace", "web", "web-x")
    remove_member(actor=world.admin, membership=world.membership(world.editor))
    drain()
    follow_up = head(world)
    assert (follow_up.number, follow_up.source, follow_up.author) == (2, RevisionSource.TRIGGER, world.editor.user)
    assert follow_up.details == {"Triggers": ["b-first", "c-second"]}
    assert follow_up.mutations[0]["PathMutationMap"]["metadata.name"]["Index"] == 1
    assert closed(world) == {}
    assert list(gates_for(world.unit.head).closed) == ["superseded"]
    with pytest.raises(Conflict):
        check_revision(actor=world.admin, revision=world.unit.head)
    check_revision(actor=world.admin, revision=follow_up)
    add(world, "d-later", "set-replicas", 7)
    drain()
    assert (head(world).text, closed(world)) == (follow_up.text.replace("replicas: 2", "replicas: 7"), {})


def test_a_broken_mutating_trigger_is_a_gate(world):
    add(world, "scale", "set-replicas", arguments=[{"Value": "{{.UnitSlug}}", "Evaluator": "template"}])
    drain()
    assert closed(world)["trigger/scale"].startswith("set-replicas could not run: argument replicas")
    assert head(world).number == 1


def test_a_run_previews_and_writes_its_triggers_without_a_second_run(world):
    add(world, "floor", "search-replace", "web:1.5", "web:1.5.1")
    add(world, "enough", "cel-validate", ENOUGH)
    drain()
    calls = invocation("set-replicas", 1), invocation("search-replace", "web:1.4", "web:1.5")
    preview = world.start(*calls, dry_run=True)
    drain()
    result = preview.results.get()
    assert "web:1.5.1" in result.diff
    assert {each["Trigger"]: each["Passed"] for each in result.shown_trigger_results} == {
        "floor": True,
        "enough": False,
    }
    run = world.start(*calls)
    drain()
    assert [each.source for each in run.revisions.order_by("number")] == [
        RevisionSource.FUNCTION,
        RevisionSource.TRIGGER,
    ]
    assert (list(closed(world)), run.results.get().revision_number) == (["trigger/enough"], 3)
    assert Run.objects.filter(kind=TRIGGERS_RUN).count() == 1  # from adding the triggers


def test_is_approved_follows_approvals_and_leaves_other_results_alone(world):
    add(world, "ok", "is-approved", 1)
    add(world, "enough", "cel-validate", ENOUGH)
    drain()
    assert closed(world) == {"trigger/ok": "0 of 1 approvals"}
    approvals.approve(actor=world.approver, revision=head(world))
    drain()
    assert closed(world) == {}
    approvals.withdraw_approval(actor=world.approver, revision=head(world))
    assert closed(world) == {"trigger/ok": PENDING}
    drain()
    assert closed(world) == {"trigger/ok": "0 of 1 approvals"}


@pytest.mark.parametrize("handler", [TriggersHandler, FunctionsHandler])
def test_a_pass_on_labels_that_have_since_changed_is_not_stored(world, monkeypatch, handler):
    update_unit(actor=world.editor, unit=world.unit, labels={"team": "web"})
    add(world, "owned", "vet-cel", LABELLED)
    if handler is FunctionsHandler:
        drain()
        assert closed(world) == {}
        world.start(invocation("set-replicas", 3))
    once_after_work(monkeypatch, handler, lambda: update_unit(actor=world.editor, unit=world.unit, labels={}))
    work_batch(Batch.objects.get().pk)
    assert closed(world) == {"trigger/owned": PENDING}
    drain()
    assert gates_for(head(world)).failing


def test_a_pass_on_an_approval_that_was_since_withdrawn_is_not_stored(world, monkeypatch):
    review = {"actor": world.approver, "revision": world.unit.head}
    approvals.approve(**review)
    add(world, "ok", "is-approved", 1)
    once_after_work(monkeypatch, TriggersHandler, lambda: approvals.withdraw_approval(**review))
    work_batch(Batch.objects.get().pk)
    assert closed(world) == {"trigger/ok": PENDING}
    drain()
    assert closed(world) == {"trigger/ok": "0 of 1 approvals"}


def test_an_earlier_revision_is_checked_on_request_and_never_changed(world):
    first = world.unit.head
    save(world, ONE_REPLICA)
    add(world, "enough", "cel-validate", ENOUGH)
    add(world, "single", "set-replicas", 1)
    drain()
    assert set(gates_for(first).closed.values()) == {PENDING}
    check_revision(actor=world.editor, revision=first)
    drain()
    [(name, reason)] = gates_for(first).closed.items()
    assert (name, "would change" in reason, head(world).number) == ("trigger/single", True, 2)


def test_a_cancelled_check_can_be_started_again_and_an_undeleted_unit_is_checked(world):
    trigger = add(world, "complete", "no-placeholders")
    cancel_run(actor=world.admin, run=Run.objects.get())
    drain()
    assert closed(world) == {"trigger/complete": PENDING}
    check_trigger(actor=world.admin, trigger=trigger)
    drain()
    assert closed(world) == {}
    delete_unit(actor=world.editor, unit=world.unit)
    add(world, "later", "no-placeholders")
    undelete_unit(actor=world.editor, unit=world.unit)
    assert closed(world) == {"trigger/later": PENDING}
    drain()
    assert closed(world) == {}


def test_approvals_and_requests_for_changes_are_gates(world):
    update_space(actor=world.admin, space=world.space, required_approvals=1)
    review = {"actor": world.approver, "revision": head(world)}
    assert closed(world) == {"required-approvals": "Has 0 of 1 required approvals."}
    approvals.approve(**review)
    approvals.request_changes(**review, comment="Pin the image.")
    assert "required-approvals" in closed(world)
    approvals.approve(actor=world.admin, revision=head(world))
    assert closed(world) == {"changes-requested": "approver requested changes: Pin the image."}
    for settle in (approvals.withdraw_change_request, approvals.approve):
        settle(**review)
        assert closed(world) == {}
        approvals.request_changes(**review, comment="Still not pinned.")
    save(world, ONE_REPLICA)
    assert list(closed(world)) == ["required-approvals"]
    assert list(gates_for(review["revision"]).closed) == ["changes-requested"]
    with pytest.raises(Invalid):
        approvals.request_changes(**review, comment=" ")


def test_gates_and_bulk_approval_cost_the_same_for_any_number_of_units(world):
    add(world, "ok", "is-approved", 1)
    counts = []
    for size in (2, 5):  # A run on a single unit stores one row less.
        reviewer = make_user(f"reviewer{size}", world.org, "approver")
        own = make_unit(reviewer, world.space, f"own{size}").head
        revisions = [make_unit(world.editor, world.space, f"unit{size}-{n}").head for n in range(size)]
        with CaptureQueriesContext(connection) as queries:
            refusals = approvals.approve_all(actor=reviewer, revisions=[own, *revisions])
            load_gates([each.pk for each in revisions])
        counts.append(len(queries))
        assert {pk: type(why) for pk, why in refusals.items()} == {own.pk: Forbidden}
        drain()
        assert not any(gates.closed for gates in load_gates([each.pk for each in revisions]).values())
    assert counts[0] == counts[1]
