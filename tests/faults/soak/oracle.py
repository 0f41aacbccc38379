"""What must hold after a soak. Each check gives a sentence for each thing that is wrong."""

import io
import json
import subprocess
import tarfile
from collections import Counter, defaultdict

from functions.text.encoding import content_hash
from tests.faults.scene import histories
from tests.faults.soak.patient import until
from tests.faults.soak.team import FORBIDDEN_IMAGE, SPACES
from tests.support.repository import git


class Oracle:
    def __init__(self, stack, team, receiver):
        self._stack, self._team, self._receiver = stack, team, receiver
        self._api, self._record = team.admin, team.record

    def objections(self):
        self._await_rest()
        # Reading them checks numbers, hashes, heads, projections and audit rows.
        self._texts = {space: histories(self._stack, space) for space in SPACES}
        self._change_sets = self._api.every("change-sets")
        self._live = [each for each in self._api.every("spaces/prod/releases") if each["LiveAt"]]
        checks = (self._writes, self._runs, self._merges, self._gates, self._shipments, self._releases, self._events)
        return [objection for check in checks for objection in check()]

    def _await_rest(self):
        """All work has to end with no help."""
        rows = self._stack.rows
        until(lambda: not rows("SELECT id FROM units_run WHERE status IN ('Queued', 'Running')"), "every run to end")
        until(lambda: not rows("SELECT id FROM units_batch"), "the last batch to go")
        until(lambda: not self._api.ok("GET", "webhooks/all")["Waiting"], "every delivery")

    def _writes(self):
        """Each revision is one write's edit of the one before, and each write is in all its units once, or in none."""
        reached = defaultdict(list)
        for space, units in self._texts.items():
            for slug, texts in units.items():
                path = f"spaces/{space}/units/{slug}"
                if self._api.send("GET", f"{path}/data").text != texts[-1]:
                    yield f"REST gives another text for {space}/{slug} than the database holds"
                revisions = reversed(self._api.every(f"{path}/revisions"))
                for revision, before, text in zip(revisions, ["", *texts], texts, strict=False):
                    name = f"revision {revision['RevisionNum']} of {space}/{slug}"
                    if revision["ContentHash"] != content_hash(text):
                        yield f"{name} has another text's hash"
                    write = self._record.merges.get(revision["ChangeSet"])
                    if not (write := write or self._record.writes.get(revision["Description"])):
                        yield f"nobody asked for {name}"
                        continue
                    reached[write.name].append((space, slug))
                    if text != write.text(slug, before):
                        yield f"{name} is not what {write.name} makes of the one before"
        for write in self._record.writes.values():
            found, whole = sorted(reached[write.name]), [(write.space, slug) for slug in write.units]
            if found not in {True: [whole], False: [[]], None: [whole, []]}[write.stored]:
                told = {True: "acknowledged", False: "refused", None: "unanswered"}[write.stored]
                yield f"{write.name}, {told} for {len(whole)} units, made {len(found)} revisions in {len(set(found))}"

    def _runs(self):
        for write, run in self._record.runs:
            if (counts := [run["Total"], run["Done"], run["Changed"]]) != [len(write.units)] * 3:
                yield f"{write.name} changed {len(write.units)} units, and counts {counts}"

    def _merges(self):
        merged = {each["Number"] for each in self._change_sets if each["Status"] == "Merged"}
        for number in merged ^ {number for number, write in self._record.merges.items() if write.stored}:
            yield f"change set {number} is {'' if number in merged else 'not '}merged"

    def _gates(self):
        """Every head is sound by now, so a closed gate means that a check or an approval was lost."""
        for unit in self._api.every("units"):
            if unit["ApplyGates"]:
                yield f"{unit['Space']}/{unit['Slug']} is gated: {unit['ApplyGates']}"

    def _shipments(self):
        """Nothing that was ever on the target lacks an approval or fails the trigger, and no release went twice."""
        expected = {f"Release {each['Number']} of prod" for each in self._live}
        for line in git("log", "--all", "--format=%H %s", folder=self._team.target).splitlines():
            commit, subject = line.split(" ", 1)
            if subject not in expected:
                yield f"the commit '{subject}' is a repeat, or its release was never live"
            expected.discard(subject)
            for path, text in self._files(commit).items():
                if text not in self._record.approved:
                    yield f"'{subject}' shipped {path} unapproved"
                if FORBIDDEN_IMAGE in text:
                    yield f"'{subject}' shipped {path} past a failing trigger"

    def _releases(self):
        for number in self._record.released ^ {each["Number"] for each in self._live}:
            yield f"the status of release {number} is not what its run said"
        for release in self._live:
            pins = self._api.every(f"spaces/prod/releases/{release['Number']}/units")
            pinned = {
                f"prod/{pin['Unit']}.yaml": self._texts["prod"][pin["Unit"]][pin["RevisionNum"] - 1] for pin in pins
            }
            if [self._files(each["Revision"]) for each in release["Targets"]] != [pinned]:
                yield f"the commit of release {release['Number']} does not hold its pins"
        if self._files("main") != {f"prod/{slug}.yaml": texts[-1] for slug, texts in self._texts["prod"].items()}:
            yield "the last release did not bring the target to the heads"

    def _files(self, commit):
        archive = subprocess.check_output(["git", "archive", commit], cwd=self._team.target)
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            return {each.name: files.extractfile(each).read().decode() for each in files if each.isfile()}

    def _events(self):
        """Each deed has one event, which the poller saw once and the webhook got."""
        while self._team.poll():
            pass
        events = self._api.every("events")
        if [each["ID"] for each in self._record.polled] != [each["ID"] for each in events]:
            yield "polling missed an event, or gave one twice"
        sent = {each["ID"]: each["Type"] for each in events}
        for message_id in sent.keys() - self._receiver.accepted:
            yield f"the {sent[message_id]} event {message_id} was never delivered"
        for got in self._receiver.got:
            message_id = got.headers["webhook-id"]
            if json.loads(got.body)["type"] != sent.get(message_id):
                yield f"the message {message_id} is no event's"

        told = Counter()
        for kind, data in ((each["Type"], each["Data"]) for each in events):
            if kind == "revision.created":
                told[kind, data["Space"]] += data["UnitCount"]
            elif kind in {"changeset.merged", "release.live"}:
                told[kind, data.get("Release") or data["ChangeSet"]] += 1
        done = Counter(
            {("revision.created", space): sum(map(len, units.values())) for space, units in self._texts.items()}
        )
        done.update(("changeset.merged", each["Number"]) for each in self._change_sets if each["Status"] == "Merged")
        done.update(("release.live", each["Number"]) for each in self._live)
        for key in told | done:
            if told[key] != done[key]:
                yield f"{key} happened {done[key]} times, and was told {told[key]} times"
