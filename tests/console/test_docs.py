"""The docs keep up with each other and with the code."""

import re
from dataclasses import fields

import pytest

from functions.limits import Limits
from tests.support.server import CHECKOUT

DOCS = CHECKOUT / "docs"
PAGES = sorted(DOCS.rglob("*.md"))
PACKAGES = ("console", "units", "functions")


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def links(page):
    """Each relative link, as the file that it leads to and its anchor."""
    for address in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page)):
        path, _, anchor = address.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def found_in(pattern, *globs):
    return {name for glob in globs for file in CHECKOUT.glob(glob) for name in re.findall(pattern, file.read_text())}


@pytest.mark.parametrize("page", [CHECKOUT / "README.md", *PAGES], ids=lambda page: str(page.relative_to(CHECKOUT)))
def test_links_and_anchors_resolve(page):
    assert [
        (to, anchor) for to, anchor in links(page) if not to.exists() or (anchor and anchor not in anchors(to))
    ] == []


def test_the_index_names_every_page():
    index = DOCS / "README.md"
    assert {to for to, _ in links(index)} == {*PAGES} - {index}


def test_the_settings_page_lists_what_the_code_reads():
    read = {
        *found_in(r'environ\S*[(\[]"HEDGEROW_(\w+)"', *(f"{package}/**/*.py" for package in PACKAGES)),
        *found_in(r'\b(?:env|environment)\.\w+\("([A-Z_]+)"', "console/**/*.py"),
        *found_in(r'\b(?:text|items|choice)\("([A-Z_]+)"', "console/environment.py"),
        *(
            f"OPENTOFU_{name}"
            for name in found_in(r'\("(?!HEDGEROW)([A-Z_]+)"', "units/providers/opentofu/settings.py")
        ),
        *found_in(r'seconds_setting\("HEDGEROW_(\w+)"', "units/providers/**/*.py"),
        *found_in(r'Limit\("HEDGEROW_(\w+)"', "units/sources/backends/limits.py"),
        *(f"MAX_{field.name.upper()}" for field in fields(Limits)),
    }
    assert found_in(r"(?m)^\| `HEDGEROW_(\w+)`", "docs/operate/settings.md") == read


@pytest.mark.parametrize("package", PACKAGES)
def test_the_architecture_page_matches_the_folders(package):
    [listing] = found_in(rf"(?m)^{package}/ .*\n((?:  .*\n)+)", "docs/develop/architecture.md")
    folders = {file.parent.name for file in (CHECKOUT / package).glob("*/__init__.py")}
    assert {*re.findall(r"(\w+)/", listing)} == folders


def test_the_files_that_the_developers_pages_name_exist():
    named = found_in(r"`((?:console|units|functions|tests|docs|\.ci)/[\w./-]*)`", "docs/develop/*.md")
    assert named
    assert [path for path in named if not (CHECKOUT / path).exists()] == []
