"""Composing a run in a browser."""

from playwright.sync_api import expect

from tests.factories import MANIFEST


def test_errors_show_in_place_and_steps_keep_their_input(admin):
    path = admin.open_new_unit()
    admin.follow("Run functions")
    admin.step(1, "cel-validate", validation_expr="r.spec.replicas >")
    admin.press("Add a step")
    admin.step(2, "set-replicas", replicas="7")
    admin.press("Move step 2 up")
    expect(admin.page.get_by_label("Step 1", exact=True).last).to_have_value("set-replicas")
    admin.page.get_by_label("Dry run").check()
    admin.press("Start run")

    check = admin.page.get_by_role("region", name="Step 2")
    expect(check.get_by_role("alert")).to_be_visible()
    expect(check.get_by_label("validation-expr")).to_have_value("r.spec.replicas >")
    check.get_by_label("validation-expr").fill("r.spec.replicas > 9")
    admin.press("Start run")
    expect(admin.page.locator(".validation")).to_contain_text("Failed cel-validate")
    expect(admin.page.locator(".added mark")).to_have_text("7")
    assert admin.stored(path) == MANIFEST

    admin.follow("Edit and run again")
    admin.press("Start run")
    admin.sees("Review revision 2")
    assert admin.stored(path) == MANIFEST.replace("replicas: 2", "replicas: 7")


def test_a_variadic_parameter_takes_more_values(admin):
    path = admin.open_new_unit()
    admin.follow("Run functions")
    step = admin.step(1, "set-env", container_name="web", env_key_value="A=one")
    step.get_by_label("Another value").fill("B=two")
    admin.press("Start run")
    admin.sees("Review revision 2")
    assert "value: one" in admin.stored(path)
    assert "value: two" in admin.stored(path)


def test_an_argument_can_be_computed_and_a_step_limited_to_some_resources(admin):
    other = "---\n" + MANIFEST.replace("name: web", "name: api")
    path = admin.open_new_unit(MANIFEST + other)
    admin.follow("Run functions")
    step = admin.step(1, "set-replicas")
    step.get_by_label("Given as").select_option("cel")
    step.get_by_placeholder("functionContext.UnitSlug").fill("string(size(functionContext.UnitSlug))")
    step.get_by_text("Limit to some resources").click()
    step.get_by_label("WhereResource").fill("metadata.name = 'api'")
    admin.press("Start run")
    admin.sees("Review revision 2")
    assert admin.stored(path) == MANIFEST + other.replace("replicas: 2", "replicas: 3")
