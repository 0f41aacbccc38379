"""An encoding that was guessed is named, and can be overridden."""

import io

import pytest
from django.core.management import CommandError, call_command
from django.db.models import Value

from functions.text.encoding import content_hash
from tests.factories import MANIFEST
from tests.support.zips import unzipped, zipped
from units.models import Revision, Space, Unit

RUSSIAN = "greeting=Привет\n"
DATA = "spaces/dev/units/web/data"


def imported(acme, data, query=""):
    """What the report says of one file, and its unit's text."""
    [file] = acme.editor.ok("POST", f"spaces/dev/import{query}", zipped({"app.properties": data}))["Files"]
    return file["Status"], file["Encoding"], file["EncodingGuessed"], Unit.objects.get(slug="app").head.text


def test_a_wrong_guess_is_named_mended_and_not_made_again(acme):
    data, garbled = RUSSIAN.encode("cp1251"), "greeting=Ïðèâåò\n"
    assert imported(acme, data) == ("Created", "cp1252", True, garbled)
    assert imported(acme, data) == ("Unchanged", "cp1252", True, garbled)
    assert imported(acme, data, "?encoding=windows-1251") == ("Updated", "cp1251", False, RUSSIAN)
    assert imported(acme, data, "?encoding=windows-1251") == ("Unchanged", "cp1251", False, RUSSIAN)
    assert imported(acme, data) == ("Unchanged", "cp1251", False, RUSSIAN)
    for later in ("a=1\n", "a=Пока\n", "a=ђак\n"):
        assert imported(acme, later.encode("cp1251")) == ("Updated", "cp1251", False, later)
    assert unzipped(acme.viewer("GET", "spaces/dev/export").getvalue())["app.properties"] == later.encode("cp1251")
    assert imported(acme, RUSSIAN.encode()) == ("Updated", "utf-8", False, RUSSIAN)


def test_a_right_guess_can_be_confirmed(acme):
    assert imported(acme, b"a=\xe9") == ("Created", "cp1252", True, "a=é")
    assert imported(acme, b"a=\xe9", "?encoding=cp1252") == ("Updated", "windows-1252", False, "a=é")
    assert imported(acme, b"a=\xe8") == ("Updated", "windows-1252", False, "a=è")


def test_damaged_utf8_is_read_on_a_named_guess(acme):
    assert imported(acme, "a=é".encode() + b"\xff") == ("Created", "cp1252", True, "a=Ã©ÿ")


def test_a_stated_encoding_spares_the_files_that_leave_no_doubt(acme):
    files = {f"{name}.properties": RUSSIAN.encode(name) for name in ("cp1251", "utf-8", "utf-16")}
    others = {"bad.env": b"A=\x98", "logo.png": b"\x89PNG\0\0"}
    report = acme.editor.ok("POST", "spaces/dev/import?encoding=cp1251", zipped(files | others))["Files"]
    assert [unit.head.text.lstrip("\ufeff") for unit in Unit.objects.exclude(slug="web")] == [RUSSIAN] * 3
    bad, logo = (file["Reason"] for file in report if file["Reason"])
    assert (bad.partition(";")[0], logo) == ("line 1, column 3: byte 0x98 is not valid CP1251", "a binary file")


def test_put_names_its_guess_and_takes_an_encoding(acme):
    text = f"# Привет\n{MANIFEST}"
    guessed = acme.editor.ok("PUT", DATA, text.encode("cp1251"), if_match="*")
    assert "cp1252 is a guess" in guessed["Warnings"][0]
    for query, version in (("?encoding=windows-1251", text), ("", text + "# Пока\n")):
        saved = acme.editor.ok("PUT", DATA + query, version.encode("cp1251"), if_match="*")
        assert (saved["Changed"], saved["Encoding"], saved["Warnings"]) == (True, "cp1251", [])
        revision = acme.viewer.ok("GET", f"spaces/dev/units/web/revisions/{saved['RevisionNum']}")
        assert (revision["Data"], revision["Encoding"]) == (version, "cp1251")
    reply = acme.viewer("GET", DATA)
    assert (reply.content, reply["Content-Type"]) == (version.encode("cp1251"), "text/plain; charset=windows-1251")


