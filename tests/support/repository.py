"""A real, bare Git repository as a target."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from django.conf import settings

from tests.factories import drain
from units.delivery.services.operations import start_operation
from units.delivery.services.targets import create_target, set_target
from units.models import OperationKind

FOLDER = settings.HEDGEROW_REPOSITORIES / "tests.git"  # under the one root that is allowed by default
GIT_TARGET = {"Provider": "Git", "Config": {"URL": str(FOLDER)}}


def git(*arguments, folder=FOLDER):
    command = ["git", "-c", "user.name=someone", "-c", "user.email=someone@example.com", *map(str, arguments)]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def make_repository(folder=FOLDER):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    git("init", "--bare", "--initial-branch=main", folder=folder)
    return folder


def push_edit(path, old, new):
    """Change a file as another committer would."""
    with tempfile.TemporaryDirectory() as clone:
        git("clone", FOLDER, clone)
        file = Path(clone, path)
        file.write_text(file.read_text().replace(old, new))
        git("commit", "-am", "Edit by hand", folder=clone)
        git("push", folder=clone)


def put_on_git(admin, unit, *, drifted=False):
    """Give the unit the target `git`, on an empty repository."""

    def run(kind):
        start_operation(actor=admin, organization=unit.space.organization, unit=unit, kind=kind)
        drain()

    create_target(actor=admin, space=unit.space, slug="git", provider="Git", config={"URL": str(make_repository())})
    set_target(actor=admin, unit=unit, slug="git")
    if drifted:
        run(OperationKind.APPLY)
        push_edit(f"{unit.full_name}.yaml", "replicas: ", "replicas: 1")
        run(OperationKind.REFRESH)
