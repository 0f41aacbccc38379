"""A working folder full of packages that must never be imported."""

import sys
from contextlib import contextmanager
from importlib.metadata import packages_distributions

OURS = {"console", "functions", "units"}


@contextmanager
def folder_of_impostors(parent):
    """It has a package for every name that can be imported. Each records its name, in case its failure is caught."""
    folder, imported = parent / "impostors", parent / "imported"
    imported.touch()
    for name in OURS | sys.stdlib_module_names | set(filter(str.isidentifier, packages_distributions())):
        (folder / name).mkdir(parents=True)
        (folder / name / "__init__.py").write_text(
            f"print(__name__, file=open({str(imported)!r}, 'a'), flush=True)\nraise SystemExit(__file__)\n"
        )
    yield folder
    assert not (names := imported.read_text().split()), f"Imported from the working folder: {names}"
