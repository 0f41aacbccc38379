"""Saved functions in the console."""

from html import unescape

import pytest

from console.web.core.addresses import link
from tests.factories import KUBERNETES, MANIFEST, drain, make_trigger
from tests.support.forms import form_with
from units.functions.services import create_function, delete_function, update_function
from units.models import FunctionVersion, Run

SET = 'r["spec"]["replicas"] = params["count"]'
ROW = {"parameter-ParameterName": "count", "parameter-DataType": "int", "parameter-Value": "7"}


@pytest.fixture
def scale(site):
    parameters = [{"ParameterName": "count", "DataType": "int", "Default": 2, "Min": 0}]
    definition = {"kind": "Change", "program": SET, "parameters": parameters, "description": "<b>Scales</b>"}
    return create_function(actor=site.users["admin"], organization=site.org, slug="scale", **definition)


def newer(site, function):
    return update_function(actor=site.users["admin"], function=function, program=f"{SET} + 1")


def test_the_editor_tries_and_keeps_what_was_typed(site):
    admin, url = site.client("admin"), link(site.org, "new-function")
    form = {"slug": "scale", "kind": "Change", "program": SET, "try": "1", **ROW}
    assert "Would change" in admin.post(url, form, headers={"HX-Request": "true"}).text
    assert "No such space" in admin.post(url, {**form, "space": "gone"}, headers={"HX-Request": "true"}).text
    refused = admin.post(url, {**form, "program": "x = 1\r\ny = <", "save": "1"})
    assert 'data-line="2"' in refused.text
    assert "x = 1\r\ny = <" in unescape(refused.text)
    assert 'name="parameter-Value" value="7"' in refused.text
    assert not FunctionVersion.objects.exists()


def test_a_trial_shows_what_was_printed_before_a_fault(site):
    form = {"kind": "Change", "program": 'print("<b>", [1])\nfail("no")', "try": "1"}
    reply = site.client("admin").post(link(site.org, "new-function"), form, headers={"HX-Request": "true"})
    assert ">&lt;b&gt; [1]\n</pre>" in reply.text


def test_a_stale_editor_shows_the_other_version_before_it_saves(site, scale):
    admin, url = site.client("admin"), link(site.org, "edit-function", "scale")
    form = {"program": "pass", "base": form_with("base", admin.get(url))["base"], "save": "1"}
    newer(site, scale)
    refused = admin.post(url, form)
    assert "Not saved." in refused.text
    admin.post(url, form | {"base": form_with("base", refused)["base"]})
    assert [*FunctionVersion.objects.order_by("number").values_list("program", flat=True)][1:] == [f"{SET} + 1", "pass"]


def test_the_editor_outlasts_its_functions_deletion(site, scale):
    admin, url = site.client("admin"), link(site.org, "edit-function", "scale")
    delete_function(actor=site.users["admin"], function=scale)
    refused = admin.post(url, {"program": "pass", "base": 1, "save": "1"})
    assert "was deleted after" in refused.text
    admin.post(url, form_with("base", refused) | {"toolchains": [], "save": "1"})
    assert [*FunctionVersion.objects.undeleted().values_list("number", "program")] == [(2, "pass")]


def test_it_is_in_the_organizations_reference_and_can_be_tried_there(site, scale):
    viewer = site.client("viewer")
    listed = viewer.get(link(site.org, "functions")).text
    assert ("saved/scale" in listed, "<b>Scales" in listed) == (True, False)
    assert "saved/scale" not in viewer.get("/functions").text
    assert "saved/scale" in viewer.get(link(site.org, "palette") + "?q=scale").text
    typed = {"text": MANIFEST, "try-argument-count": "41", "run": "1"}
    assert "<mark>41</mark>" in viewer.post(link(site.org, "function", "scale"), typed).text
    in_editor = {**typed, "base": 2, "try-function": "saved/scale"}
    assert "<mark>41</mark>" in site.client("editor").post(link(site.unit, "try"), in_editor).text


def test_the_run_form_runs_the_version_that_it_showed(site, scale):
    editor, url = site.client("editor"), link(site.org, "new-run")
    form = form_with("step", editor.get(f"{url}?function=saved/scale"))
    newer(site, scale)
    page = editor.post(url, {**form, "s0-argument-count": "5", "start": "1"}, follow=True)
    [step] = Run.objects.latest("created_at").parameters["FunctionInvocations"]
    assert (step["FunctionName"], step["FunctionVersion"]) == ("saved/scale", 1)
    assert link(site.org, "function-version", "scale", 1) in page.text


def test_the_trigger_form_moves_a_trigger_only_when_its_version_is_chosen(site, scale):
    trigger = make_trigger(site.users["admin"], site.space, "t", "saved/scale")
    both = update_function(actor=site.users["admin"], function=scale, program="pass")
    update_function(actor=site.users["admin"], function=both, toolchains=["OpenTofu/HCL"])
    admin, url = site.client("admin"), link(site.space, "trigger", "t")
    for change, wanted in [({"description": "Two"}, (1, 1)), ({"call-version-scale": "2"}, (2, 2))]:
        form = form_with("call-function", admin.get(url)) | {"toolchain": KUBERNETES, "save": "1"}
        assert admin.post(url, form | change).status_code == 302
        trigger.refresh_from_db()
        assert (trigger.function_version.number, trigger.version) == wanted
    drain()
    assert "The trigger t in dev" in admin.get(link(site.org, "function", "scale")).text
