"""The page of workers, on a real `serve`."""

from playwright.sync_api import expect


def test_an_admin_sees_the_workers_and_the_sweeper(admin, server, team):
    page = admin.page
    page.goto(f"{server.url}/orgs/{team['admin'].org}/settings")
    page.get_by_role("link", name="Workers").click()
    processes = page.get_by_role("region", name="Processes").get_by_role("row").filter(has_text="Alive")
    expect(processes.filter(has_text="Worker")).to_have_count(3)
    expect(processes.filter(has_text="Sweeper")).to_have_count(1)
    expect(page.get_by_text("No worker serves")).to_have_count(0)
    admin.check_accessibility()
