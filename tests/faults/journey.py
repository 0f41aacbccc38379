"""One test's change set on its way to a Git repository, and the checks of its merge and its release."""

# ruff: noqa: S608 (the only values in these queries are names and IDs made here)

import contextlib
import re
import uuid
from datetime import UTC, datetime, timedelta

import httpx

from tests.factories import PASSWORD
from tests.faults.scene import RESUME_SECONDS
from tests.faults.stack import BATCH_UNITS
from tests.support.repository import git, make_repository
from units.models.packed import read_text, text_sql

BEFORE_PUSHING = 'UPDATE "units_batch" SET "sealed_input"'  # a point for the trap: the commit is made, and not sent


@contextlib.contextmanager
def signed_in(stack, name):
    with httpx.Client(base_url=stack.server.url, trust_env=False, timeout=90) as browser:
        token = re.search('name="csrfmiddlewaretoken" value="(.*?)"', browser.get("/sign-in").text)[1]
        form = {"username": name, "password": PASSWORD, "csrfmiddlewaretoken": token}
        assert browser.post("/sign-in", data=form).is_redirect
        yield browser


class Journey:
    """The admin proposes more new units than a batch holds. The approver reviews, merges and releases them."""

    def __init__(self, stack, approver, browser):
        self.stack, self.admin, self.approver, self.browser = stack, stack.admin, approver, browser
        self.space = f"s{uuid.uuid4().hex[:8]}"
        self.path = f"spaces/{self.space}"
        self.repository = make_repository(stack.data / "repositories" / f"{self.space}.git")
        self.admin.ok("POST", "spaces", {"Slug": self.space, "RequiredApprovals": 1})
        target = {"Slug": "git", "Provider": "Git", "Config": {"URL": str(self.repository)}}
        self.admin.ok("POST", f"{self.path}/targets", target)
        self.texts = {f"u{n:02}": f"v: {n}\n" for n in range(BATCH_UNITS + 2)}
        new = {"Space": self.space, "ToolchainType": "AppConfig/YAML", "Target": "git"}
        items = [{**new, "Unit": slug, "Data": text} for slug, text in self.texts.items()]
        number = self.admin.ok("POST", "change-sets", {"Title": "Open the shop", "Items": items})["Number"]
        self.change_set = f"change-sets/{number}"

    def seen(self):
        return {"Digest": self.approver.ok("GET", self.change_set)["Digest"]}

    def approve(self):
        self.approver.ok("POST", f"{self.change_set}/approvals", self.seen())

    def start_merge(self):
        return self.approver.ok("POST", f"{self.change_set}/merge", self.seen())

    def plan(self):
        run = self.approver.ok("POST", f"{self.path}/releases", {})
        assert self.end_of(run) == "Succeeded"
        return run["Release"]

    def merge_and_plan(self):
        self.approve()
        assert self.end_of(self.start_merge()) == "Succeeded"
        return self.plan()

    def start_release(self, number=1, **body):
        return self.approver.ok("POST", f"{self.path}/releases/{number}/apply", body)

    def schedule(self):
        run = self.start_release(self.merge_and_plan(), At=(datetime.now(UTC) + timedelta(hours=1)).isoformat())
        self.check_release("Scheduled")
        return run

    def bring_the_time(self):
        """Move the scheduled time into the past, so that no test has to beat a clock."""
        space = f"SELECT id FROM units_space WHERE slug = '{self.space}'"
        waiting = f"not_before IS NOT NULL AND space_id = ({space})"
        assert len(self.stack.rows(f"UPDATE units_run SET not_before = created_at WHERE {waiting} RETURNING id")) == 1

    def end_of(self, run):
        """It has to end with no help. An admin looks, since its starter may have lost the role."""
        return self.admin.wait(run, RESUME_SECONDS)["Status"]

    def stored(self):
        """The name and text of every revision in the space."""
        units = f"units_unit u JOIN units_space s ON s.id = u.space_id AND s.slug = '{self.space}'"
        texts = f"SELECT u.slug, {text_sql('r')} FROM {units} LEFT JOIN units_revision r ON r.unit_id = u.id"
        return sorted((slug, stored and read_text(stored)) for slug, stored in self.stack.rows(texts))

    def git(self, *arguments):
        return git(*arguments, folder=self.repository)

    def subjects(self):
        return self.git("log", "--all", "--reverse", "--format=%s").splitlines()

    def page(self, path):
        """Its words, without the markup."""
        reply = self.browser.get(f"/orgs/acme/{path}")
        assert reply.status_code == 200
        return " ".join(re.sub("<.*?>", " ", reply.text.partition("<main")[2], flags=re.DOTALL).split())

    def check_merge(self, status):
        """Each item is written once and approved, or none is written. REST and the page say which."""
        merged = status == "Merged"
        assert self.stored() == (sorted(self.texts.items()) if merged else [])
        units = self.admin.ok("GET", f"{self.path}/units")["Results"]
        assert [(each["ApprovedBy"], each["ApplyGates"]) for each in units] == [(["approver"], {})] * len(self.stored())
        assert self.admin.ok("GET", self.change_set)["Status"] == status
        assert ("Merged" in self.page(self.change_set)) == merged

    def check_release(self, status, number=1, *, because="", others=()):
        """One commit holds every unit, or there is none. REST and the page say which. `others` came before it."""
        path, live = f"{self.path}/releases/{number}", status == "Live"
        assert self.subjects() == [*others, *[f"Release {number} of {self.space}"] * live]
        release, page = self.admin.ok("GET", path), self.page(path)
        assert release["Status"] == status, release["Error"]
        assert f"Release {number} of {self.space} {status}" in page
        assert (because in release["Error"], because in page) == (True, True), release["Error"]
        assert (f"All {len(self.texts)} of its units are live as pinned" in page) == live
        pins = self.admin.ok("GET", f"{path}/units")["Results"]
        assert {each["Unit"]: each["Live"] for each in pins} == dict.fromkeys(self.texts, live)
        assert len(self.admin.ok("GET", f"{self.path}/live")["Results"]) == len(self.texts) * live
        if live:
            commit = self.git("rev-parse", "main").strip()
            assert (release["Targets"], commit in page) == ([{"Target": "git", "Revision": commit}], True)
            lines = self.git("grep", "-e", "", "main", "--", self.space).splitlines(keepends=True)
            assert lines == [f"main:{self.space}/{slug}.yaml:{text}" for slug, text in self.texts.items()]
