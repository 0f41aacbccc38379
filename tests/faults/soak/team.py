"""The workload of a soak: people who save, run, import, sync, review and release at once, all through REST."""

import random
import re
from functools import partial

from tests.e2e.main_job import MANIFEST
from tests.factories import KUBERNETES, invocation
from tests.faults.soak.patient import PatientClient, until
from tests.faults.soak.record import Record
from tests.faults.stack import BATCH_UNITS
from tests.support.repository import git, make_repository

FLEET = [f"u{n:02}" for n in range(2 * BATCH_UNITS + 5)]
MANY = FLEET[: BATCH_UNITS + 2]
FEW = FLEET[:3]
SPACES = {"fleet": 0, "previews": 0, "imports": 0, "synced": 1, "prod": 1}  # with the approvals that each requires
FORBIDDEN_IMAGE = "nginx:latest"


def rewritten(name, slug, _text):
    trail = "  annotations:\n    trail: START.END\n"
    return f"# {slug} by {name}\n" + MANIFEST.replace("  labels:", f"{trail}  labels:", 1)


def commented(name, _slug, text):
    return f"{text}# {name}\n"


def marked(name, _slug, text):
    """Not idempotent, so a unit that was changed twice shows it."""
    return text.replace(".END", f".{name}.END")


def retagged(name, _slug, text):
    return re.sub('"nginx:.*"', f'"nginx:{name}"', text)


def failing(name, slug, text):
    return retagged("latest", slug, rewritten(name, slug, text))


INVOCATIONS = {
    marked: lambda name: invocation("search-replace", ".END", f".{name}.END"),
    retagged: lambda name: invocation("set-image", "web", f"nginx:{name}"),
}


