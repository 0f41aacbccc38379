"""A result that points to revisions reads as the preview does that stores its diff and mutations."""

import random

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from benchmarks.fleet import manifest
from functions.toolchains.redaction import REDACTED
from tests.factories import MANIFEST, drain, invocation, make_trigger, make_unit
from units.models import RunResult, Space
from units.runs.queries.changes import list_groups
from units.runs.queries.runs import list_results
from units.runs.queries.written import load_changes
from units.runs.services.changes import commit_preview
from units.store.services.redactions import redact

CHANGES = [
    [invocation("set-image", "web", "example.com/web:9")],
    [invocation("set-replicas", 7), invocation("set-annotation", "note", "naïve: yes")],
    [invocation("search-replace", "team-", "crew-")],
    [invocation("set-label", "tier", "undone")],
]


def finished(run):
    drain()
    run.refresh_from_db()
    return run


def shown(world, run):
    results = load_changes(list_results(actor=world.viewer, run=run).filter(changed=True))
    words = {each["group"]: each["words"] for each in list_groups(actor=world.viewer, run=run)}
    return {each.unit.slug: (each.shown_diff, each.shown_mutations, each.group, words[each.group]) for each in results}


@pytest.mark.parametrize("committed", [False, True])
def test_results_read_as_their_previews_whatever_happens_later(world, settings, committed):
    settings.HEDGEROW_BATCH_BYTES = 12_000
    chance = random.Random(3)
    for number in range(5):
        text = "---\n".join(manifest(chance.randrange(1000)) for _ in range(chance.randint(1, 2)))
        make_unit(world.editor, world.space, f"u{number}", text.replace("\n", chance.choice(["\n", "\r\n"])))
    make_trigger(world.admin, world.space, "sign", "search-replace", "web:9", "web:8-signed")
    make_trigger(world.admin, world.space, "undo", "search-replace", "undone", "done")
    drain()
    pairs = []
    for steps in CHANGES:
        preview = finished(world.start(*steps, dry_run=True))
        run = finished(commit_preview(actor=world.editor, preview=preview) if committed else world.start(*steps))
        assert set(run.results.values_list("diff", flat=True)) == {""}
        assert not any(run.results.values_list("mutations", flat=True))
        pairs.append((shown(world, preview), run))
    Space.objects.filter(pk=world.space.pk).update(slug="renamed")
    for previewed, run in pairs:
        assert shown(world, run) == previewed != {}


def test_a_redacted_value_is_gone_from_results(world):
    run = finished(world.start(invocation("set-annotation", "key", "hunter2-hunter2")))
    redact(actor=world.admin, organization=world.org, value="hunter2-hunter2")
    read = str(shown(world, run))
    assert REDACTED in read
    assert "hunter2" not in read


def test_a_page_of_results_takes_two_queries(world):
    for number in range(5):
        make_unit(world.editor, world.space, f"u{number}", MANIFEST)
    finished(world.start(invocation("set-replicas", 7)))
    results = list(RunResult.objects.all())
    with CaptureQueriesContext(connection) as queries:
        assert all("+  replicas: 7" in each.diff for each in load_changes(results))
    assert len(queries) == 2


def test_a_damaged_revision_hides_only_its_own_change(world):
    make_unit(world.editor, world.space, "api")
    run = finished(world.start(invocation("set-replicas", 7)))
    world.unit.revisions.filter(number=2).update(content_hash=1)
    api, web = load_changes(run.results.order_by("unit__slug"))
    assert (api.warnings, web.diff) == ([], "")
    assert "+  replicas: 7" in api.diff
    assert "Revision 2 of dev/web is damaged" in web.warnings[0]
