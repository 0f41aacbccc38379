"""A Git source reads a real repository, and only what is in it."""

import os
import random
import subprocess
from pathlib import Path

import pytest

from tests.support.git_servers import LOGIN, SSHD, https_server, ssh_server
from tests.support.upstream import Upstream, contents
from units.providers.errors import ProviderError, SettingError
from units.sources.backends.git import GitBackend
from units.sources.backends.patterns import Selection
from units.sources.backends.repository import checkout

POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 12\n"


def test_files_come_as_they_were_committed_whatever_the_attributes_say(upstream):
    files = {"crlf.yaml": b"\xef\xbb\xbfa: 1\r\n", "é ü/empty": b"", "id.txt": b"$Id$\n", "run.sh": b"\xff\x00"}
    upstream.commit({f"app/{name}": data for name, data in files.items()} | {"app2/other": "x"})
    (upstream.folder / "app/run.sh").chmod(0o755)
    commit = upstream.commit({".gitattributes": "*.txt ident eol=crlf export-ignore\n"})

    snapshot = upstream.fetch(Path="./app/")

    assert (contents(snapshot), snapshot.origin) == (files, {"Commit": commit})
    assert [file.key for file in snapshot.files if file.executable] == ["run.sh"]
    assert contents(upstream.fetch(Path="app/id.txt")) == {"id.txt": b"$Id$\n"}


def test_a_ref_is_a_branch_a_tag_or_a_commit(upstream):
    first, second, last = (upstream.commit({"a": text}) for text in "123")
    upstream.git("tag", "--annotate", "--message=One", "v1", first)
    upstream.git("branch", "team/next", second)
    upstream.git("branch", first, last)  # must not stand in for the commit
    refs = {"": last, "v1": first, "team/next": second, "refs/tags/v1": first, first: first, second[:8]: second}

    assert {ref: upstream.fetch(Ref=ref).origin["Commit"] for ref in refs} == refs


def test_a_repository_with_sha256_ids(upstream):
    other = Upstream(upstream.folder.with_name("other"), "--object-format=sha256")
    commit = other.commit({"a": "1"})
    assert other.fetch().origin == other.fetch(Ref=commit).origin == {"Commit": commit}


def test_what_is_missing_is_named(upstream):
    with pytest.raises(ProviderError, match="is empty"):
        upstream.fetch()
    upstream.git("tag", "both", upstream.commit({"a": "1"}))
    upstream.git("branch", "both", upstream.commit({"a": "2"}))
    upstream.git("branch", "team/next")
    upstream.git("symbolic-ref", "HEAD", "refs/heads/gone")
    for config, message in [
        ({}, "no default branch. Set Ref, for example to both"),
        ({"Ref": "next"}, "no branch or tag named next"),
        ({"Ref": "1" * 40}, f"single commit named {'1' * 40}"),
        ({"Ref": "both"}, "Set Ref to refs/heads/both or refs/tags/both"),
        ({"Ref": "main", "Path": "apps"}, "has no apps at commit"),
    ]:
        with pytest.raises(ProviderError, match=message):
            upstream.fetch(**config)


@pytest.mark.parametrize(
    ("field", "value"),
    [
        *(("URL", url) for url in ("http://169.254.169.254/a.git", "/etc", "ext::true", "https://a:b@example.com/a")),
        *(("Ref", ref) for ref in ("--all", "main:other", "+main", "v*", "main~1")),
        *(("Path", path) for path in ("../other", "a/../../b", "/etc", ".git")),
        *(("Exclude", patterns) for patterns in (["!a"], [""], ["../a"], [1])),
    ],
)
def test_a_wrong_setting_is_refused_without_a_connection(field, value):
    with pytest.raises(SettingError) as caught:
        GitBackend.validate({"URL": "https://example.com/a.git", field: value}, {})
    assert caught.value.field == f"Config.{field}"


@pytest.mark.parametrize(
    ("pattern", "taken"),
    [
        ("*.yaml", ["a.yaml", "apps/b.yaml", "apps/web/c.yaml"]),
        ("**/*.yaml", ["a.yaml", "apps/b.yaml", "apps/web/c.yaml"]),
        ("/*.yaml", ["a.yaml"]),
        ("apps/*.yaml", ["apps/b.yaml"]),
        ("apps/**", ["apps/b.yaml", "apps/web/c.yaml"]),
        ("web", ["apps/web/c.yaml", "web"]),
        ("web/", ["apps/web/c.yaml"]),
        ("web/**", []),
    ],
)
def test_patterns(pattern, taken):
    paths = ["a.yaml", "apps/b.yaml", "apps/web/c.yaml", "web"]
    assert list(filter(Selection({"Include": [pattern]}).takes, paths)) == taken
    assert list(filter(Selection({"Exclude": [pattern]}).takes, paths)) == [p for p in paths if p not in taken]


def test_patterns_start_at_the_path_and_say_when_they_take_nothing(upstream):
    upstream.commit(dict.fromkeys(["app/a.yaml", "app/b.md", "app/test/c.yaml"], "x"))
    assert list(contents(upstream.fetch(Path="app", Include="*.yaml", Exclude=["test/**"]))) == ["a.yaml"]
    [note] = upstream.fetch(Path="app", Include=["app/*.yaml"]).notes
    assert "none of the 3 files" in note["Message"]


