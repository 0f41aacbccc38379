"""Chromium, signed in to a running `serve`. A console error or a request to another host fails the test."""

import shutil
import uuid

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.console import Console
from tests.factories import PASSWORD
from tests.support.programs import require

expect.set_options(timeout=20_000)


# Not for the whole session: while Playwright's event loop runs, Django refuses other tests their database.
@pytest.fixture(scope="module")
def browser():
    chromium = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    require(chromium, "Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="session")
def team(server):
    """REST clients for an admin, an approver and a viewer of a new organization, by role."""
    org = f"org-{uuid.uuid4().hex[:8]}"
    return {
        role: server.add_user(f"{role}-{org}", org=org, role=role, password=PASSWORD)
        for role in ("admin", "approver", "viewer")
    }


@pytest.fixture
def sign_in(browser, server, team):
    """Opens a browser window of its own, signed in with the given role."""
    consoles = []

    def open_console(role):
        consoles.append(Console(browser, server.url, team[role], f"{role}-{team[role].org}"))
        consoles[-1].sign_in()
        return consoles[-1]

    yield open_console
    for console in consoles:
        console.context.close()
    assert [problem for console in consoles for problem in console.problems] == []


@pytest.fixture
def admin(sign_in):
    return sign_in("admin")
