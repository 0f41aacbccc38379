"""Checkpoints keep blame short, and never change its answer."""

import copy
import random

import pytest
import yaml
from django.utils import timezone

from functions.formats.text import TOOLCHAIN as TEXT
from functions.mutations.blame import Writers, blame
from functions.mutations.line_blame import blame_lines
from functions.text.encoding import content_hash
from functions.toolchains.table import parse_config
from tests.factories import MANIFEST, drain, invocation, make_trigger, make_unit
from units.models import Batch, BlameCheckpoint, Run
from units.models.blame import UNREADABLE
from units.models.packed import Frame
from units.queue.worker import work_batch
from units.store.queries import blame as queries
from units.store.services import blame as services
from units.store.services.redactions import redact
from units.store.services.revisions import save_text

UNIT = "spaces/dev/units/web"
SECRET = "long-gone-value"
pytestmark = pytest.mark.postgres


@pytest.fixture(autouse=True)
def short_stride(monkeypatch):
    monkeypatch.setattr(services, "SMALL_STRIDE", 4)


@pytest.fixture
def parses(monkeypatch):
    texts = []
    monkeypatch.setattr(queries, "parse_config", lambda kind, text: texts.append(text) or parse_config(kind, text))
    return texts


def save(acme, text, unit=None):
    unit = unit or acme.unit
    unit.refresh_from_db()
    save_text(actor=acme.editor.actor, unit=unit, text=text, base_number=None)


def scale(acme, *counts):
    for count in counts:
        save(acme, MANIFEST.replace("replicas: 2", f"replicas: {count}"))


def the_long_way(revision):
    history = list(revision.unit.revisions.filter(number__lte=revision.number).order_by("-number"))
    newest, *earlier = (parse_config(revision.unit.toolchain, each.text) for each in history)
    values = (blame_lines if revision.unit.toolchain == TEXT else blame)(newest, earlier)
    return [(history[value.age].number, Writers(history[value.age].mutations).of(value)) for value in values]


def assert_same_answers(unit):
    for revision in unit.revisions.all():
        assert queries.trace_values(revision).credits == the_long_way(revision), revision.number


def edit_manifests(text, chance):
    documents = list(yaml.safe_load_all(text))
    one = chance.choice(documents)
    containers = one["spec"]["template"]["spec"]["containers"]
    word = f"w{chance.randrange(1000)}"
    match chance.randrange(6):
        case 0:
            documents.insert(0, copy.deepcopy(one) | {"metadata": {"name": word}})
        case 1:
            documents = documents[1:] or documents
        case 2:
            one["metadata"]["name"] = word
        case 3:
            containers.insert(0, {"name": word, "image": word, "env": []})
        case 4:
            chance.choice(containers).setdefault("args", []).insert(0, chance.choice("ab"))
    chance.shuffle(chance.choice([documents, containers]))
    return yaml.safe_dump_all(documents, sort_keys=chance.random() < 0.5)


@pytest.mark.parametrize("seed", [1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 6))])
def test_a_random_history_is_blamed_as_without_checkpoints(acme, seed):
    chance = random.Random(seed)
    for step in range(18):
        acme.unit.refresh_from_db()
        if chance.random() < 0.25:
            steps = [invocation("set-replicas", step), invocation("set-label", "step", f"s{step}")]
            acme.editor.ok("POST", "runs", {"FunctionInvocations": steps})
        else:
            save(acme, edit_manifests(acme.unit.head.text, chance))
        drain()
    assert BlameCheckpoint.objects.count() >= 3
    assert_same_answers(acme.unit)


def test_lines_are_blamed_as_without_checkpoints(acme):
    chance, lines = random.Random(1), list("abcdefabcdef")
    unit = make_unit(acme.editor.actor, acme.space, "notes", "\n".join(lines), toolchain=TEXT)
    for step in range(14):
        lines.insert(chance.randrange(len(lines)), str(step))
        del lines[chance.randrange(len(lines))]
        save(acme, "\n".join(lines), unit)
    drain()
    assert BlameCheckpoint.objects.count() >= 3
    assert_same_answers(unit)


def test_the_first_request_reads_back_only_to_a_workers_checkpoint(acme, parses):
    scale(acme, *range(3, 12))
    drain()
    assert {run.status for run in Run.objects.filter(kind=services.BLAME_RUN)} == {"Succeeded"}
    assert not acme.admin.ok("GET", "runs")["Results"]
    assert len(acme.viewer.ok("GET", "runs?kind=Blame")["Results"]) == 2
    parses.clear()
    first = acme.viewer.ok("GET", f"{UNIT}/blame")
    assert len(parses) == 3  # revisions 10, 9 and 8
    assert acme.viewer.ok("GET", f"{UNIT}/blame") == first
    assert len(parses) == 4


def test_saves_that_a_trigger_adds_to_get_checkpoints_too(acme):
    make_trigger(acme.admin.actor, acme.space, "owner", "set-annotation", "owner", "shop")
    drain()
    for text in (MANIFEST.replace("replicas: 2", f"replicas: {count}") for count in range(3, 7)):
        save(acme, text)
        drain()
    assert {*BlameCheckpoint.objects.values_list("number", flat=True)} == {4, 8}


