"""The demo's Git target: a bare repository in the data folder."""

import shutil
import subprocess

from django.conf import settings

from units.delivery.services.targets import create_target, set_target
from units.models import Actor, Space


def add_git_target(admin: Actor, space: Space) -> None:
    """Give the space's units a target, unless the machine has no git."""
    if not (git := shutil.which("git")):
        return
    folder = str(settings.HEDGEROW_REPOSITORIES / "demo.git")
    subprocess.run([git, "-c", "init.defaultBranch=main", "init", "--quiet", "--bare", folder], check=True)
    target = create_target(actor=admin, space=space, slug="git", provider="Git", config={"URL": folder})
    for unit in space.units.all():
        set_target(actor=admin, unit=unit, slug=target.slug)
