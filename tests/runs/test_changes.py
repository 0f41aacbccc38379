"""Previewing, committing and reverting changes to many units."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.factories import MANIFEST, drain, invocation, make_space, make_trigger, make_unit, make_user
from units.common.errors import Conflict, Forbidden, Invalid, StalePreview
from units.models import Batch, Revision, Role, Run, Unit
from units.runs.jobs import commit as commit_work
from units.runs.queries.changes import list_groups
from units.runs.queries.counts import narrow_counts
from units.runs.queries.runs import RunFilter
from units.runs.services.approvals import approve_run, withdraw_run_approvals
from units.runs.services.changes import commit_preview, revert_run
from units.runs.services.runs import cancel_run
from units.store.services.revisions import save_text
from units.store.services.units import delete_unit

pytestmark = pytest.mark.postgres

BUMP = invocation("search-replace", ":1.4", ":1.5")
BUMPED = MANIFEST.replace(":1.4", ":1.5")


@pytest.fixture
def fleet(world):
    """dev/web, dev/api and prod/web, with the same text."""
    world.prod = make_space(world.admin, world.org, "prod")
    make_unit(world.editor, world.space, "api")
    make_unit(world.editor, world.prod, "web")
    return world


def finished(run):
    drain()
    run.refresh_from_db()
    return run


def preview(world, *invocations, **options):
    return finished(world.start(*(invocations or [BUMP]), dry_run=True, **options))


def commit(world, run, actor=None, **options):
    return finished(commit_preview(actor=actor or world.editor, preview=run, **options))


def revert(world, run, **options):
    return finished(revert_run(actor=world.editor, run=run, **options))


def unit(name):
    space, slug = name.split("/")
    return Unit.objects.get(space__slug=space, slug=slug)


def edit(world, name, old, new):
    save_text(actor=world.admin, unit=unit(name), text=unit(name).head.text.replace(old, new), base_number=None)


def texts():
    return {f"{each.space.slug}/{each.slug}": each.head.text for each in Unit.objects.all()}


def bumped():
    return {name for name, text in texts().items() if ":1.5" in text}


def add_trigger(world, name, *values):
    make_trigger(world.admin, world.space, name, name, *values)
    drain()


def test_the_same_change_under_other_names_is_one_group(fleet):
    edit(fleet, "dev/api", "name: web", "name: api")
    make_unit(fleet.editor, fleet.prod, "other", MANIFEST.replace("shop/web", "shop/other"))
    make_unit(fleet.editor, fleet.prod, "old", MANIFEST.replace(":1.4", ":1.0"))
    groups = list_groups(actor=fleet.viewer, run=preview(fleet))
    assert [(each["words"], each["units"]) for each in groups] == [
        ("image 1.4 → 1.5 (example.com/shop/web)", 3),
        ("image 1.4 → 1.5 (example.com/shop/other)", 1),
    ]


def test_a_commit_writes_the_stored_text_and_verdicts_without_running_functions(fleet, monkeypatch):
    run = preview(fleet, BUMP, invocation("cel-validate", "r.spec.replicas > 5"))
    assert not bumped()
    monkeypatch.delattr("functions.engine.executor.Pipeline.run")
    done = commit(fleet, run, description="Ship 1.5")
    assert (done.status, done.total, done.changed, done.failed_validations) == ("Succeeded", 3, 3, 3)
    assert set(texts().values()) == {BUMPED}
    head = unit("dev/web").head
    assert (head.run, head.description) == (done, "Ship 1.5")
    assert [(each["FunctionName"], each["Passed"]) for each in head.validation_results] == [("cel-validate", False)]
    assert {result.revision_number for result in done.results.all()} == {2}


def test_units_and_groups_can_be_left_out_and_errors_are_never_written(fleet):
    make_unit(fleet.editor, fleet.prod, "other", MANIFEST.replace("shop/web", "shop/other"))
    edit(fleet, "prod/web", "replicas: 2", "replicas: many")
    run = preview(fleet, BUMP, invocation("set-replicas", 3))
    assert run.errors == 1
    for wrong in ({"exclude": ["dev/wbe"]}, {"exclude_groups": [""]}):
        with pytest.raises(Invalid):
            commit(fleet, run, **wrong)
    commit(fleet, run, exclude=["dev/api"], exclude_groups=[run.results.get(unit__slug="other").group])
    assert bumped() == {"dev/web"}


DISTURBANCES = {
    "head moved": lambda world: edit(world, "dev/web", "replicas: 2", "replicas: 3"),
    "deleted": lambda world: delete_unit(actor=world.editor, unit=world.unit),
}


@pytest.mark.parametrize("reason", DISTURBANCES)
@pytest.mark.parametrize("racing", [False, True])
def test_a_stale_unit_stops_the_whole_commit_until_it_is_left_out(fleet, reason, racing):
    run = preview(fleet)
    queued = commit_preview(actor=fleet.editor, preview=run) if racing else None
    DISTURBANCES[reason](fleet)
    if queued:
        assert (finished(queued).status, queued.changed) == ("Failed", 0)
        [message] = queued.results.get(success=False).error_messages
        assert "dev/web" in message
    with pytest.raises(StalePreview, match=f"dev/web .*{reason}"):
        commit(fleet, run)
    assert not bumped()
    commit(fleet, run, exclude=["dev/web"])
    assert bumped() == {"dev/api", "prod/web"}


def test_a_new_trigger_outdates_a_preview(fleet):
    run = preview(fleet)
    add_trigger(fleet, "cel-validate", "true")
    with pytest.raises(StalePreview, match="triggers changed") as refusal:
        commit(fleet, run)
    assert {each.name for each in refusal.value.units} == {"dev/web", "dev/api"}


def test_a_preview_commits_once(fleet):
    run = preview(fleet)
    first = commit_preview(actor=fleet.editor, preview=run, exclude=["dev/api"])
    assert commit(fleet, run, exclude=["dev/api"]) == first  # while it is queued
    assert commit(fleet, run, exclude=["dev/api"]) == first
    with pytest.raises(Conflict, match="already been committed"):
        commit(fleet, run, exclude=["dev/web", "prod/web"])
    assert Revision.objects.filter(number__gt=1).count() == 2


def test_only_a_complete_preview_is_committed(fleet):
    run = fleet.start(BUMP, dry_run=True)
    with pytest.raises(Conflict, match="not finished"):
        commit(fleet, run)
    with pytest.raises(Conflict, match="cancelled"):
        commit(fleet, cancel_run(actor=fleet.editor, run=run))
    with pytest.raises(Conflict, match="Only a dry run"):
        commit(fleet, finished(fleet.start(BUMP)))


@pytest.mark.parametrize(("failures", "status", "written"), [(1, "Succeeded", 3), (99, "Failed", 0)])
def test_a_crash_in_a_later_chunk_undoes_the_earlier_ones(fleet, monkeypatch, settings, failures, status, written):
    run, write, crashes = preview(fleet), commit_work.write_proposals, []
    settings.HEDGEROW_BATCH_BYTES = 1

    def crashing(**arguments):
        write(**arguments)
        if len(bumped()) == 3 and len(crashes) < failures:
            crashes.append(Batch.objects.count())
            raise RuntimeError

    monkeypatch.setattr(commit_work, "write_proposals", crashing)
    assert commit(fleet, run).status == status
    assert (set(crashes), Revision.objects.filter(number__gt=1).count()) == ({1}, written)


def test_a_commit_takes_as_many_queries_for_more_units(fleet):
    def queries(replicas):
        run = preview(fleet, invocation("set-replicas", replicas))
        with CaptureQueriesContext(connection) as captured:
            commit(fleet, run)
        return len(captured)

    few = queries(3)
    for number in range(5):
        make_unit(fleet.editor, fleet.prod, f"more{number}")
    assert queries(4) == few


def test_the_committer_must_be_an_editor_of_what_is_written(fleet):
    run = preview(fleet, actor=fleet.admin)
    fleet.override(fleet.editor, Role.VIEWER, fleet.prod)
    with pytest.raises(Forbidden, match="prod"):
        commit(fleet, run)
    queued = commit_preview(actor=fleet.editor, preview=run, exclude=["prod/web"])
    fleet.override(fleet.editor, Role.VIEWER)
    assert (finished(queued).status, bumped()) == ("Failed", set())


def test_hidden_units_are_neither_counted_named_nor_written(fleet):
    run = preview(fleet, actor=fleet.admin)
    fleet.override(fleet.editor, Role.NONE, fleet.prod)
    edit(fleet, "prod/web", "replicas: 2", "replicas: 3")
    narrow_counts(fleet.editor, [run])
    assert (run.total, run.done, run.changed) == (2, 2, 2)
    assert [each["units"] for each in list_groups(actor=fleet.editor, run=run)] == [2]
    with pytest.raises(Invalid, match="has no unit"):
        commit(fleet, run, exclude=["prod/web"])
    assert commit(fleet, run).total == 2
    assert bumped() == {"dev/web", "dev/api"}


def test_a_revert_is_exact_keeps_later_edits_and_reports_conflicts(fleet):
    run = preview(fleet, BUMP, invocation("set-replicas", 5))
    with pytest.raises(Conflict, match="not been committed"):
        revert(fleet, run)
    commit(fleet, run)
    edit(fleet, "dev/api", "namespace: shop", "namespace: shop  # ours")
    edit(fleet, "prod/web", ":1.5", ":1.6")
    changed, undone = texts(), revert(fleet, run)
    expected = {
        "dev/web": MANIFEST,
        "dev/api": MANIFEST.replace("namespace: shop", "namespace: shop  # ours"),
        "prod/web": MANIFEST.replace(":1.4", ":1.6"),
    }
    assert (undone.status, texts()) == ("Succeeded", expected)
    [conflicted] = undone.results.exclude(conflicts=[])
    assert (conflicted.unit, [each["Path"][-5:] for each in conflicted.conflicts]) == (unit("prod/web"), ["image"])
    assert (revert(fleet, run).changed, texts()) == (0, expected)
    assert (revert(fleet, undone).changed, texts()) == (3, changed)


def test_a_list_of_plain_values_that_was_edited_again_is_reverted_by_item(world):
    edit(world, "dev/web", "          image:", "          args: [a, b]\n          image:")
    deletion = invocation("delete-path", "apps/v1/Deployment", "spec.template.spec.containers.0.args.0")
    run = finished(world.start(deletion))
    edit(world, "dev/web", "[b]", "[b, c]")
    assert revert(world, run).results.get().conflicts == []
    assert "args: [a, b, c]" in unit("dev/web").head.text


def test_a_previewed_revert_undoes_a_triggers_follow_up_too(world):
    add_trigger(world, "search-replace", ":1.5", ":1.5-signed")
    run = preview(world)
    assert "1.5-signed" in run.results.get().diff
    commit(world, run)
    assert [each.source for each in world.unit.revisions.order_by("number")] == ["Create", "Function", "Trigger"]
    undoing = revert(world, run, dry_run=True)
    assert bumped() == {"dev/web"}
    commit(world, undoing)
    assert (unit("dev/web").head.text, unit("dev/web").head.source) == (MANIFEST, "Revert")


def test_a_runs_revisions_are_approved_together_but_not_by_one_of_their_authors(fleet):
    previewer, committer = (make_user(name, fleet.org, Role.APPROVER) for name in ("previewer", "committer"))
    run = preview(fleet, actor=previewer)
    commit(fleet, run, actor=committer)
    for author in (previewer, committer):
        assert approve_run(actor=author, run=run).done == 3
        assert [each.fully_approved_by for each in Revision.objects.filter(number=2)] == [[]] * 3
        withdraw_run_approvals(actor=author, run=run)
    edit(fleet, "dev/api", "replicas: 2", "replicas: 3")
    fleet.override(fleet.approver, Role.EDITOR, fleet.prod)
    account = approve_run(actor=fleet.approver, run=run)
    assert (account.done, [each.name for each in account.refused]) == (2, ["prod/web"])
    approved = Revision.objects.filter(approvals__user=fleet.approver.user)
    assert sorted(approved.values_list("unit__slug", "number")) == [("api", 2), ("web", 2)]
    assert withdraw_run_approvals(actor=fleet.approver, run=run).done == 2
    assert not approved.exists()


@pytest.mark.parametrize("kind", ["Commit", "Merge"])
def test_an_all_or_none_run_that_failed_in_a_hidden_space_is_listed_as_failed(fleet, kind):
    run = preview(fleet, actor=fleet.admin)
    runs = Run.objects.filter(pk=run.pk)
    runs.update(kind=kind, status="Failed", dry_run=False, origin=preview(fleet))
    fleet.override(fleet.editor, Role.NONE, fleet.prod)
    assert [each for each in ("Failed", "Succeeded") if RunFilter(status=each).apply(runs, fleet.editor)] == ["Failed"]
