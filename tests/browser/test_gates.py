"""Setting up a trigger, finding the line that it objects to, and reviewing the fix."""

import uuid

from playwright.sync_api import expect

from tests.browser.console import ACE
from tests.factories import MANIFEST, invocation


def test_a_trigger_gates_a_unit_until_its_line_is_mended(admin, sign_in):
    slug = f"gated-{uuid.uuid4().hex[:8]}"
    admin.api.ok("POST", "spaces", {"Slug": slug, "RequiredApprovals": 1})
    admin.api.create_unit(slug, "web", MANIFEST.replace("shop\n", "confighubplaceholder\n"))
    space, page = f"/orgs/{admin.api.org}/spaces/{slug}", admin.page

    page.goto(f"{space}/new-trigger")
    page.get_by_role("combobox", name="Function").select_option("no-placeholders")
    expect(page.get_by_text("Limit to some resources")).to_be_visible()
    page.get_by_label("Slug").fill("complete")
    page.get_by_role("button", name="Save trigger").click()
    expect(page.get_by_role("link", name="complete")).to_be_visible()

    page.goto(f"{space}/units/web")
    page.get_by_role("link", name="Line 6").click()
    page.wait_for_function(f"() => {ACE}.getCursorPosition().row === 5")

    review = sign_in("approver").page
    review.goto(f"{space}/units/web/revisions/1")
    review.get_by_label("Comment").fill("Name the namespace.")
    review.get_by_role("button", name="Request changes").click()
    gates = review.get_by_role("region", name="Apply gates")
    expect(gates).to_contain_text("3 closed")

    admin.api.ok("POST", "runs?wait=30", {"Space": slug, "FunctionInvocations": [invocation("set-namespace", "shop")]})
    review.goto(f"{space}/units/web/revisions/2")
    review.get_by_role("button", name="Approve revision 2").click()
    expect(gates).to_contain_text("All open")
