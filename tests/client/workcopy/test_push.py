"""`hedge status`, `diff`, `check` and `push`, and a working copy's life beside its change set."""

import subprocess

import httpx
import pytest

from tests.factories import drain, make_trigger
from tests.samples import MANIFEST
from tests.support.zips import unzipped
from units.changesets.services.drafts import prepare_items

SETTINGS = b"HOST=db\nPORT=5432\nUSER=shop\n"
ITEM = "change-sets/1/items/dev/web"


def scaled(replicas, tag="1.4"):
    return MANIFEST.replace("replicas: 2", f"replicas: {replicas}").replace("1.4", tag)


@pytest.fixture
def pushed(copy):
    copy.edit("replicas: 2", "replicas: 3")
    assert copy.push()["Number"] == 1
    return copy


@pytest.mark.postgres
def test_edited_new_moved_and_removed_files_arrive_byte_for_byte(copy, acme):
    copy.upload({"db.env": SETTINGS, "gone.toml": b"a = 1\n", "old.properties": "a=é\r\n".encode("cp1252")})
    copy.pull()
    copy.edit("replicas: 2", "replicas: 3")
    (copy / "old.properties").write_bytes("a=ü\r\n".encode("cp1252"))
    (copy / "gone.toml").unlink()
    (copy / "db.env").unlink()
    (copy / "sub").mkdir()
    (copy / "sub/db.env").write_bytes(SETTINGS + b"TLS=on\n")
    (copy / "sub/db.env").chmod(0o755)
    (copy / "new.ini").write_bytes("\ufeff[a]\r\nb=ü".encode("utf-16-le"))
    edited = dict.fromkeys(["web.yaml", "old.properties"], "modified")
    assert copy.status() == {"gone.toml": "removed", "new.ini": "new", "sub/db.env": "moved", **edited}

    assert copy.push()["Title"] == "Edits"
    actions = {slug: item["Action"] for slug, item in copy.items().items()}
    assert actions == {"db": "Update", "gone": "Delete", "new": "Create", "old": "Update", "web": "Update"}
    assert acme.viewer("GET", "spaces/dev/units/web/data").content == MANIFEST.encode()
    assert copy.pull() == {}
    assert "moved\tdb.env -> sub/db.env\tin change set 1\n" in copy.hedge("status", copy.root).stdout

    copy.merge()
    assert copy.files() == unzipped(acme.viewer("GET", "spaces/dev/export").getvalue())
    assert copy.pull() == copy.status() == {}


@pytest.mark.parametrize("outage", [False, True])
def test_a_lost_answer_opens_no_second_change_set(copy, acme, monkeypatch, outage):
    def lose(request):
        if not lost or outage:
            lost.append(answer(request))
            raise httpx.ReadError("Connection reset")
        return answer(request)

    answer, lost = copy.hedge.answer, []
    monkeypatch.setattr(copy.hedge, "answer", lose)
    monkeypatch.setattr("console.client.transport.FIRST_PAUSE_SECONDS", 0)
    copy.edit("replicas: 2", "replicas: 3")
    (copy / "db.env").write_bytes(SETTINGS)
    if outage:
        copy.hedge("push", copy.root, "--title", "Edits", status=1)
        outage = False
        copy.edit("1.4", "1.5")
    assert copy.push()["Number"] == 1
    assert len(acme.viewer.ok("GET", "change-sets")["Results"]) == 1
    edited = copy.files()
    copy.merge()
    assert edited == unzipped(acme.viewer("GET", "spaces/dev/export").getvalue())


def test_a_check_does_not_query_for_each_file(copy, django_assert_max_num_queries):
    copy.upload({f"{number}.env": SETTINGS for number in range(40)})
    copy.pull()
    copy.hedge.before_request = lambda _: None
    with django_assert_max_num_queries(30):
        assert copy.hedge.json("check", copy.root)["Checked"] == 41


def test_a_push_names_the_way_on_once_a_head_has_moved(pushed):
    pushed.save(scaled(2, "1.5"))
    assert "Next: hedge pull dev" in pushed.hedge("push", pushed.root).stderr


def test_git_apply_undoes_the_diff(copy):
    copy.upload({"a b.env": b"A=1\r\nB=2", "db.env": SETTINGS, "gone.toml": b"a = 1\n"})
    copy.pull()
    before = copy.files()
    copy.edit("B=2", "B=3", "a b.env")
    (copy / "db.env").rename(copy / "data.env")
    (copy / "gone.toml").unlink()
    (copy / "new.json").write_text("{}\n")
    diff = copy.hedge("diff", copy.root).stdout_bytes
    subprocess.run(["git", "apply", "-R"], input=diff, cwd=copy.root, check=True)
    assert (copy.files(), copy.hedge("diff", copy.root).stdout) == (before, "")