def test_a_link_out_of_the_folder_is_refused_by_name(upstream, tmp_path):
    (tmp_path / "private").write_text("hidden")
    links = {"absolute": tmp_path / "private", "up": "../../private", "beside": "../b", "loop": "loop"}
    links["sly"] = "here/../b"  # inside by its spelling alone
    upstream.commit({f"app/{name}": Path(to) for name, to in links.items()} | {"app/here": Path(), "b": "x"})
    for name in links:
        with pytest.raises(ProviderError, match=f"app/{name} is a symbolic link to .* not inside app"):
            upstream.fetch(Path="app", Include=[name])
    assert not upstream.fetch(Path="app", Exclude=list(links)).files

    with checkout({"URL": str(upstream.folder)}, {}) as files:
        assert {path.name for path in (files.root / "app").iterdir()} == {"beside", "here", "sly"}


def test_what_is_not_a_plain_file_is_noted(upstream):
    links = {"copy": Path("d/a"), "folder": Path("d"), "broken": Path("none"), "around": Path("key")}
    commit = upstream.commit({"d/a": "1", "key": "2", "big.yaml": POINTER, os.fsdecode(b"caf\xe9"): "3", **links})
    upstream.git("update-index", "--add", "--cacheinfo", f"160000,{commit},vendor")
    upstream.git("commit", "--message=Add a submodule")

    snapshot = upstream.fetch(Exclude=["key"])

    assert contents(snapshot) == {"copy": b"1", "d/a": b"1"}
    others = {"big.yaml": "LFS", "vendor": "Submodule", r"caf\udce9": "Name"}
    assert {note["Name"]: note["Kind"] for note in snapshot.notes} == dict.fromkeys(links, "Link") | others
    with pytest.raises(ProviderError, match="needs the submodule vendor"):
        upstream.fetch(Path="vendor/base")


def make_tree(upstream, names, inner):
    lines = "".join(f"040000 tree {inner}\t{name}\n" for name in names)
    made = subprocess.run(["git", "mktree"], input=lines.encode(), cwd=upstream.folder, capture_output=True, check=True)
    return made.stdout.decode().strip()


def test_a_path_that_climbs_is_refused(upstream):
    upstream.commit({"a": "1"})
    tree = make_tree(upstream, [".."], upstream.git("rev-parse", "HEAD^{tree}"))
    with pytest.raises(ProviderError, match="a path that Git itself refuses"):
        upstream.fetch(Ref=upstream.git("commit-tree", "-m", "Climb", tree))


def test_limits(upstream, monkeypatch):
    monkeypatch.setenv("HEDGEROW_SOURCE_MAX_BYTES", "50000")
    monkeypatch.setenv("HEDGEROW_SOURCE_MAX_FILES", "2")
    noise = upstream.commit({"a": random.Random(1).randbytes(200_000)})
    zeros = upstream.commit({"a": bytes(200_000)})
    upstream.commit({"a": "1", "b": "2"})
    assert len(upstream.fetch().files) == 2  # History does not count.
    tree = upstream.git("rev-parse", "HEAD^{tree}")
    for _ in range(12):
        tree = make_tree(upstream, "0123456789", tree)
    # A short ID needs the history, so only a limit on the download itself can refuse it.
    short = upstream.git("rev-parse", "--short=10", "HEAD")
    endless, three = upstream.git("commit-tree", "-m", "Nest", tree), upstream.commit({"c": "3"})
    for ref, limit in {noise: "BYTES", zeros: "BYTES", short: "BYTES", endless: "FILES", three: "FILES"}.items():
        with pytest.raises(ProviderError, match=rf"more than the limit .*\(HEDGEROW_SOURCE_MAX_{limit}\)"):
            upstream.fetch(Ref=ref)


@pytest.mark.slow
def test_a_small_download_that_stands_for_a_huge_file_is_not_unpacked(upstream, monkeypatch):
    monkeypatch.setenv("HEDGEROW_SOURCE_MAX_BYTES", "1000000")
    upstream.commit({"a": bytes(70 << 20)})
    monkeypatch.setattr("units.sources.backends.repository.Checkout", None)  # It would refuse the file, but later.
    with pytest.raises(ProviderError, match="HEDGEROW_SOURCE_MAX_BYTES"):
        upstream.fetch()


def test_https_with_right_and_wrong_credentials(upstream, tmp_path):
    upstream.commit({"a": "1"})
    with https_server(tmp_path) as server:

        def fetch(name, credentials):
            url = f"https://localhost:{server.server_port}/{name}"
            return upstream.fetch(credentials=credentials, URL=url, CertificateAuthority=server.authority)

        assert contents(fetch("repo", LOGIN)) == {"a": b"1"}
        with pytest.raises(ProviderError, match="valid Username and Password"):
            fetch("repo", LOGIN | {"Password": "wrong"})
        with pytest.raises(ProviderError, match=r"denied Basic \(sensitive\) \(sensitive\)"):
            fetch("echo", LOGIN)


@pytest.mark.slow
@pytest.mark.requires(SSHD.exists(), "sshd is not installed")
def test_ssh(upstream, tmp_path):
    upstream.commit({"a": "1"})
    with ssh_server(tmp_path) as (url, credentials):
        assert contents(upstream.fetch(credentials=credentials, URL=f"{url}/repo")) == {"a": b"1"}
