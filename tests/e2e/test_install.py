"""The package, installed outside the checkout into a new virtual environment."""

import re
import shutil
import subprocess
import sys

import httpx
import pytest

from tests.e2e.impostors import folder_of_impostors
from tests.e2e.main_job import do_the_main_job
from tests.support.server import CHECKOUT, LiveServer

pytestmark = pytest.mark.install


def run(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def source(tmp_path):
    """The working tree as a repository of its own, so that changes not yet committed are tested too."""
    copy = tmp_path / "source"
    for name in run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=CHECKOUT).splitlines():
        if (CHECKOUT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, copy / name)
    run("git", "init", cwd=copy)
    run("git", "add", ".", cwd=copy)
    run("git", "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-m", "Snapshot", cwd=copy)
    return copy


def built_wheel(source):
    run(sys.executable, "-m", "build", "--outdir", source.parent / "dist", source)
    [wheel] = (source.parent / "dist").glob("*.whl")
    return wheel


def git_url(source):
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [built_wheel, git_url])
def test_the_installed_command_does_the_main_job(package, source, tmp_path):
    programs = tmp_path / "venv/bin"
    run(sys.executable, "-m", "venv", programs.parent)
    run(programs / "pip", "install", "--constraint", source / "requirements.txt", package(source))
    shutil.rmtree(source)

    with (
        folder_of_impostors(tmp_path) as folder,
        LiveServer(folder, program=[str(programs / "hedgerow")], PYTHONPATH="") as server,
    ):
        server.start("--demo")
        do_the_main_job(server, "installed")
        with httpx.Client(base_url=server.url, trust_env=False, timeout=60) as browser:
            for page in ["/sign-in", "/api/docs"]:
                files = re.findall(r'"(/static/[^"]+)"', browser.get(page).raise_for_status().text)
                assert files
                for file in files:
                    browser.get(file).raise_for_status()
