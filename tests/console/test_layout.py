"""What moving a module must not change, and how large a folder may grow."""

from collections import Counter
from pathlib import Path

from drf_spectacular.generators import SchemaGenerator

from console.celery import app

ROOT = Path(__file__).resolve().parents[2]
MOST_MODULES = 25
UNBOUNDED = {"units/models", "units/migrations", "functions/catalog"}
# Generated clients name their classes after these. A tag is the name of its routes' module.
RELEASED_TAGS = """
accounts approvals audit blame bulk changes checks clones comments discovery files fleet functions invitations links
members operations organizations redactions reviews revisions runs saved spaces summary targets tokens triggers units
workers
"""


def test_the_openapi_tags_and_the_tasks_name_stay():
    paths = SchemaGenerator().get_schema(public=True)["paths"]
    assert {tag for path in paths.values() for each in path.values() for tag in each["tags"]} >= {
        *RELEASED_TAGS.split()
    }
    app.loader.import_default_modules()
    assert "units.tasks.work_batch" in app.tasks


def test_no_folder_is_crowded():
    modules = (file for package in ("console", "functions", "units") for file in (ROOT / package).rglob("[!_]*.py"))
    sizes = Counter(file.parent.relative_to(ROOT).as_posix() for file in modules)
    assert {folder for folder, size in sizes.items() if size > MOST_MODULES} <= UNBOUNDED
