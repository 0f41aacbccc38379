"""Writing a function in a browser."""

import pytest
from playwright.sync_api import expect

from tests.factories import KUBERNETES
from tests.samples import MANIFEST


@pytest.mark.slow
def test_a_function_is_written_tried_saved_and_run(admin):
    page, path = admin.page, admin.open_new_unit()
    admin.visit("functions")
    admin.follow("New function")
    page.get_by_label("Name", exact=True).fill("scale")
    admin.press("Add a parameter")
    page.get_by_label("Parameter name").fill("count")
    page.get_by_label("Type").select_option("int")
    page.get_by_label("Least").fill("1")
    page.get_by_label("Value to try").fill("7")
    page.locator(".ace_content").click()
    page.keyboard.press("Control+A")
    page.keyboard.press("Delete")
    admin.paste('spec = r["spec"]\nspec["replicas"] = params["cuont"]\n')
    page.once("dialog", lambda dialog: dialog.accept())
    page.reload()
    admin.press("Restore draft")
    admin.press("Try it")
    expect(page.locator(".ace_gutter-cell.ace_error")).to_contain_text("2")
    admin.retype("cuont", "count")
    admin.press("Try it")
    expect(page.locator(".added mark").first).to_have_text("7")
    expect(page.locator(".ace_gutter-cell.ace_error")).to_have_count(0)
    admin.check_accessibility()
    admin.press("Save function")
    admin.sees("Saved version 1 of saved/scale.")
    assert not [key for key in page.evaluate("Object.keys(localStorage)") if "function-in" in key]
    admin.follow("Edit")
    page.get_by_label("Description (optional)").fill("Sets the replicas.")
    admin.press("Save a new version")
    admin.sees("int from 1")
    admin.check_accessibility()

    admin.follow("Use in a run")
    page.get_by_label("count", exact=True).fill("9")
    page.get_by_label("Dry run").uncheck()
    admin.press("Start run")
    admin.wait_for_run()
    assert "replicas: 9" in admin.stored(path)


@pytest.mark.slow
def test_a_result_used_in_the_editor_credits_the_functions_writers(admin, sign_in):
    program = 'r["spec"]["replicas"] = 8'
    admin.api.ok("POST", "functions", {"Slug": "eight", "Kind": "Change", "Program": program})
    other = sign_in("approver")
    admin.api.ok("POST", "spaces", {"Slug": "credited"})
    other.api.ok("POST", "spaces/credited/units", {"Slug": "own", "ToolchainType": KUBERNETES, "Data": MANIFEST})
    path = "spaces/credited/units/own"
    other.visit(path)
    other.page.get_by_role("tab", name="Try a function").click()
    other.page.locator("#trial").get_by_label("Function").select_option("saved/eight")
    other.press("Try it")
    other.press("Use this result")
    other.page.keyboard.press("Control+s")
    other.sees("Saved revision 2.")
    assert {*admin.api.ok("GET", f"{path}/revisions/2/standing")["Contributors"]} == {admin.username, other.username}