@pytest.mark.parametrize("limit", ["HEDGEROW_INTERACTIVE_UNITS", "HEDGEROW_BATCH_BYTES"])
def test_a_fleet_run_or_a_huge_unit_queues_no_checkpoints(acme, settings, limit):
    setattr(settings, limit, 1)
    make_unit(acme.editor.actor, acme.space, "api")
    for count in (3, 4, 5):
        acme.editor.ok("POST", "runs", {"FunctionInvocations": [invocation("set-replicas", count)]})
        drain()
    assert acme.viewer.ok("GET", UNIT)["HeadRevisionNum"] == 4
    assert not Run.objects.filter(kind=services.BLAME_RUN)


def sweep_up():
    """Sweeps enough for one round through the units. Returns how many runs they queued."""
    before = Run.objects.count()
    for _ in range(6):
        services.queue_missing_checkpoints()
        drain()
    return Run.objects.count() - before


@pytest.fixture
def behind(acme, settings, monkeypatch):
    """Two units with nine revisions by fleet runs. A sweep looks at one of them."""
    settings.HEDGEROW_INTERACTIVE_UNITS = 1
    monkeypatch.setattr(services, "UNITS_SEARCHED", 1)
    monkeypatch.setattr(services, "_search", services._Search())
    make_unit(acme.editor.actor, acme.space, "api")
    for value in (SECRET, *"abcdefg"):
        acme.editor.ok("POST", "runs", {"FunctionInvocations": [invocation("set-label", "step", value)]})
        drain()


def test_idle_workers_catch_up_with_fleet_runs_and_redactions(acme, behind, parses):
    assert sweep_up() == 2
    assert sorted(BlameCheckpoint.objects.values_list("number", flat=True)) == [4, 4, 8, 8]
    parses.clear()
    acme.viewer.ok("GET", f"{UNIT}/blame")
    assert len(parses) == 2
    assert_same_answers(acme.unit)
    redact(actor=acme.admin.actor, organization=acme.space.organization, value=SECRET)
    assert not BlameCheckpoint.objects.exists()
    drain()
    assert sweep_up() == 2
    assert sweep_up() == 0


def test_catching_up_waits_for_other_work_and_gives_way_to_it(acme, behind):
    services.queue_missing_checkpoints()
    acme.editor.ok("POST", "runs", {"FunctionInvocations": [invocation("get-replicas")]})
    services.queue_missing_checkpoints()
    work_batch(Batch.objects.get(run__kind=services.BLAME_RUN).pk)
    assert Run.objects.get(kind=services.BLAME_RUN).status == "Succeeded"
    assert not BlameCheckpoint.objects.exists()
    drain()
    assert sweep_up() == 2


@pytest.mark.parametrize(
    "fault", [{"content_hash": 0}, {"text": Frame("a: ["), "keyframe": None, "content_hash": content_hash("a: [")}]
)
def test_history_that_cannot_be_read_is_tried_once(acme, behind, fault):
    acme.unit.revisions.filter(number=2).update(**fault)
    assert sweep_up() == 2
    assert sweep_up() == 0
    assert {each.layout for each in BlameCheckpoint.objects.filter(unit=acme.unit)} == {UNREADABLE}


def test_catching_up_rests_after_a_run_of_it_was_cancelled(acme, behind):
    services.queue_missing_checkpoints()
    acme.admin.ok("POST", f"runs/{Run.objects.get(kind=services.BLAME_RUN).pk}/cancel")
    assert sweep_up() == 0
    Run.objects.update(created_at=timezone.now() - services.REST_AFTER_FAILURE)
    assert sweep_up() == 2


def test_a_unit_that_grew_large_between_strides_is_caught_up_with(acme, monkeypatch):
    monkeypatch.setattr(services, "LARGE_STRIDE", 2)
    monkeypatch.setattr(services, "LARGE_BYTES", len(MANIFEST) + 1)
    scale(acme, 3, 30)
    assert sweep_up() == 1
    assert BlameCheckpoint.objects.get().number == 2


def test_a_checkpoint_of_other_values_is_ignored(acme):
    scale(acme, 3, 4, 5, 6)
    drain()
    assert BlameCheckpoint.objects.update(layout=0, spans=[[1, 3, None]])
    assert_same_answers(acme.unit)


@pytest.mark.parametrize("meanwhile", [False, True])
def test_no_checkpoint_outlives_a_redaction(acme, monkeypatch, meanwhile):
    """Two secrets become one marker, so the revision that changed one to the other no longer sets anything."""

    def redact_both():
        for value in ("first-secret", "second-secret"):
            redact(actor=acme.admin.actor, organization=acme.space.organization, value=value)

    def trace_then_redact(revision):
        trace = queries.trace_values(revision)
        redact_both()
        return trace

    for value in ("first-secret", "second-secret"):
        save(acme, MANIFEST.replace("replicas: 2", f"password: {value}"))
    if meanwhile:
        monkeypatch.setattr(services, "trace_values", trace_then_redact)
    acme.viewer.ok("GET", f"{UNIT}/blame")
    if not meanwhile:
        assert BlameCheckpoint.objects.exists()
        redact_both()
    assert_same_answers(acme.unit)
