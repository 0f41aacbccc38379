"""Large writes make their rows before the transaction. Whatever happens between the two, the outcome is the same."""

import io
from functools import partial

import pytest
from django.db import connection

from tests.factories import MANIFEST, drain, invocation, make_trigger, make_unit
from tests.support.tables import tables_with
from units.access.services.groups import create_group
from units.changesets.jobs import merge
from units.changesets.queries.digests import digest_of, item_digest
from units.changesets.queries.sets import merged_numbers
from units.changesets.services import sets
from units.changesets.services.drafts import Draft, prepare_items
from units.changesets.services.merges import merge_change_set
from units.common.errors import Conflict, Forbidden
from units.lineage.services.clones import clone_space
from units.models import AuditEvent, Item, ItemAction, Projection, Revision, Role, Unit
from units.policy.queries.rule_selections import Text, digester
from units.policy.services.rules import create_rule, update_rule
from units.queue.staging import Staging
from units.runs.jobs import commit
from units.runs.services.changes import commit_preview
from units.store.files.upload import Upload
from units.store.services import imports, packing
from units.store.services.redactions import redact
from units.store.services.revisions import save_text
from units.store.services.units import update_unit

pytestmark = pytest.mark.postgres

SECRET = "hunter2-hunter2"
TEXT = f"# {SECRET}\n{MANIFEST}"


@pytest.fixture
def sqlite():
    if connection.vendor != "sqlite":
        pytest.skip("PostgreSQL prepares in the transaction.")


def imported(world, **texts):
    upload = Upload()
    for name, text in texts.items():
        upload.add(f"{name}.yaml", io.BytesIO(text.encode()))
    return imports.import_files(actor=world.editor, space=world.space, upload=upload)


def finished(run):
    drain()
    run.refresh_from_db()
    return run


def preview(world, version="1.5"):
    return finished(world.start(invocation("set-image", "web", f"web:{version}"), dry_run=True))


def merged(world, change_set):
    return finished(merge_change_set(world.editor, change_set, digest_of(change_set, world.editor)))


def after(monkeypatch, owner, name, deed):
    """Do the deed once, when that function has first returned."""
    real, due = getattr(owner, name), [deed]

    def then(*args, **kwargs):
        result = real(*args, **kwargs)
        while due:
            due.pop()()
        return result

    monkeypatch.setattr(owner, name, then)


def all_large_writes(world):
    imported(world, a=TEXT, b=TEXT)
    imported(world, a=TEXT + "# more\n", c=TEXT)
    assert finished(commit_preview(actor=world.editor, preview=preview(world))).status == "Succeeded"
    change_set = sets.open_change_set(world.editor, world.org, "Next", run=preview(world, "1.6"))
    assert merged(world, change_set).status == "Succeeded"
    new = Unit(space=world.space, slug="new", toolchain=world.unit.toolchain)
    items = prepare_items([Draft(unit=new, action=ItemAction.CREATE, text=TEXT)])
    assert merged(world, sets.open_change_set(world.editor, world.org, "New", items=items)).status == "Succeeded"
    clone_space(actor=world.admin, source=world.space, slug="prod")


def test_nothing_is_prepared_or_packed_in_the_transaction(world, sqlite, monkeypatch, settings):
    settings.HEDGEROW_BATCH_BYTES = 2 * len(TEXT) + 100
    depths, outside = {}, len(connection.atomic_blocks)

    def note(owner, name):
        real = getattr(owner, name)

        def noted(*args):
            depths.setdefault(f"{owner.__name__}.{name}", set()).add(len(connection.atomic_blocks))
            return real(*args)

        monkeypatch.setattr(owner, name, noted)

    watched = [
        (packing, "_pack"),
        (commit, "_prepare"),
        (merge, "_prepare"),
        (merge, "_new_units"),
        (sets, "_as_items"),
    ]
    for each in watched:
        note(*each)
    all_large_writes(world)
    assert list(depths.values()) == [{outside}] * len(watched)


@pytest.mark.slow
def test_staged_and_unstaged_writes_store_the_same(world, settings):
    make_trigger(world.admin, world.space, "team", "set-label", "team", "shop")
    make_trigger(world.admin, world.space, "few", "cel-validate", "r.spec.replicas < 1")
    world.space.triggers.filter(slug="few").update(warn=True)
    drain()

    def stored(room):
        settings.HEDGEROW_STAGED_BYTES, point = room, connection.savepoint()
        all_large_writes(world)
        named = ("unit__space__slug", "unit__slug")
        columns = ("number", "text", "mutations", "source", "author", "contributions", "encoding", "keyframe")
        found = [
            list(Revision.objects.order_by(*named, "number").values_list(*named, *columns)),
            list(Projection.objects.order_by(*named).values_list(*named, "unit__head_number", "resources")),
            list(Item.objects.order_by("slug").values_list("slug", "text", "diff", "contributors", "passed")),
            sorted(AuditEvent.objects.values_list("action", flat=True)),
        ]
        connection.savepoint_rollback(point)
        return found

    assert stored(2**30) == stored(0)


def test_an_import_is_packed_again_if_a_redaction_changes_its_keyframe(world, monkeypatch):
    imported(world, a=TEXT)
    after(
        monkeypatch, imports, "StagedRevisions", lambda: redact(actor=world.admin, organization=world.org, value=SECRET)
    )
    imported(world, a=MANIFEST)
    assert Revision.objects.values_list("keyframe", "text").get(unit__slug="a", number=2) == (1, MANIFEST)
    assert not tables_with(SECRET)


