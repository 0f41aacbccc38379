"""Folders for keys and state go when their run ends, however it ends."""

import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.support.processes import eventually
from units.providers.scratch import scratch_folder

OWNER = """
from units.providers.scratch import scratch_folder
with scratch_folder() as folder:
    (folder / "key").write_text("secret")
    print(folder, flush=True)
    input()
"""


@pytest.fixture(autouse=True)
def own_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))


def test_it_is_private_and_goes_after_use():
    with scratch_folder() as folder:
        (folder / "key").write_text("secret")
        assert folder.stat().st_mode & 0o777 == 0o700
    assert not folder.exists()


def test_it_goes_when_its_owners_whole_group_is_killed():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", OWNER], text=True, start_new_session=True, **pipes) as owner:
        folder = Path(owner.stdout.readline().strip())
        assert (folder / "key").exists()
        os.killpg(owner.pid, signal.SIGKILL)
    eventually(lambda: not folder.exists())


def test_the_next_use_removes_what_was_abandoned_and_nothing_else(tmp_path):
    with scratch_folder() as in_use:
        abandoned, other = tmp_path / "hedgerow-scratch-old", tmp_path / "other"
        for folder in (in_use, abandoned, other):
            folder.mkdir(exist_ok=True)
            (folder / "key").write_text("secret")
        (tmp_path / "hedgerow-scratch-link").symlink_to(other)
        (just_made := tmp_path / "hedgerow-scratch-new").mkdir()
        with scratch_folder():
            assert not abandoned.exists()
            assert all(path.exists() for path in (in_use / "key", other / "key", just_made))
