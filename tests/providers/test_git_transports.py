"""The Git provider over HTTPS and SSH."""

import subprocess

import pytest

from functions.toolchains.table import parse_config
from tests.support.git_servers import LOGIN, SSHD, https_server, run, ssh_key, ssh_server
from tests.support.journal import MemoryJournal
from units.providers.driver import Desired, Options
from units.providers.errors import ProviderError, SettingError
from units.providers.git.driver import GitDriver
from units.providers.git.remote import basic_token


@pytest.fixture
def folder(tmp_path):
    run("git", "init", "--bare", tmp_path / "repo")
    return tmp_path


@pytest.fixture
def https(folder):
    with https_server(folder) as server:
        yield server


def driver_for(url, credentials, **config):
    return GitDriver(*GitDriver.validate({"URL": url, **config}, credentials))


def over_https(server, credentials=LOGIN, path="repo", host="localhost"):
    saved_on_windows = "\ufeff" + server.authority.replace("\n", "\r\n")
    return driver_for(f"https://{host}:{server.server_port}/{path}", credentials, CertificateAuthority=saved_on_windows)


def refusal(driver):
    with pytest.raises(ProviderError) as raised:
        driver.test_connection()
    return str(raised.value)


def log_after_two_applies(driver, folder):
    journal = MemoryJournal()
    for number in (1, 2):
        desired = Desired(parse_config("AppConfig/YAML", f"a: {number}\n"), "dev", "app", number, "editor")
        driver.apply(desired, journal.state, journal, Options())
    return subprocess.check_output(["git", "-C", folder / "repo", "log", "--format=%an: %s", "main"], text=True)


LOG = "editor: Apply dev/app revision 2\neditor: Apply dev/app revision 1\n"


def test_https_pushes_with_the_password_on_no_command_line(https, folder, monkeypatch):
    trace, real = folder / "trace", subprocess.run

    def traced(command, **options):
        """Git's trace has the arguments of git itself and of each program that it starts."""
        return real(command, **options | {"env": options.get("env", {}) | {"GIT_TRACE": str(trace)}})

    monkeypatch.setattr(subprocess, "run", traced)
    assert log_after_two_applies(over_https(https), folder) == LOG
    commands = trace.read_text()
    assert "git-remote-https" in commands
    assert "right:pass" not in commands
    assert basic_token(LOGIN) not in commands


@pytest.mark.parametrize("credentials", [LOGIN | {"Password": "hunter2"}, {}])
def test_https_with_wrong_credentials(https, credentials):
    assert refusal(over_https(https, credentials)) == "The repository asks for a valid Username and Password."


def test_credentials_that_the_server_echoes_are_masked(https):
    assert "denied Basic (sensitive) (sensitive)" in refusal(over_https(https, path="echo"))


def test_an_unknown_authority_or_another_name_gets_no_request(https):
    assert "certificate" in refusal(driver_for(f"https://localhost:{https.server_port}/repo", LOGIN))
    assert "certificate" in refusal(over_https(https, host="127.0.0.1"))
    assert https.paths == []


def test_a_redirect_is_not_followed(https):
    assert "302" in refusal(over_https(https, path="moved"))
    assert https.paths == ["/moved/info/refs"]


@pytest.mark.requires(SSHD.exists(), "sshd is not installed")
def test_ssh_needs_the_right_key_on_both_sides(folder):
    with ssh_server(folder) as (root, credentials):
        url, (private, public) = f"{root}/repo", ssh_key(folder / "stranger")
        saved_on_windows = {name: "\ufeff" + text.replace("\n", "\r\n").strip() for name, text in credentials.items()}
        assert log_after_two_applies(driver_for(url, saved_on_windows), folder) == LOG
        assert "Permission denied" in refusal(driver_for(url, credentials | {"PrivateKey": private}))
        other_host = f"{credentials['KnownHosts'].split()[0]} {public}"
        assert "Host key verification failed" in refusal(driver_for(url, credentials | {"KnownHosts": other_host}))
        with pytest.raises(SettingError, match="KnownHosts: is required"):
            driver_for(url, {"PrivateKey": private})