def test_litter_is_not_pushed_and_other_files_only_when_asked(copy):
    litter = [".git/config.ini", ".vscode/settings.json", "web.yaml~", ".web.yaml.swp", "#web.yaml#", "out/a.json"]
    for path in [*litter, "notes.md"]:
        (copy / path).parent.mkdir(exist_ok=True)
        (copy / path).write_text("{}")
    (copy / ".#web.yaml").symlink_to("me@host.1")
    (copy / ".hedgeignore").write_bytes(b"\xef\xbb\xbfout/\r\n")
    assert copy.status() == {"notes.md": "new"}
    assert "Left out notes.md" in copy.hedge("push", copy.root, "--title", "T", status=4).stderr
    assert "--title" in copy.hedge("push", copy.root, "--others-as-text", status=2).stderr
    assert copy.push("--others-as-text")["Number"] == 1
    assert [*copy.items()] == ["notes.md"]


def test_modes_are_ignored_where_every_file_is_executable(copy):
    (copy / "web.yaml").chmod(0o755)
    assert copy.status() == {"web.yaml": "modified"}
    (copy / ".hedge/.gitignore").chmod(0o755)
    assert copy.status() == {}


def test_check_names_the_file_and_the_line(copy, acme, monkeypatch):
    make_trigger(acme.admin.actor, acme.space, "few", "vet-celexpr", "r.spec.replicas < 5")
    assert "Checked 1 file: 0 errors" in copy.hedge("check", copy.root, by=acme.viewer).stderr
    copy.edit("replicas: 2", "replicas: 7")
    (copy / "new.yaml").write_text("\n" + scaled(8))
    (copy / "broken.toml").write_text("a = 1\nb = \n")
    monkeypatch.chdir(copy.root.parent)

    errors = [line for line in copy.hedge("check", "dev", status=3).stdout.splitlines() if "warning:" not in line]
    assert [(line.split(": ")[0], line.split()[-1]) for line in errors] == [
        ("dev/broken.toml:2", "[syntax]"),
        ("dev/new.yaml:9", "[trigger/few]"),
        ("dev/web.yaml:8", "[trigger/few]"),
    ]
    assert "editor" in copy.hedge("check", "dev", by=acme.viewer, status=1).stderr
    assert [each["Path"] for each in copy.push(status=3)["Problems"]] == ["broken.toml"]
    assert acme.admin.ok("GET", "change-sets")["Results"] == []


def test_later_pushes_update_the_change_set(pushed):
    (pushed / "a.env").write_text("A=1\n")
    assert (pushed.push()["ItemCount"], pushed.push()["Number"]) == (2, 1)
    (pushed / "a.env").write_text("A=2\n")
    (pushed / "web.yaml").write_text(MANIFEST)
    assert pushed.status() == {"a.env": "new", "web.yaml": "reverted"}
    assert "Updated change set 1: Edits (1 item)" in pushed.hedge("push", pushed.root).stdout
    assert {slug: item["Data"] for slug, item in pushed.items().items()} == {"a": "A=2\n"}
    (pushed / "a.env").unlink()
    assert (pushed.push()["ItemCount"], pushed.status()) == (0, {})


@pytest.mark.parametrize(
    "meanwhile",
    [
        lambda copy: copy.save(scaled(2, "1.5")),
        lambda copy: copy.move("web", "apps/web.yaml"),
        lambda copy: copy.api.ok("DELETE", "spaces/dev/units/web"),
        lambda copy: copy.upload({"a.env": b"A=theirs\n"}),
    ],
)
def test_a_stale_push_is_refused_whole(copy, meanwhile):
    copy.edit("replicas: 2", "replicas: 3")
    (copy / "a.env").write_text("A=1\n")
    meanwhile(copy)
    assert "hedge pull dev" in copy.hedge("push", copy.root, "--title", "T", status=3).stderr
    assert copy.api.ok("GET", "change-sets")["Results"] == []


def test_a_reviewers_edit_is_merged_and_never_overwritten(pushed):
    pushed.api.ok("PUT", ITEM, {"Data": scaled(3, "1.5")})
    pushed.api.ok("PUT", "change-sets/1/items/dev/extra", {"Data": "A=1\n", "ToolchainType": "AppConfig/Env"})
    assert pushed.push()["ItemCount"] == 2
    pushed.edit("replicas: 3", "replicas: 4")
    pushed.push(status=3)
    assert pushed.items()["web"]["Data"] == scaled(3, "1.5")

    assert pushed.pull() == {"extra.env": "added", "web.yaml": "merged"}
    assert pushed.push()["ItemCount"] == 2
    assert pushed.items()["web"]["Data"] == scaled(4, "1.5")

    pushed.api.ok("DELETE", ITEM)
    assert pushed.push()["ItemCount"] == 1
    assert pushed.pull() == {"web.yaml": "kept"}
    assert (pushed / "web.yaml").read_text() == scaled(4, "1.5")


