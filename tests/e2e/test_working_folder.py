"""Commands import nothing from the folder that they are run in, whatever it holds."""

import sys
from importlib.metadata import packages_distributions

from tests.e2e.main_job import do_the_main_job
from tests.support.server import LiveServer

OURS = {"console", "functions", "units"}


def plant_impostors(folder):
    """A package for every name that can be imported. Each leaves its name in `imported`, and then fails."""
    for name in filter(str.isidentifier, OURS | sys.stdlib_module_names | packages_distributions().keys()):
        (folder / name).mkdir()
        (folder / name / "__init__.py").write_text(
            f"print(__name__, file=open({str(folder / 'imported')!r}, 'a'), flush=True)\nraise SystemExit(__file__)\n"
        )
    (folder / "imported").touch()


def test_packages_in_the_working_folder_are_not_imported(tmp_path):
    plant_impostors(tmp_path)
    with LiveServer(tmp_path) as server:
        do_the_main_job(server.start(), "acme")  # `add_user`, each child of `serve`, and the sandbox for CEL
        done = server.manage("backup", "all.backup")
        assert done.returncode == 0, done.stderr
    assert (tmp_path / "imported").read_text() == ""
    assert (tmp_path / "all.backup").exists()  # Relative paths still mean that folder.
