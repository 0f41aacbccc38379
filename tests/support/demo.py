"""Signing in to the sample fleet of `serve --demo`."""

import re


def sign_in_to_demo(page, server, username):
    page.goto(f"{server.url}/sign-in")
    page.get_by_label("Username").fill(username)
    page.get_by_label("Password").fill(re.search(rf"{username} +(\S+)", server.output)[1])
    page.get_by_role("button", name="Sign in").click()
    page.wait_for_url("**/orgs/demo")