def test_an_edit_that_comes_while_a_push_is_prepared_stops_it(pushed, monkeypatch):
    def overtaken(drafts):
        pushed.api.ok("PUT", ITEM, {"Data": scaled(3, "1.5")})
        return prepare_items(drafts)

    monkeypatch.setattr("units.sources.services.working_copies.prepare_items", overtaken)
    pushed.edit("replicas: 3", "replicas: 4")
    pushed.push(status=3)
    assert pushed.items()["web"]["Data"] == scaled(3, "1.5")


def test_ones_own_push_after_a_look_does_not_stop_the_merge(pushed):
    pushed.hedge("change", "show", 1)
    pushed.edit("replicas: 3", "replicas: 4")
    pushed.push()
    pushed.hedge("change", "merge", 1)


@pytest.mark.parametrize("updated", [False, True])
def test_a_head_that_moves_under_the_change_set_is_merged_in(pushed, updated):
    pushed.save(scaled(2, "1.5"))
    if updated:
        pushed.api.carry_out("change-sets/1/update")
    pushed.save(scaled(2, "1.6"))
    pushed.pull()
    assert pushed.push()["Gates"] == {}
    assert pushed.items()["web"]["Data"] == scaled(3, "1.6")


def test_a_push_does_not_settle_a_conflict_that_it_never_showed(pushed):
    pushed.save(scaled(9))
    pushed.api.carry_out("change-sets/1/update")
    pushed.pull()
    pushed.edit("1.4", "1.5")
    assert [*pushed.push()["Gates"]] == ["conflicts"]
    pushed.edit("replicas: 3", "replicas: 9")
    assert pushed.push()["Gates"] == {}


def test_after_a_merge_or_a_close_the_next_push_opens_another(pushed):
    pushed.api.ok("PUT", ITEM, {"Data": scaled(3, "1.5")})
    pushed.merge()
    pushed.edit("replicas: 3", "replicas: 4")
    assert (pushed.push()["Number"], pushed.items(2)["web"]["Data"]) == (2, scaled(4, "1.5"))

    (pushed / "a.env").write_text("A=1\n")
    pushed.push()
    pushed.api.ok("POST", "change-sets/2/close")
    assert (pushed.push()["Number"], [*pushed.items(3)]) == (3, ["a", "web"])
    pushed.api.ok("POST", "change-sets/3/close")
    assert (pushed.pull(), pushed.status()) == ({}, {"a.env": "new", "web.yaml": "modified"})


def test_what_triggers_change_arrives_with_the_next_pull(copy, acme):
    make_trigger(acme.admin.actor, acme.space, "two", "set-replicas", 2)
    (copy / "web.yaml").write_text(scaled(3, "1.5"))
    copy.push()
    assert copy.pull() == {"web.yaml": "updated"}
    assert (copy / "web.yaml").read_text() == copy.items()["web"]["Data"] == scaled(2, "1.5")


def test_another_folder_can_take_up_a_change_set(pushed, tmp_path):
    pushed.root = tmp_path / "review"
    pushed.pull("--change-set", 1)
    pushed.edit("1.4", "1.5")
    assert (pushed.push()["Number"], pushed.items()["web"]["Data"]) == (1, scaled(3, "1.5"))


def test_a_redacted_value_does_not_come_back(copy, acme):
    copy.save(scaled(2, "hunter2-hunter2"))
    copy.pull()
    copy.edit("replicas: 2", "replicas: 3")
    copy.save(MANIFEST)
    acme.admin.ok("POST", "redactions", {"Value": "hunter2-hunter2"})
    drain()
    (copy / "a.env").write_text("A=hunter2-hunter2\n")
    copy.pull()
    copy.push()
    assert "hunter2" not in str(copy.items()) + (copy / "web.yaml").read_text()


@pytest.mark.parametrize("path", ["../a.env", "/a.env", ".git/a.env", "a//b.env", ""])
def test_rest_refuses_a_path_that_no_export_has(acme, path):
    body = {"Title": "T", "Files": [{"Path": path, "Data": "QT0xCg=="}]}
    assert acme.editor.refused(400, "POST", "spaces/dev/files/push", body)["Errors"][0]["Field"] == "Files[0].Path"


@pytest.mark.slow
def test_5000_files_take_a_few_requests(copy):
    for number in range(5000):
        (copy / f"app-{number}.env").write_text(f"NAME=app-{number}\n")
    copy.hedge.requests.clear()
    assert copy.push()["ItemCount"] == 5000
    copy.root = copy.root.with_name("again")
    assert len(copy.pull("--change-set", 1)) == 5001
    assert len(copy.hedge.requests) == 2
