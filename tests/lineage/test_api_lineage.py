"""Clones, upgrades, conflicts and links, through REST."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.factories import MANIFEST, drain, make_space, make_trigger, make_unit
from units.lineage.jobs.links import LinksHandler
from units.models import Unit
from units.store.services.revisions import save_text

pytestmark = pytest.mark.postgres_slow

DEV, PROD = "spaces/dev/units/web", "spaces/prod/units/web"
NEEDY = MANIFEST.replace("namespace: shop", "namespace: confighubplaceholder")


def named(name, kind="Namespace"):
    return f"apiVersion: v1\nkind: {kind}\nmetadata:\n  name: {name}\n"


def stored(name):
    space, slug = name.split("/")
    return Unit.objects.get(space__slug=space, slug=slug)


def text(name):
    return stored(name).head.text


def edit(acme, name, old, new, *, finish=True):
    assert old in text(name)
    save_text(actor=acme.admin.actor, unit=stored(name), text=text(name).replace(old, new), base_number=None)
    if finish:
        drain()


def done(api, path, body=None):
    reply = api.ok("POST", path, body)
    drain()
    return reply


def results(api, run):
    return api.ok("GET", f"runs/{run['ID']}/results")["Results"]


def states(api, unit=DEV):
    return [need["State"] for need in api.ok("GET", f"{unit}/needs")["Results"]]


@pytest.fixture
def prod(acme):
    return make_space(acme.admin.actor, acme.org, "prod")


@pytest.fixture
def diverged(acme, prod):
    """prod/web has replicas of its own, and dev/web has changed both those and the image."""
    acme.editor.ok("POST", f"{DEV}/clone", {"Space": "prod", "Slug": "web"})
    edit(acme, "prod/web", "replicas: 2", "replicas: 5")
    edit(acme, "dev/web", "replicas: 2", "replicas: 3")
    edit(acme, "dev/web", "1.4", "1.5")


@pytest.fixture
def linked(acme):
    make_unit(acme.admin.actor, acme.space, "ns", named("shop-dev"))
    edit(acme, "dev/web", MANIFEST, NEEDY)
    assert states(acme.viewer) == ["Unmet"]
    return done(acme.editor, f"{DEV}/links", {"ToSpace": "dev", "ToUnit": "ns"})


def test_a_clone_has_the_same_bytes(acme, prod):
    data = MANIFEST.replace("\n", "\r\n").encode("utf-16")
    acme.editor.ok("PUT", f"{DEV}/data", data, if_match="*")
    clone = acme.editor.ok("POST", f"{DEV}/clone", {"Space": "prod"})
    assert (clone["Upstream"], clone["UpstreamRevisionNum"], clone["UpgradeAvailable"]) == ("dev/web", 2, False)
    assert acme.viewer("GET", f"{PROD}/data").content == acme.viewer("GET", f"{DEV}/data").content
    acme.editor.refused(409, "POST", f"{DEV}/clone", {"Space": "prod"})
    acme.editor.refused(400, "POST", f"{DEV}/clone", {"Slug": "a b"})


def test_clone_triggers_refuse_or_make_local_overrides(acme, prod):
    make_trigger(acme.admin.actor, prod, "scale", "set-replicas", 7, event="PostClone")
    make_trigger(acme.admin.actor, acme.space, "whole", "no-placeholders", event="PreClone")
    make_unit(acme.admin.actor, acme.space, "zz", NEEDY)
    assert "trigger/whole" in acme.editor.refused(409, "POST", "spaces/dev/clone", {"Space": "prod"})["detail"]
    assert not prod.units.exists()

    acme.editor.ok("POST", f"{DEV}/clone", {"Space": "prod"})
    assert stored("prod/web").revisions.get(number=1).text == MANIFEST
    edit(acme, "dev/web", "replicas: 2", "replicas: 3")
    [result] = results(acme.editor, done(acme.editor, f"{PROD}/upgrade"))
    assert ("replicas: 7" in text("prod/web"), len(result["Conflicts"])) == (True, 1)


def test_an_upgrade_commits_as_previewed_and_reverts(acme, diverged):
    preview = done(acme.editor, "upgrades", {"DryRun": True, "Where": "Slug = 'web'"})
    assert acme.viewer.ok("GET", PROD)["UpstreamRevisionNum"] == 1
    edit(acme, "dev/web", "1.5", "1.6")
    commit = done(acme.editor, f"runs/{preview['ID']}/commit")
    assert text("prod/web") == MANIFEST.replace("replicas: 2", "replicas: 5").replace("1.4", "1.5")
    unit = acme.viewer.ok("GET", PROD)
    assert (unit["UpstreamRevisionNum"], unit["UpgradeAvailable"]) == (3, True)
    assert [conflict["Path"] for conflict in unit["Conflicts"]] == ["spec.replicas"]

    done(acme.editor, f"runs/{commit['ID']}/revert")
    unit = acme.viewer.ok("GET", PROD)
    assert (unit["UpstreamRevisionNum"], unit["Conflicts"], "1.4" in text("prod/web")) == (1, [], True)


def test_the_base_moves_without_the_text_and_outdates_other_previews(acme, diverged):
    edit(acme, "dev/web", "1.5", "1.4")
    first, second = (done(acme.editor, f"{PROD}/upgrade", {"DryRun": True}) for _ in range(2))
    done(acme.editor, f"runs/{first['ID']}/commit")
    unit = acme.viewer.ok("GET", PROD)
    assert (unit["HeadRevisionNum"], unit["UpstreamRevisionNum"], len(unit["Conflicts"])) == (2, 4, 1)
    acme.editor.refused(409, "POST", f"runs/{second['ID']}/commit")


@pytest.mark.parametrize(("choice", "replicas"), [("Upstream", 4), ("Local", 5)])
def test_a_newer_conflict_replaces_the_old_and_is_settled(acme, diverged, choice, replicas):
    done(acme.editor, "spaces/prod/upgrade")
    edit(acme, "dev/web", "replicas: 3", "replicas: 4")
    done(acme.editor, "spaces/prod/upgrade")
    [conflict] = acme.viewer.ok("GET", f"{PROD}/conflicts")["Results"]
    assert (conflict["Upstream"].strip(), conflict["Local"].strip()) == ("4", "5")
    acme.editor.refused(400, "POST", f"{PROD}/conflicts/{conflict['ID']}", {"Choice": "Both"})
    assert acme.editor.ok("POST", f"{PROD}/conflicts/{conflict['ID']}", {"Choice": choice})["Conflicts"] == []
    assert f"replicas: {replicas}  # one per zone" in text("prod/web")


def test_a_moot_conflict_goes_and_a_detached_clone_stays_behind(acme, diverged):
    done(acme.editor, f"{PROD}/upgrade")
    edit(acme, "prod/web", "replicas: 5", "replicas: 3")
    assert acme.viewer.ok("GET", PROD)["Conflicts"] == []
    assert acme.editor.ok("POST", f"{PROD}/detach")["Upstream"] is None
    acme.editor.refused(409, "POST", f"{PROD}/upgrade")


def test_a_hidden_upstream_is_neither_named_nor_quoted(acme, diverged):
    preview = done(acme.admin, f"{PROD}/upgrade", {"DryRun": True})
    acme.admin.ok("PUT", "spaces/dev/roles/editor", {"Role": "none"})
    acme.editor.refused(409, "POST", f"{PROD}/upgrade")
    acme.editor.refused(409, "POST", f"runs/{preview['ID']}/commit")
    for api, shown in ((acme.viewer, True), (acme.editor, False)):
        [result], groups = results(api, preview), api.ok("GET", f"runs/{preview['ID']}/groups")["Results"]
        assert [bool(each) for each in (result["Diff"], result["Mutations"], groups)] == [shown] * 3
    run = done(acme.admin, f"runs/{preview['ID']}/commit")
    for api, shown in ((acme.viewer, True), (acme.editor, False)):
        [conflict] = api.ok("GET", f"{PROD}/conflicts")["Results"]
        quoted = [
            conflict["Upstream"],
            results(api, run)[0]["Conflicts"][0]["Upstream"],
            api.ok("GET", PROD)["Upstream"],
        ]
        assert [each is not None for each in quoted] == [shown] * 3
        assert results(api, run)[0]["Diff"]  # by now it is the clone's own text
    for path in (f"{PROD}/revisions", f"{PROD}/blame", "audit"):
        assert b"dev/web" not in acme.editor("GET", path).content
    acme.editor.refused(403, "POST", f"{PROD}/conflicts/{conflict['ID']}", {"Choice": "Upstream"})


def test_a_preview_stays_readable_once_its_clone_is_detached(acme, diverged):
    preview = done(acme.admin, f"{PROD}/upgrade", {"DryRun": True})
    acme.admin.ok("PUT", "spaces/dev/roles/editor", {"Role": "none"})
    acme.editor.ok("POST", f"{PROD}/detach")
    assert [bool(results(api, preview)[0]["Diff"]) for api in (acme.viewer, acme.editor)] == [True, False]


def test_a_link_fills_follows_and_yields_to_a_person(acme, linked):
    assert (text("dev/web"), states(acme.viewer)) == (MANIFEST.replace(": shop", ": shop-dev"), ["Filled"])
    edit(acme, "dev/web", "  name: web\n  namespace", "  name: renamed\n  namespace")
    edit(acme, "dev/ns", "shop-dev", "shop-two")
    head = stored("dev/web").head
    assert ("namespace: shop-two" in head.text, head.author.username, head.source) == (True, "editor", "Link")
    edit(acme, "dev/web", "shop-two", "mine")
    edit(acme, "dev/ns", "shop-two", "shop-three")
    assert ("namespace: mine" in text("dev/web"), states(acme.viewer)) == (True, ["Overridden"])
    edit(acme, "dev/web", "mine", "confighubplaceholder")
    assert "namespace: shop-three" in text("dev/web")


def test_a_placeholder_that_no_link_fills_is_an_unmet_need(acme, linked):
    edit(acme, "dev/web", text("dev/web"), text("dev/web") + "      priority: 999999999\n")
    filled, left = acme.viewer.ok("GET", f"{DEV}/needs")["Results"]
    assert (filled["State"], left["State"], left["Wants"], left["Value"]) == ("Filled", "Unmet", [], "999999999")


def test_an_ambiguous_need_waits_until_one_offer_is_left(acme, linked):
    make_unit(acme.admin.actor, acme.space, "other", named("elsewhere"))
    done(acme.admin, f"{DEV}/links", {"ToUnit": "other"})
    assert states(acme.viewer) == ["Filled"]
    edit(acme, "dev/web", "shop-dev", "confighubplaceholder")
    assert (text("dev/web"), states(acme.viewer)) == (NEEDY, ["Ambiguous"])
    acme.editor.ok("DELETE", f"{DEV}/links/{linked['ID']}")
    drain()
    assert ("namespace: elsewhere" in text("dev/web"), stored("dev/web").head.author.username) == (True, "admin")


def test_a_value_that_is_its_own_list_key_is_followed_and_blamed(acme, linked):
    make_unit(acme.admin.actor, acme.space, "pull", named("key-a", "Secret"))
    done(acme.editor, f"{DEV}/links", {"ToUnit": "pull"})
    edit(acme, "dev/web", text("dev/web"), NEEDY + "      imagePullSecrets:\n        - name: confighubplaceholder\n")
    blame = acme.viewer("GET", f"{DEV}/blame").content
    assert (b"dev/ns" in blame, b"dev/pull" in blame) == (True, True)
    edit(acme, "dev/pull", "key-a", "key-b")
    assert text("dev/web").endswith("- name: key-b\n")


def test_a_provider_that_moves_during_the_work_is_read_again(acme, linked, monkeypatch):
    work = LinksHandler.work

    def overtaken(handler, unit):
        monkeypatch.setattr(LinksHandler, "work", work)
        product = work(handler, unit)
        edit(acme, "dev/ns", "shop-two", "shop-dev", finish=False)
        return product

    monkeypatch.setattr(LinksHandler, "work", overtaken)
    edit(acme, "dev/ns", "shop-dev", "shop-two")
    assert not any("shop-two" in revision.text for revision in stored("dev/web").revisions.all())


def test_links_hide_spaces_and_stop_with_their_maker(acme, prod):
    make_unit(acme.admin.actor, prod, "ns", named("first"))
    edit(acme, "dev/web", MANIFEST, NEEDY)
    done(acme.editor, f"{DEV}/links", {"ToSpace": "prod", "ToUnit": "ns"})
    acme.admin.ok("PUT", "spaces/prod/roles/editor", {"Role": "none"})
    edit(acme, "prod/ns", "first", "second")
    assert "namespace: first" in text("dev/web")
    [link] = acme.editor.ok("GET", f"{DEV}/links")["Results"]
    assert (link["ToSpace"], link["ToUnit"], "can no longer read" in link["Stopped"]) == (None, None, True)
    hidden, absent = (
        acme.editor.refused(404, "POST", f"{DEV}/links", {"ToSpace": space, "ToUnit": "ns"}) for space in ("prod", "no")
    )
    assert hidden == absent
    acme.admin.ok("DELETE", "spaces/prod/roles/editor")
    done(acme.editor, f"{DEV}/needs/fill")
    assert "namespace: second" in text("dev/web")


def test_cycles_are_refused_without_naming_hidden_units(acme, prod, linked):
    make_unit(acme.admin.actor, prod, "secret")
    make_unit(acme.admin.actor, acme.space, "top")
    acme.admin.ok("POST", "spaces/dev/units/top/links", {"ToSpace": "prod", "ToUnit": "secret"})
    acme.admin.ok("POST", "spaces/prod/units/secret/links", {"ToSpace": "dev", "ToUnit": "web"})
    acme.admin.ok("PUT", "spaces/prod/roles/editor", {"Role": "none"})
    refusal = acme.editor.refused(409, "POST", "spaces/dev/units/ns/links", {"ToUnit": "top"})
    assert "dev/ns → dev/top → a unit that you cannot see → dev/web → dev/ns" in refusal["detail"]
    acme.editor.refused(400, "POST", f"{DEV}/links", {"ToUnit": "web"})
    acme.editor.refused(409, "POST", f"{DEV}/links", {"ToUnit": "ns"})


def test_a_cloned_space_has_its_own_rules_and_links(acme, linked):
    acme.admin.ok("PATCH", "spaces/dev", {"RequiredApprovals": 2})
    acme.admin.ok("PUT", "spaces/dev/roles/viewer", {"Role": "none"})
    make_trigger(acme.admin.actor, acme.space, "whole", "no-placeholders")
    assert done(acme.admin, "spaces/dev/clone", {"Slug": "prod"})["RequiredApprovals"] == 2
    assert acme.admin.slugs("spaces/prod/triggers") == acme.admin.slugs("spaces/dev/triggers") == ["whole"]
    acme.viewer.refused(404, "GET", "spaces/prod")
    edit(acme, "prod/ns", "shop-dev", "shop-prod")
    assert ("shop-prod" in text("prod/web"), "shop-dev" in text("dev/web")) == (True, True)

    # A resource that arrives with upstream's namespace gets the clone's own.
    service = named("web", "Service") + "  namespace: confighubplaceholder\n"
    edit(acme, "dev/web", text("dev/web"), f"{text('dev/web')}---\n{service}")
    done(acme.editor, f"{PROD}/upgrade")
    assert text("prod/web").count("namespace: shop-prod") == 2


def test_a_lone_clone_takes_the_values_of_the_link_it_is_given(acme, prod, linked):
    done(acme.editor, f"{DEV}/clone", {"Space": "prod"})
    assert acme.viewer.ok("GET", f"{PROD}/links")["Results"] == []
    make_unit(acme.admin.actor, prod, "ns", named("shop-prod"))
    done(acme.editor, f"{PROD}/links", {"ToUnit": "ns"})
    assert "namespace: shop-prod" in text("prod/web")


def test_query_counts_do_not_grow(acme, linked):
    def counts(slug):
        with CaptureQueriesContext(connection) as queries:
            acme.admin.ok("POST", "spaces/dev/clone", {"Slug": slug})
            for path in ("units", f"{DEV}/clones", "spaces/dev/units/ns/links?incoming=true"):
                acme.admin.ok("GET", path)
        return len(queries)

    def link_more(*slugs):
        for slug in slugs:
            make_unit(acme.admin.actor, acme.space, slug, NEEDY)
            done(acme.editor, f"spaces/dev/units/{slug}/links", {"ToUnit": "ns"})

    link_more("second")  # A run on a single unit stores one row less.
    counts("warm")
    few = counts("few")
    link_more("third", "fourth", "fifth")
    assert counts("many") == few


def test_a_write_without_links_asks_about_them_once(acme):
    with CaptureQueriesContext(connection) as queries:
        edit(acme, "dev/web", MANIFEST, NEEDY, finish=False)
    assert sum("units_link" in query["sql"] for query in queries) == 1


def test_an_upgrade_says_where_its_run_is(acme, diverged):
    reply = acme.editor("POST", f"{PROD}/upgrade")
    assert (reply.status_code, reply["Location"]) == (202, f"/api/v1/orgs/acme/runs/{reply.json()['ID']}")
