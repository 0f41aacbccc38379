"""The pages of sources, and what a sync's change set and its units say of them."""

import html

import pytest

from tests.factories import drain
from tests.support.charts import chart_files, charts  # noqa: F401
from tests.support.consoles import signed_in
from tests.support.forms import form_with
from tests.support.repository import FOLDER
from tests.support.sources import app, manifest  # noqa: F401
from units.models import Source
from units.sources.backends.helm.backend import HelmBackend

# ruff: noqa: F811
APP = "/orgs/acme/spaces/app"
REPO = f"{APP}/sources/repo"


def words(response):
    return " ".join(html.unescape(response.text).split())


@pytest.fixture
def admin(app):
    return signed_in(app.admin)


def test_a_source_is_added_and_synced_from_its_form(app, admin):
    commit = app.commit({"deploy/web.yaml": manifest(), "deploy/<b>.yaml": "a: [\n"})
    address = f"{APP}/new-source/Git"
    form = form_with("slug", admin.get(address)) | {"slug": "deploy", "Config.Path": "deploy", "do": "sync"}
    refused = admin.post(address, form)
    assert (list(refused.context["form"].errors), form_with("slug", refused)["Config.Path"]) == (
        ["Config.URL"],
        "deploy",
    )

    run = admin.post(address, form | {"Config.URL": str(FOLDER)}).url
    assert "Waiting for a worker" in admin.get(run).text
    drain()
    assert "Go to #1" in admin.get(run).text
    for page in (run, f"{APP}/sources/deploy", "/orgs/acme/change-sets/1"):
        shown = admin.get(page).text
        assert commit in shown
        assert "<b>.yaml" not in shown
    app.merge(1)
    assert "From source deploy" in admin.get(f"{APP}/units/web").text
    assert "web" in app.viewer.slugs("spaces/app/units?where=Source = 'deploy'")
    assert app.viewer.slugs("spaces/app/units?where=Source = 'repo'") == []


def test_a_change_set_shows_moves_and_notes_and_the_run_warns_of_deletions(app, admin):
    app.take({f"{name}.yaml": manifest(name) for name in "abcde"})
    app.commit(
        {"a.yaml": None, "new/a.yaml": manifest("a"), "b.yaml": "kind: [\n"} | {f"{n}.yaml": None for n in "cde"}
    )
    for verb in ("preview", "sync"):
        run = admin.post(f"{REPO}/{verb}").url
        drain()
        assert "deletes most of space app" in admin.get(run).text
        assert ("a.yaml → new/a.yaml" in admin.get(run).text) == (verb == "preview")
    page = words(admin.get("/orgs/acme/change-sets/2"))
    assert "moves from <code>a.yaml</code> to <code>new/a.yaml</code>" in page
    assert '<code>b.yaml</code> <span class="muted">Left out' in page


def test_a_failure_shows_on_the_source_and_an_emptied_field_is_cleared(app, admin):
    app.commit({"web.yaml": manifest()})
    form = form_with("slug", admin.get(f"{REPO}/settings"))
    run = admin.post(f"{REPO}/settings", form | {"Config.Ref": "nowhere", "do": "sync"}).url
    drain()
    failure = Source.objects.get().failure
    assert "nowhere" in failure
    assert all(failure in words(admin.get(page)) for page in (run, REPO, f"{APP}/sources"))

    form = form_with("slug", admin.get(f"{REPO}/settings"))
    assert "Config.URL" in admin.post(f"{REPO}/settings", form | {"Config.URL": ""}).context["form"].errors
    admin.post(f"{REPO}/settings", form | {"Config.Ref": ""})
    assert "Ref" not in Source.objects.get().config
    admin.post(f"{REPO}/delete")
    assert "keeps its settings as last saved" in admin.get(run).text


def test_a_stale_form_takes_in_the_other_change(app, admin):
    form = form_with("slug", admin.get(f"{REPO}/settings"))
    app.admin.ok("PATCH", "spaces/app/sources/repo", {"SyncSeconds": 600})
    again = admin.post(f"{REPO}/settings", form | {"Config.Path": "deploy"})
    assert "Path" not in Source.objects.get().config
    admin.post(f"{REPO}/settings", form_with("slug", again))
    source = Source.objects.get()
    assert (source.config["Path"], source.sync_seconds) == ("deploy", 600)


def test_credentials_are_never_shown_and_stay_until_they_are_removed(app, admin):
    login = {"Username": "robot", "Password": "hunter-two"}
    app.admin.ok("PATCH", "spaces/app/sources/repo", {"Config": {"URL": "https://git.test/a"}, "Credentials": login})
    page = admin.get(f"{REPO}/settings")
    assert "hunter-two" not in page.text + admin.get(REPO).text
    moved = form_with("slug", page) | {"Config.URL": "https://git.test/b"}
    assert "give its Credentials again" in admin.post(f"{REPO}/settings", moved).text
    admin.post(f"{REPO}/settings", moved | {"forget": "on"})
    source = Source.objects.get()
    assert (source.config["URL"], source.credential_names) == ("https://git.test/b", [])


def test_a_missing_program_says_how_to_install_it(app, admin, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    reason = HelmBackend.disabled_reason()
    assert "nstall" in reason
    assert all(reason in words(admin.get(f"{APP}/{page}")) for page in ("sources", "new-source/Helm"))
    assert 'disabled aria-describedby="disabled-' in admin.get(REPO).text


def test_a_charts_form_folds_what_is_not_in_use_but_never_an_error(admin, monkeypatch):
    monkeypatch.setattr(HelmBackend, "disabled_reason", str)
    address = f"{APP}/new-source/Helm"

    def opened(response):
        return [each.title for each in response.context["form"].sections() if each.title and each.is_open]

    assert opened(empty := admin.get(address)) == ["A packaged chart"]
    typed = {"slug": "shop", "Config.URL": str(FOLDER), "Config.ReleaseName": "shop", "Config.KubeVersion": "new"}
    assert opened(admin.post(address, form_with("slug", empty) | typed)) == ["Or a chart in Git", "More settings"]


def test_a_chart_that_lacks_a_value_leads_to_the_editor_with_its_defaults(admin, charts):
    charts.publish(chart_files(web='{{ required "Set host" .Values.host }}') | {"values.yaml": "# Your domain."})
    address = f"{APP}/new-source/Helm"
    config = {"Repository": charts.url, "Chart": "shop", "Version": "1.0.0", "ReleaseName": "r"}
    typed = {"slug": "shop", "do": "sync"} | {f"Config.{name}": value for name, value in config.items()}
    run = admin.post(address, form_with("slug", admin.get(address)) | typed).url
    drain()
    failed = admin.get(run).text
    assert "Set host" in failed
    assert f"{APP}/sources/shop/values" in failed
    assert "# Your domain." in admin.get(f"{APP}/sources/shop/values").text
