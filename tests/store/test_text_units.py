"""Files that no other toolchain reads, and names that a form or a slug cannot spell plainly."""

import io
import subprocess

import pytest
from django.core.management import call_command

from tests.factories import drain, invocation
from tests.store.test_api_files import IMPORT, exported, form, imported
from units.models import Unit

TEXT = "AppConfig/Text"
NGINX = "server {\r\n  listen 80;\r\n  root /srv;\r\n  index a;\r\n  gzip on;\r\n}\r\n"
UNIT = "spaces/dev/units/conf-nginx.conf"
NAMES = [
    'a"b.toml',
    "it's.toml",
    "100%.toml",
    "a%20b.toml",
    "a b;c.toml",
    "a&amp;b.toml",
    "é/настройки.toml",
    "配置.toml",
]


@pytest.fixture
def nginx(acme):
    imported(acme, {"conf/nginx.conf": NGINX}, "?others_as_text=true")
    return acme


def put(acme, unit, text):
    acme.editor.ok("PUT", f"{unit}/data", text.encode(), if_match="*")


def stored(acme, unit=UNIT):
    return acme.viewer("GET", f"{unit}/data").content.decode()


def run(acme, *invocations):
    body = {"FunctionInvocations": invocations, "Where": f"ToolchainType = '{TEXT}'"}
    started = acme.editor.ok("POST", "runs", body)
    drain()
    return acme.editor.ok("GET", f"runs/{started['ID']}/results")["Results"][0] | {"RunID": started["ID"]}


def test_names_come_back_from_a_form_and_from_a_zip(acme):
    files = dict.fromkeys(NAMES, b"a = 1\n")
    report = {file["Path"]: file["Unit"] for file in acme.editor.ok("POST", IMPORT, **form(files))["Files"]}
    assert (report["é/настройки.toml"], report["配置.toml"]) == ("e-nastroyki", "peizhi")
    assert {file["Status"] for file in imported(acme, files).values()} == {"Unchanged"}
    assert exported(acme).keys() == {*NAMES, "web.yaml"}


def test_a_form_finds_the_unit_that_was_stored_with_an_escaped_quote(acme):
    slug = imported(acme, {"a%22b.toml": "a = 1"})["a%22b.toml"]["Unit"]
    [file] = acme.editor.ok("POST", IMPORT, **form({'a"b.toml': b"a = 2"}))["Files"]
    assert (file["Status"], file["Unit"]) == ("Updated", slug)


def test_other_files_come_in_only_when_asked_for(acme):
    texts = {"run.sh": b"echo \xe9\x1b\n", "t/templates/a.yaml": b"a: {{ .Values.a }}", ".keep": b"", "a.json": b"{"}
    files = texts | {"a.png": b"\x89PNG\0", "a.bin": b"\xff\x01\x02", "a.toml": b"a = 1"}
    report = imported(acme, files)
    assert {path for path, file in report.items() if "others_as_text" in (file["Reason"] or "")} == texts.keys()
    report = imported(acme, files, "?others_as_text=true")
    assert {path for path, file in report.items() if file["ToolchainType"] == TEXT} == texts.keys()
    assert report["a.png"]["Reason"] == report["a.bin"]["Reason"] == "a binary file"
    assert texts.items() <= exported(acme).items()
    assert "line 1" in imported(acme, {"a.toml": "a ="}, "?others_as_text=true")["a.toml"]["Reason"]


def test_the_command_takes_the_option(acme, tmp_path, monkeypatch):
    monkeypatch.setattr("console.management.commands.import_units.migrate", lambda: None)
    (tmp_path / 'a"b.sh').write_text("true\n")
    call_command("import_units", tmp_path, "--org=acme", "--space=dev", "--others-as-text", stdout=io.StringIO())
    assert exported(acme)['a"b.sh'] == b"true\n"


def test_a_text_is_searched_edited_and_blamed_by_line(nginx):
    assert nginx.viewer.slugs("units?where_data=text LIKE '%25root /srv%25'") == ["conf-nginx.conf"]
    run(nginx, invocation("search-replace", "/srv", "/var"))
    assert stored(nginx) == NGINX.replace("/srv", "/var")
    put(nginx, UNIT, "# new\r\n" + stored(nginx))
    rows = nginx.viewer.ok("GET", f"{UNIT}/blame")["Results"]
    assert [row["RevisionNum"] for row in rows] == [3, 1, 1, 2, 1, 1, 1]
    assert (rows[3]["Line"], rows[3]["Value"], rows[3]["Via"]) == (4, "  root /var;", "search-replace")
    assert "has no fields" in run(nginx, invocation("ensure-context", True))["ErrorMessages"][0]


def test_an_upgrade_merges_by_line(nginx):
    nginx.editor.ok("POST", f"{UNIT}/clone", {"Space": "dev", "Slug": "copy"})
    put(nginx, "spaces/dev/units/copy", NGINX.replace("80", "81"))
    put(nginx, UNIT, NGINX.replace("on;", "off;"))
    nginx.editor.carry_out("spaces/dev/units/copy/upgrade")
    assert stored(nginx, "spaces/dev/units/copy") == NGINX.replace("80", "81").replace("on;", "off;")
    assert Unit.objects.get(slug="copy").conflicts.count() == 0
    put(nginx, UNIT, NGINX.replace("on;", "off;").replace("80", "82"))
    nginx.editor.carry_out("spaces/dev/units/copy/upgrade")
    assert "listen 81" in stored(nginx, "spaces/dev/units/copy")
    assert Unit.objects.get(slug="copy").conflicts.count() == 1


def test_a_revert_keeps_a_later_edit_of_another_line(nginx):
    done = run(nginx, invocation("search-replace", "80", "81"))
    put(nginx, UNIT, stored(nginx).replace("on;", "off;"))
    nginx.editor.carry_out(f"runs/{done['RunID']}/revert")
    assert stored(nginx) == NGINX.replace("on;", "off;")


def test_a_git_target_gets_the_files_name_and_bytes(acme, tmp_path, monkeypatch):
    monkeypatch.setenv("HEDGEROW_GIT_LOCAL_ROOTS", str(tmp_path))
    repository, path, data = tmp_path / "r.git", 'a/b "c"/Makefile', "# да\r\nall:\n".encode("cp1251")
    subprocess.check_call(["git", "init", "-q", "--bare", repository])
    unit = "spaces/dev/units/" + imported(acme, {path: data}, "?others_as_text=true&encoding=cp1251")[path]["Unit"]
    acme.admin.ok("POST", "spaces/dev/targets", {"Slug": "git", "Provider": "Git", "Config": {"URL": str(repository)}})
    acme.admin.ok("PATCH", unit, {"Target": "git"})
    for _ in range(2):
        acme.admin.carry_out(f"{unit}/apply")
    assert subprocess.check_output(["git", "-C", repository, "show", f"main:dev/{path}"]) == data
    assert subprocess.check_output(["git", "-C", repository, "rev-list", "--count", "main"]) == b"1\n"
