"""Follows the tour in start/tour.md on a fresh demo, and takes the docs' screenshots on the way: `make screenshots`."""

import re
import shutil
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import Page, expect, sync_playwright

from tests.support.demo import sign_in_to_demo
from tests.support.server import LiveServer

IMAGES = Path(__file__).parent / "images"
MOST_BYTES = 200_000
PATIENCE_MS = 90_000


def shoot(page: Page, name: str) -> None:
    page.wait_for_load_state("networkidle")
    page.mouse.move(0, 0)
    if len(page.screenshot(path=IMAGES / f"{name}.png")) > MOST_BYTES:
        sys.exit(f"{name}.png is larger than {MOST_BYTES:,} bytes.")


def press(page: Page, name: str) -> None:
    page.get_by_role("button", name=name, exact=True).click()


def open_tab(page: Page, bar: str, name: str) -> None:
    page.get_by_role("navigation", name=bar, exact=True).get_by_role("link", name=name, exact=True).click()


def change_the_fleet(page: Page) -> None:
    open_tab(page, "Organization", "Fleet")
    expect(page.get_by_role("rowheader", name="orders Differs")).to_be_visible()
    shoot(page, "fleet")
    open_tab(page, "Organization", "Search")
    page.get_by_label("Running this image").fill("redis")
    press(page, "Search")
    page.get_by_role("link", name="Run functions on all that match").click()
    page.wait_for_load_state()
    page.get_by_role("combobox", name="Step 1", exact=True).select_option("set-image")
    page.get_by_label("container-name").first.fill("redis")
    page.get_by_label("container-image").first.fill("redis:7.4.1")
    press(page, "Start run")
    expect(page.get_by_role("button", name="Commit 3 units")).to_be_visible()
    shoot(page, "preview")
    press(page, "Commit 3 units")
    expect(page.get_by_role("button", name="Revert…")).to_be_visible()


def review_and_apply(page: Page) -> None:
    shoot(page, "home")
    page.get_by_role("link", name="For you to review").click()
    page.get_by_role("link", name="prod/cache").click()
    shoot(page, "review")
    page.get_by_role("button", name=re.compile("^Approve")).click()
    expect(page).to_have_url(re.compile("storefront"))
    page.wait_for_load_state()
    page.keyboard.press("/")
    page.keyboard.type("prod cache\n")
    open_tab(page, "Unit", "Live")
    press(page, "Plan")
    press(page, "Apply this plan")
    expect(page.get_by_text("Apply on prod/cache")).to_be_visible()
    expect(page.get_by_text("Succeeded").first).to_be_visible()


def main() -> None:
    chromium = shutil.which("chromium") or sys.exit("chromium is not on PATH.")
    expect.set_options(timeout=PATIENCE_MS)
    with tempfile.TemporaryDirectory() as folder, LiveServer(folder) as server, sync_playwright() as playwright:
        server.start("--demo")
        browser = playwright.chromium.launch(executable_path=chromium)
        for username, steps in (("demo-admin", change_the_fleet), ("demo-approver", review_and_apply)):
            page = browser.new_page(viewport={"width": 1280, "height": 820})
            page.set_default_timeout(PATIENCE_MS)
            sign_in_to_demo(page, server, username)
            steps(page)


if __name__ == "__main__":
    main()
