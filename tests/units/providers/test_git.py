"""The Git provider, against real repositories."""

import subprocess

import pytest

from functions.config import Config
from tests.support.journal import Crash, MemoryJournal
from units.providers.addresses import resolve
from units.providers.driver import Desired, Options
from units.providers.errors import ProviderError, SettingError
from units.providers.git.driver import GitDriver
from units.providers.git.remote import Remote

TEXT = "a: 1\r\nb:   2"


@pytest.fixture
def driver(tmp_path, monkeypatch):
    monkeypatch.setenv("HEDGEROW_GIT_LOCAL_ROOTS", str(tmp_path))
    subprocess.run(["git", "init", "-q", "--bare", tmp_path / "repo"], check=True)
    return GitDriver(*GitDriver.validate({"URL": str(tmp_path / "repo")}, {}))


def git(driver, *arguments):
    return subprocess.check_output(["git", "-C", driver.config["URL"], *arguments]).decode()


def desired(text=TEXT, unit="app"):
    return Desired(Config.parse("AppConfig/YAML", text), "dev", unit, 1)


def test_a_file_is_committed_once_drifts_and_is_removed(driver):
    journal = MemoryJournal(fuse=5)
    with pytest.raises(Crash):
        driver.apply(desired(), {}, journal, Options())
    assert git(driver, "show", "main:dev/app.yaml") == TEXT
    driver.apply(desired(), journal.state, journal, Options())
    assert git(driver, "rev-list", "--count", "main") == "1\n"
    assert driver.refresh(desired(), journal.state, journal) == []
    driver.apply(desired("a: 3\n"), {}, MemoryJournal(), Options())
    assert len(driver.refresh(desired(), journal.state, journal)) == 1
    assert driver.adopt(desired(), journal.state, desired().config) == "a: 3\n"
    driver.destroy(desired(), journal.state, journal, Options())
    assert (git(driver, "ls-tree", "-r", "main"), journal.state["Live"]) == ("", False)


def test_a_lost_race_keeps_both_commits(driver, monkeypatch):
    push = Remote.push

    def overtaken(remote, commit):
        monkeypatch.setattr(Remote, "push", push)
        driver.apply(desired(unit="other"), {}, MemoryJournal(), Options())
        push(remote, commit)

    monkeypatch.setattr(Remote, "push", overtaken)
    driver.apply(desired(), {}, MemoryJournal(), Options())
    assert git(driver, "ls-tree", "-r", "--name-only", "main").split() == ["dev/app.yaml", "dev/other.yaml"]


@pytest.mark.parametrize(
    "change",
    [
        {"URL": "ext::true"},
        {"URL": "--help"},
        {"URL": "/elsewhere"},
        {"URL": "https://u:p@git.invalid/r"},
        {"Branch": "-f"},
        {"Branch": "a:b"},
    ],
)
def test_validation_refuses(driver, change):
    with pytest.raises(SettingError, match=f"Config.{next(iter(change))}"):
        GitDriver.validate(driver.config | change, {})


@pytest.mark.parametrize("answer", ["169.254.0.9", "::ffff:169.254.0.9", "0xa9fe0009", "fe80::9%eth0"])
def test_a_name_with_a_link_local_answer_is_refused(answer):
    assert resolve("git.invalid", lambda host: ["127.0.0.1"]) == ["127.0.0.1"]
    with pytest.raises(ProviderError, match="link-local"):
        resolve("git.invalid", lambda host: ["127.0.0.1", answer])