def test_a_wrong_encoding_is_refused(acme):
    for method, path in (("PUT", DATA), ("POST", "spaces/dev/import")):
        problem = acme.editor.refused(400, method, f"{path}?encoding=hex", zipped({"a.env": "A=1"}), if_match="*")
        assert problem["detail"].startswith("encoding: 'hex' is not a known text encoding")
    problem = acme.editor.refused(400, "PUT", f"{DATA}?encoding=utf-8", b"a: 1\nb: \xe9", if_match="*")
    assert (problem["Line"], problem["Column"]) == (2, 4)


def test_the_command_names_its_guess_and_takes_an_encoding(acme, tmp_path):
    def run(*flags):
        out = io.StringIO()
        call_command("import_units", str(tmp_path), "--org=acme", "--space=new", *flags, stdout=out)
        return out.getvalue()

    (tmp_path / "app.properties").write_bytes(RUSSIAN.encode("cp1251"))
    with pytest.raises(CommandError, match="not a known text encoding"):
        run("--encoding=klingon")
    assert not Space.objects.filter(slug="new").exists()
    assert "Guessed cp1252 for app.properties" in run()
    assert "Guessed" not in run("--encoding=cp1251")
    assert Unit.objects.get(slug="app").head.text == RUSSIAN


PAGE = "/orgs/acme/spaces/dev/units/app"
GARBLED = "greeting=Ïðèâåò\n"


@pytest.fixture
def editor(acme, client):
    client.force_login(acme.editor.actor.user)
    return client


def head():
    return Unit.objects.get(slug="app").head


def test_the_editor_asks_before_a_save_changes_the_encoding(acme, editor):
    imported(acme, RUSSIAN.encode("cp1251"))
    typed = {"base": 1, "text": GARBLED + "k=да\n"}
    page = editor.post(PAGE, typed).text
    for said in ("from cp1252 to utf-8", "Line 2 has <code>д</code>", "garbled letters permanent", "k=да"):
        assert said in page
    assert head().number == 1
    editor.post(PAGE, typed | {"convert": "utf-8"})
    assert (head().text, head().encoding) == (typed["text"], "utf-8")


def test_a_guess_is_corrected_on_the_units_page(acme, editor):
    imported(acme, RUSSIAN.encode("cp1251"))
    for base, name, refusal in [(1, "klingon", "not a known"), (1, "utf-8", "column 10"), (7, "cp1251", "revision")]:
        assert refusal in editor.post(f"{PAGE}/encoding", {"base": base, "encoding": name}).text
    assert head().number == 1
    editor.post(f"{PAGE}/encoding", {"base": 1, "encoding": "koi8-r"})
    editor.post(f"{PAGE}/encoding", {"base": 2, "encoding": "windows-1251"})
    editor.post(PAGE, {"base": 3, "text": head().text + "k=да\n"})
    assert acme.viewer("GET", "spaces/dev/units/app/data").content == f"{RUSSIAN}k=да\n".encode("cp1251")


def test_a_text_that_has_outgrown_its_guess_is_not_read_again(acme, editor):
    imported(acme, RUSSIAN.encode("cp1251"))
    text = GARBLED + "k=да\n"  # as a function's edit leaves it
    Revision.objects.filter(unit__slug="app").update(text=Value(text), keyframe=None, content_hash=content_hash(text))
    assert "has become UTF-8" in editor.post(f"{PAGE}/encoding", {"base": 1, "encoding": "cp1251"}).text


def test_put_warns_when_the_stated_encoding_garbles_utf8(acme):
    data = f"# да\n{MANIFEST}".encode()
    [warning] = acme.editor.ok("PUT", f"{DATA}?encoding=windows-1251", data, if_match="*")["Warnings"]
    assert "valid UTF-8, but was read as" in warning
    assert acme.editor.ok("PUT", f"{DATA}?encoding=utf-8", data, if_match="*")["Warnings"] == []