class Team:
    def __init__(self, stack, receiver, seed):
        server = stack.server
        self.admin = PatientClient(server, stack.admin)
        self.editor = PatientClient(server, server.add_user("editor", role="editor"))
        self.approver = PatientClient(server, server.add_user("approver", role="approver"))
        self.record, self._random = Record(), random.Random(seed)
        self.target = make_repository(stack.data / "repositories" / "target.git")
        source = make_repository(stack.data / "repositories" / "source.git")
        self._clone = server.folder / "clone"
        git("clone", source, self._clone, folder=server.folder)

        post = partial(self.admin.ok, "POST")
        post("webhooks", {"Slug": "all", "URL": receiver.url, "Events": ["*"]})
        post("triggers", {"Slug": "no-latest", "ToolchainType": KUBERNETES, "FunctionName": "vet-image-tags"})
        for space, approvals in SPACES.items():
            post("spaces", {"Slug": space, "RequiredApprovals": approvals})
        post("spaces/prod/targets", {"Slug": "git", "Provider": "Git", "Config": {"URL": str(self.target)}})
        post("spaces/synced/sources", {"Slug": "git", "Kind": "Git", "Config": {"URL": str(source)}})
        for space, units in [("fleet", FLEET), ("previews", MANY)]:
            write = self.record.intend("create", space, units, rewritten, stored=True)
            new = {"ToolchainType": KUBERNETES, "Description": write.name}
            post(f"spaces/{space}/units", [{"Slug": slug, "Data": write.text(slug), **new} for slug in units])
        write = self.record.intend("create", "prod", MANY, rewritten)
        self._approve_and_merge(self._open(write, ToolchainType=KUBERNETES, Target="git"))

    def routines(self):
        """Each is one person's steps, to be taken over and over."""
        save = [partial(self.save, "fleet", slug) for slug in FEW]
        return [
            save,
            save,
            [partial(self.run, marked), partial(self.run, retagged)],
            [partial(self.commit, marked), partial(self.commit, retagged), partial(self.commit, marked, raced=True)],
            [self.import_files, self.sync],
            [self.propose, self.propose_unapproved, self.propose, self.propose_failing, self.edit_after_approval],
            [self.release, self.release_unapproved, self.release, self.release_failing],
            [self.poll],
        ]

    def save(self, space, slug, edit=commented, kind="save"):
        path = f"spaces/{space}/units/{slug}/data"
        head = self.editor.send("GET", path)
        write = self.record.intend(kind, space, [slug], edit)
        request = {"content": write.text(slug, head.text), "headers": {"If-Match": head.headers["ETag"]}}
        if (reply := self.editor.attempt("PUT", f"{path}?description={write.name}", **request)) is not None:
            assert reply.status_code in {200, 412}, reply.text
            write.stored = reply.is_success
        return write

    def run(self, edit):
        write = self.record.intend("run", "fleet", FLEET, edit, stored=True)
        self._run(write)

    def commit(self, edit, *, raced=False):
        write = self.record.intend("commit", "previews", MANY, edit)
        preview = self._run(write, DryRun=True)
        save_first = raced and self._random.random() < 0.5
        if save_first:
            self.save("previews", MANY[-1])
        run = self.editor.accepted(f"runs/{preview['ID']}/commit", {})
        if raced and not save_first:
            self.save("previews", MANY[-1])
        write.stored = run is not None and self.editor.wait(run)["Status"] == "Succeeded"

    def _run(self, write, **fields):
        invocations = [INVOCATIONS[write.edit](write.name)]
        body = {"Space": write.space, "FunctionInvocations": invocations, "Description": write.name, **fields}
        run = self.editor.finish(self.editor.ok("POST", "runs", body, headers={"Idempotency-Key": write.name}))
        self.record.runs.append((write, run))
        return run

    def import_files(self):
        until(self._try_to_import, "an import to be answered")

    def _try_to_import(self):
        write = self.record.intend("import", "imports", MANY, rewritten)
        files = [("files", (f"{slug}.yaml", write.text(slug))) for slug in MANY]
        reply = self.editor.attempt("POST", f"spaces/imports/import?description={write.name}", files=files)
        if reply is not None:
            assert reply.is_success, reply.text
            write.stored = True
        return write.stored

    def sync(self):
        write = self.record.intend("sync", "synced", self._some(MANY), rewritten)
        for slug in write.units:
            (self._clone / f"{slug}.yaml").write_text(write.text(slug))
        for command in (["add", "."], ["commit", "-m", write.name], ["push", "origin", "HEAD:main"]):
            git(*command, folder=self._clone)
        run = until(lambda: self.editor.accepted("spaces/synced/sources/git/sync", {}), "a sync to start")
        number = self.editor.finish(run)["ChangeSet"]
        self.record.merges[number] = write
        self._approve_and_merge(number)

    # The first unit of prod is left to whoever releases, so that no head moves under a change set.

    def propose(self, units=None):
        write = self.record.intend("merge", "prod", units or self._some(MANY[1:]), rewritten)
        self._approve_and_merge(self._open(write))

    def propose_unapproved(self):
        write = self.record.intend("unapproved-merge", "prod", self._some(MANY[1:]), rewritten, stored=False)
        self._try_to_merge(self._open(write))

    def propose_failing(self):
        write = self.record.intend("failing-merge", "prod", self._some(MANY[1:]), failing, stored=False)
        number = self._open(write)
        self._approve(number)
        self._try_to_merge(number)

    def edit_after_approval(self):
        write = self.record.intend("edited-merge", "prod", self._some(MANY[1:]), rewritten, stored=False)
        number, slug = self._open(write), write.units[0]
        self._approve(number)
        self.editor.ok("PUT", f"change-sets/{number}/items/prod/{slug}", {"Data": f"{write.text(slug)}# slipped in\n"})
        self._try_to_merge(number)

    def release_unapproved(self):
        self.save("prod", MANY[0], rewritten, "unapproved-save")
        self.release()
        self.propose(MANY[:1])

    def release_failing(self):
        write = self.save("prod", MANY[0], failing, "failing-save")
        if write.stored:
            unit = f"spaces/prod/units/{MANY[0]}"
            self.record.approved.add(write.text(MANY[0]))
            self.approver.ok("POST", f"{unit}/revisions/{self.editor.ok('GET', unit)['HeadRevisionNum']}/approvals", {})
        self.release()
        self.propose(MANY[:1])

    def release(self):
        run = self.approver.ok("POST", "spaces/prod/releases", {})
        self.approver.finish(run)
        path = f"spaces/prod/releases/{run['Release']}"
        self.approver.settled(path)
        self.approver.accepted(f"{path}/apply", {})
        # A repeat is refused if the first request was taken, so the release has to say whether it has a run.
        if applying := self.approver.ok("GET", path)["ApplyRunID"]:
            self.approver.finish(self.approver.ok("GET", f"runs/{applying}"))
            self.record.released.add(run["Release"])

    def poll(self):
        after = f"&after={self.record.polled[-1]['Position']}" if self.record.polled else ""
        events = self.admin.ok("GET", f"events?limit=1000{after}")["Results"]
        self.record.polled += events
        return events

    def _some(self, units):
        return self._random.sample(units, self._random.choice([1, 3, len(units)]))

    def _open(self, write, **fields):
        items = [{"Space": write.space, "Unit": slug, "Data": write.text(slug), **fields} for slug in write.units]
        number = self.editor.ok("POST", "change-sets", {"Title": write.name, "Items": items})["Number"]
        self.record.merges[number] = write
        return number

    def _approve(self, number):
        write, path = self.record.merges[number], f"change-sets/{number}"
        self.record.approved.update(write.text(slug) for slug in write.units)
        self.approver.ok("POST", f"{path}/approvals", {"Digest": self.approver.settled(path)["Digest"]})

    def _merge(self, number):
        path = f"change-sets/{number}"
        seen = self.editor.settled(path)
        if seen["Status"] == "Merged":
            return True
        run = self.editor.accepted(f"{path}/merge", {"Digest": seen["Digest"]})
        return run is not None and self.editor.wait(run)["Status"] == "Succeeded"

    def _approve_and_merge(self, number):
        self._approve(number)
        self.record.merges[number].stored = until(lambda: self._merge(number), f"change set {number} to merge")

    def _try_to_merge(self, number):
        self._merge(number)
        self.editor.accepted(f"change-sets/{number}/close", {})