@pytest.mark.parametrize(
    ("deed", "refusal"),
    [
        (lambda w: save_text(actor=w.admin, unit=Unit.objects.get(slug="a"), text="", base_number=1), Conflict),
        (lambda w: make_unit(w.admin, w.space, "b"), Conflict),
        (lambda w: w.override(w.editor, Role.VIEWER), Forbidden),
    ],
    ids=["head", "name", "role"],
)
def test_a_staged_import_is_refused_whole_if_what_it_rests_on_has_moved(world, monkeypatch, deed, refusal):
    imported(world, a=MANIFEST)
    after(monkeypatch, imports, "StagedUnits", lambda: deed(world))
    with pytest.raises(refusal):
        imported(world, a=TEXT, b=TEXT)
    assert not tables_with(SECRET)


def test_a_staged_commit_is_refused_whole_if_a_head_has_moved(world, monkeypatch):
    make_unit(world.editor, world.space, "api")
    run = commit_preview(actor=world.editor, preview=preview(world))
    after(
        monkeypatch, Staging, "stage", lambda: save_text(actor=world.admin, unit=world.unit, text=TEXT, base_number=1)
    )
    assert finished(run).status == "Failed"
    assert list(Revision.objects.filter(number=2).values_list("text", flat=True)) == [TEXT]


def test_a_staged_commit_follows_a_rename(world, monkeypatch):
    run = commit_preview(actor=world.editor, preview=preview(world))
    after(monkeypatch, Staging, "stage", lambda: update_unit(actor=world.admin, unit=world.unit, slug="shop"))
    assert finished(run).results.get().written_as == "dev/shop"


def test_a_value_that_is_redacted_after_staging_does_not_come_back_in_a_change_set(world, monkeypatch):
    make_unit(world.editor, world.space, "api", TEXT)
    run = preview(world)
    after(monkeypatch, Staging, "stage", lambda: redact(actor=world.admin, organization=world.org, value=SECRET))
    assert sets.open_change_set(world.editor, world.org, "Next", run=run).items.count() == 2
    assert not tables_with(SECRET)


def test_a_staged_commit_is_refused_if_its_role_is_gone(world, monkeypatch):
    run = commit_preview(actor=world.editor, preview=preview(world))
    after(monkeypatch, Staging, "stage", lambda: world.override(world.editor, Role.VIEWER))
    assert (finished(run).status, Revision.objects.count()) == ("Failed", 1)


def test_a_staged_item_follows_a_rename(world, monkeypatch):
    items = prepare_items([Draft(unit=world.unit, text=TEXT)])
    rename = partial(update_unit, actor=world.admin, unit=Unit.objects.get(), slug="shop")
    after(monkeypatch, sets, "stage_items", rename)
    item = sets.open_change_set(world.editor, world.org, "Next", items=items).items.get()
    assert (item.slug, item.digest) == ("shop", item_digest(item))


def test_a_merge_drops_its_proposals_and_names_the_heads_that_it_left(world):
    same, gone = (make_unit(world.editor, world.space, slug) for slug in ("same", "gone"))
    drafts = [
        Draft(unit=world.unit, text=TEXT),
        Draft(unit=same, text=MANIFEST),
        Draft(unit=gone, action=ItemAction.DELETE),
    ]
    change_set = sets.open_change_set(world.editor, world.org, "Next", items=prepare_items(drafts))
    assert merged_numbers(change_set) == {}
    assert merged(world, change_set).status == "Succeeded"
    for unit in (world.unit, same):
        save_text(actor=world.editor, unit=unit, text=TEXT + "# later\n", base_number=None)
    change_set.refresh_from_db()
    assert merged_numbers(change_set) == {world.unit.pk: 2, same.pk: 1}
    assert [item.proposal for item in change_set.items.all()] == [{}] * 3


@pytest.fixture
def rule(world, settings):
    settings.HEDGEROW_INTERACTIVE_UNITS = 0  # so that every write counts as large
    create_group(actor=world.admin, organization=world.org, slug="ops")
    return create_rule(
        actor=world.admin, space=world.space, slug="ops", group="ops", resource_type="apps/v1/Deployment"
    )


def test_rules_read_no_text_in_the_transaction(world, sqlite, rule, monkeypatch):
    depths, real = set(), Text.projection
    monkeypatch.setattr(Text, "projection", lambda text: depths.add(len(connection.atomic_blocks)) or real(text))
    run = preview(world)
    sets.open_change_set(world.editor, world.org, "Next", run=run)
    finished(commit_preview(actor=world.editor, preview=run))
    assert depths == {len(connection.atomic_blocks)}
    digest = digester(rule)(Text(world.unit.toolchain, Unit.objects.get().head.text))
    assert rule.matches.get(number=2).digest == rule.item_matches.get().digest == digest != ""


def test_a_rule_that_changes_after_staging_is_matched_as_it_is_now(world, rule, monkeypatch):
    run = commit_preview(actor=world.editor, preview=preview(world))
    after(monkeypatch, Staging, "stage", lambda: update_rule(actor=world.admin, rule=rule, resource_type="v1/Secret"))
    assert finished(run).status == "Succeeded"
    assert rule.matches.get(number=2).digest == ""
