"""Previewing a chart's upgrade, through REST and from the form of its values."""

import pytest

from tests.factories import drain
from tests.sources.test_pages import APP, words
from tests.support.charts import chart_files
from tests.support.consoles import signed_in
from tests.support.forms import form_with
from tests.support.sources import app, manifest  # noqa: F401
from units.models import ChangeSet, Membership, Run, Source
from units.sources.services import previews

# ruff: noqa: F811
SHOP = "spaces/app/sources/shop"
VALUES = f"{APP}/sources/shop/values"


@pytest.fixture
def shop(app, charts):
    """A chart at 1.0.0, whose unit has been given a mirror and a label. 2.0.0 changes the image's tag and a default."""
    for version, replicas in (("1.0.0", 1), ("2.0.0", 2)):
        files = chart_files(version, web=manifest(replicas="{{ .Values.replicas }}", image=f"docker.io/web:{version}"))
        charts.publish(files | {"values.yaml": f"replicas: {replicas}\n"}, version)
    config = {"Repository": charts.url, "Chart": "shop", "Version": "1.0.0", "ReleaseName": "r"}
    app.admin.ok("POST", "spaces/app/sources", {"Slug": "shop", "Kind": "Helm", "Config": config})
    app.take(source="shop")
    text = app.texts()["r-web"].replace("docker.io", "mirror.test")
    app.edit("r-web", text.replace("  name: web\n", "  name: web\n  labels:\n    team: a\n"))
    return app


def stored():
    return Source.objects.get(slug="shop")


def test_a_preview_changes_nothing_and_is_what_the_sync_then_proposes(shop):
    shop.edit("r-web", shop.texts()["r-web"].replace("replicas: 1", "replicas: 7"))
    before = shop.viewer.ok("GET", SHOP), shop.texts(), stored().default_values
    run = shop.run(f"{SHOP}/preview", {"Config": {"Version": "2.0.0"}})
    outcome = run["Outcome"]
    shop.editor.refused(409, "POST", f"runs/{run['ID']}/commit", {})
    assert (shop.viewer.ok("GET", SHOP), shop.texts(), stored().default_values) == before
    assert ChangeSet.objects.count() == 1

    [unit] = outcome["Units"]
    assert [(each["Path"], each["Local"].strip()) for each in unit["Conflicts"]] == [("spec.replicas", "7")]
    assert [(each["Source"], each["Local"]) for each in unit["Overrides"]] == [
        (None, "team: a"),
        ("docker.io/web:2.0.0", "mirror.test/web:2.0.0"),
    ]
    assert "+replicas: 2" in outcome["DefaultValuesDiff"]
    shop.editor.ok("PATCH", SHOP, {"Config": {"Version": "2.0.0"}})
    assert shop.item(shop.sync(source="shop"), "r-web")["Diff"] == unit["Diff"]


@pytest.mark.slow
def test_a_preview_is_refused_for_other_settings_bad_values_and_a_lost_role(shop, charts):
    for config in ({"Repository": f"{charts.url}/other"}, {"Values": "a: [\n"}, {"Version": None}):
        problem = shop.editor.refused(400, "POST", f"{SHOP}/preview", {"Config": config})
        assert f"Config.{next(iter(config))}" in str(problem)
    failed = shop.run(f"{SHOP}/preview", {"Config": {"Version": "3.0.0"}}, status="Failed")
    assert ("3.0.0" in failed["Outcome"]["Reason"], stored().failure) == (True, "")

    run = shop.editor.ok("POST", f"{SHOP}/preview", {})
    Membership.objects.filter(user=shop.editor.actor.user).update(role="viewer")
    drain()
    assert Run.objects.get(pk=run["ID"]).outcome["Refusal"] == "Forbidden"


def test_the_page_previews_a_version_and_takes_it(shop, monkeypatch):
    editor = signed_in(shop.editor)
    assert 'name="version" value="2.0.0"' in editor.get(f"{APP}/sources/shop").text
    first = editor.post(f"{APP}/sources/shop/preview", {"version": "2.0.0"}).url
    drain()
    assert "would change 1 unit, keep 2 local overrides in it, and leave no conflicts" in words(editor.get(first))
    assert "mirror.test/web:" in editor.get(first, {"diff": "r-web"}).text
    assert "Save and sync" not in signed_in(shop.viewer).get(first).text

    monkeypatch.setattr(previews, "PREVIEWS_KEPT", 1)
    form = form_with("seen", editor.get(VALUES, {"preview": first.rpartition("/")[2]}))
    second = editor.post(VALUES, form | {"Config.Values": "# Two zones.\r\nreplicas: 4\r\n", "do": "preview"}).url
    drain()
    assert "Later previews have taken its place" in editor.get(first).text
    editor.post(VALUES, form_with("seen", editor.get(second)) | {"do": "sync"})
    drain()
    assert (stored().config["Version"], stored().config["Values"]) == ("2.0.0", "# Two zones.\nreplicas: 4\n")
    assert "replicas: 4" in shop.item(2, "r-web")["Data"]
    assert "The source has these settings now" in editor.get(second).text


@pytest.mark.slow
def test_taking_a_preview_does_not_undo_values_that_were_saved_since(shop):
    editor = signed_in(shop.editor)
    run = editor.post(f"{APP}/sources/shop/preview", {"version": "2.0.0"}).url
    drain()
    shop.admin.ok("PATCH", SHOP, {"Config": {"Values": "replicas: 9\n"}})
    page = editor.get(run)
    assert "settings have been changed since" in page.text
    for form in (page, editor.get(VALUES, {"preview": run.rpartition("/")[2]})):
        again = form_with("seen", editor.post(VALUES, form_with("seen", form) | {"do": "sync"}))
        assert (again["Config.Version"], again["Config.Values"]) == ("2.0.0", "replicas: 9\n")
    assert stored().config["Version"] == "1.0.0"
