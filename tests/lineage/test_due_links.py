"""Links run when what they read has changed, and once for changes that come faster than workers."""

import random

import pytest

from tests.factories import drain
from tests.lineage.test_api_value_links import SETTINGS, UNITS, create, put
from units.lineage.queries import due_links
from units.models import Batch, Run
from units.queue.leases import claim

SOURCE = "apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}}}\ndata: {{a: {a}, b: {b}}}\n# {remark}\n"
NEEDY = (
    "apiVersion: v1\nkind: Pod\nmetadata: {name: pod, labels: {left: confighubplaceholder}}\n"
    "spec:\n  volumes:\n  - {name: v, configMap: {name: confighubplaceholder}}\n"
)
FIRST = {"name": "one", "a": "x", "b": "y", "remark": "first"}


@pytest.fixture
def linked(acme):
    """`app` carries `data.a` of `source`, and `pod` needs its name."""
    for slug, text in (("source", SOURCE.format(**FIRST)), ("app", SETTINGS), ("pod", NEEDY)):
        create(acme, slug, text)
    ends = {
        end: {"ResourceType": "v1/ConfigMap", "Path": path}
        for end, path in (("Source", "data.a"), ("Destination", "data.PEERS"))
    }
    acme.admin.ok("POST", f"{UNITS}/app/links", {"ToUnit": "source", **ends})
    acme.admin.ok("POST", f"{UNITS}/pod/links", {"ToUnit": "source"})
    drain()
    return acme


def change(acme, **values):
    put(acme, "source", SOURCE.format(**FIRST | values))


def queued(acme):
    slugs = {str(unit.pk): unit.slug for unit in acme.space.units.all()}
    return sorted(slugs[pk] for batch in Batch.objects.filter(run__kind="Links") for pk in batch.unit_ids)


def texts(acme):
    return {unit.slug: unit.head.text for unit in acme.space.units.all()}


@pytest.mark.parametrize(
    ("values", "due"),
    [({"remark": "other", "a": '"x"', "b": "z"}, []), ({"a": "z"}, ["app"]), ({"name": "two"}, ["pod"])],
)
def test_only_the_links_whose_value_changed_are_run(linked, values, due):
    change(linked, **values)
    assert queued(linked) == due


def test_a_comment_in_a_unit_with_an_open_need_runs_nothing(linked):
    put(linked, "pod", texts(linked)["pod"] + "# remark\n")
    assert queued(linked) == []
    put(linked, "pod", NEEDY)
    assert queued(linked) == ["pod"]


def test_texts_too_large_to_compare_run_their_links(linked, monkeypatch):
    monkeypatch.setattr(due_links, "COMPARED_BYTES", 10)
    change(linked, remark="other")
    assert queued(linked) == ["app", "pod"]


@pytest.mark.postgres
def test_changes_join_a_run_that_no_worker_has_begun(linked):
    before = Run.objects.count()
    for value in "pqr":
        change(linked, a=value)
    assert (queued(linked), Run.objects.count() - before) == (["app"], 1)
    lease = claim(Batch.objects.get().pk)
    change(linked, a="last")
    assert queued(linked) == ["app", "app"]
    lease.release(count_attempt=False)
    drain()
    assert texts(linked)["app"].endswith("PEERS: last\n")


def test_running_every_link_finds_nothing_that_was_left_out(linked):
    rng, values = random.Random(3), dict(FIRST)
    choices = {
        "name": ["one", "two", "confighubplaceholder"],
        "a": ["x", "1", '"1"', "1.0", "true", "null", "[1, 2]", "[2, 1]", "{k: 1}", "confighubplaceholder"],
        "b": ["y", "z"],
        "remark": ["first", "second"],
    }
    for _ in range(8):
        for key in rng.choices(list(choices), [2, 4, 1, 1], k=rng.randint(1, 2)):
            values[key] = rng.choice(choices[key])
            change(linked, **values)
        drain()
        settled = texts(linked)
        for slug in ("app", "pod"):
            linked.admin.ok("POST", f"{UNITS}/{slug}/needs/fill")
        drain()
        assert texts(linked) == settled


def test_an_undeleted_unit_takes_the_value_that_it_missed(linked):
    linked.admin.ok("DELETE", f"{UNITS}/app")
    change(linked, a="missed")
    drain()
    linked.admin.ok("POST", f"{UNITS}/app/undelete")
    drain()
    assert texts(linked)["app"].endswith("PEERS: missed\n")
