"""One test's space and writes, and the check that ends every test."""

# ruff: noqa: S608 (the only values in these queries are fixed, or names made here)

import contextlib
import itertools
import threading
import uuid
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import httpx

from functions.model.projection import project
from functions.toolchains.table import parse_config
from tests.e2e.main_job import MANIFEST
from tests.factories import KUBERNETES, invocation
from tests.faults.stack import BATCH_UNITS
from tests.support.processes import eventually
from units.models.packed import read_text, text_sql
from units.store.services.blame import BLAME_RUN

RESUME_SECONDS = 60
UNITS = 3 * BATCH_UNITS
MIDDLE = f"u{UNITS // 2}"

# Points for the trap.
IN_A_FUNCTION = f"unit {MIDDLE}"
BEFORE_COMMITTING = '"done" = ("units_run"."done" +'  # revisions and results are written, in an open transaction
AFTER_A_TASK = "task done"
AFTER_CLAIMING = '"attempts" = ("units_batch"."attempts" +'

# Not idempotent, so a unit that was changed twice shows it.
OLD, NEW = "nginx:1.27.0", "nginx:1.27.0x"
APPEND = invocation("search-replace", OLD, NEW)


def together(*calls):
    barrier = threading.Barrier(len(calls))
    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(lambda call: (barrier.wait(), call())[1], calls))


class Scene:
    """A fleet for runs to change, and beside it the unit `ledger` for edits."""

    def __init__(self, stack):
        self.stack, self.api = stack, stack.admin
        self.space = f"s{uuid.uuid4().hex[:8]}"
        self.path = f"spaces/{self.space}"
        self.ledger = f"{self.path}/units/ledger"
        self.fleet = {f"u{n:02}": f"# unit {n}\n{MANIFEST}" for n in range(UNITS)}
        self.acknowledged, self.refusals = [], []
        self._serial = itertools.count()
        self.api.ok("POST", "spaces", {"Slug": self.space, "RequiredApprovals": 1})
        units = {**self.fleet, "ledger": MANIFEST}.items()
        new = [{"Slug": slug, "ToolchainType": KUBERNETES, "Data": text} for slug, text in units]
        self.api.ok("POST", f"{self.path}/units", new)

    def start_run(self, *first, **fields):
        body = {"Space": self.space, "Where": "Slug != 'ledger'", **fields}
        return self.api.ok("POST", "runs", {"FunctionInvocations": [*first, invocation("pass-trap"), APPEND], **body})

    def run_until(self, point):
        """Start the run, and return it once a worker is stopped at the point."""
        self.stack.set_trap(point)
        run = self.start_run()
        self.stack.trapped()
        return run

    def write(self, text=None, *, base="*", api=None):
        text = text or f"{MANIFEST}# write {next(self._serial)}\n"
        reply = (api or self.api).send("PUT", f"{self.ledger}/data", content=text, headers={"If-Match": base})
        if reply.is_success:
            self.acknowledged.append(text)
        else:
            self.refusals.append(reply)
        return reply

    @contextlib.contextmanager
    def writing(self):
        """Keep editing the ledger, from before the block until a write has succeeded after it."""
        stop = threading.Event()

        def keep_writing():
            while not stop.wait(0.1):
                with contextlib.suppress(httpx.TransportError):
                    self.write()

        def await_a_write():
            before = len(self.acknowledged)
            eventually(lambda: len(self.acknowledged) > before)

        writer = threading.Thread(target=keep_writing)
        writer.start()
        try:
            await_a_write()
            yield
            await_a_write()
        finally:
            stop.set()
            writer.join()

    def check(self, run=None, *, failing=(), faults=1):
        """The run ends with no help, having changed each unit once, and nothing that was acknowledged is lost."""
        changed = self.fleet.keys() - failing if run else set()
        if run:
            ended = self.api.wait(run, faults * RESUME_SECONDS)
            counts = [ended[key] for key in ("Status", "Total", "Done", "Changed", "Errors")]
            assert counts == ["Failed" if failing else "Succeeded", UNITS, UNITS, len(changed), len(failing)]
            assert sorted(each["Unit"] for each in self.results(run)) == list(self.fleet)
        histories = self.histories()
        ledger = histories.pop("ledger")
        assert [text for text in self.acknowledged if ledger.count(text) != 1] == []
        assert histories == {
            slug: [text, text.replace(OLD, NEW)] if slug in changed else [text] for slug, text in self.fleet.items()
        }
        assert self.attempts(but=BLAME_RUN) == []
        eventually(lambda: not self.attempts())  # A long ledger gets checkpoints for blame, in runs of their own.

    def attempts(self, but=""):
        """Of each batch that this space's runs still have, leaving out one kind of run."""
        runs = f"units_run r JOIN units_space s ON s.id = r.space_id AND s.slug = '{self.space}' AND r.kind != '{but}'"
        return [
            row[0] for row in self.stack.rows(f"SELECT b.attempts FROM {runs} JOIN units_batch b ON b.run_id = r.id")
        ]

    def results(self, run):
        return self.api.ok("GET", f"runs/{run['ID']}/results?limit=1000")["Results"]

    def histories(self):
        return histories(self.stack, self.space)


def histories(stack, space):
    """Each unit's texts, oldest first, once its numbers, head, projection and audit rows are found in order."""
    units = f"units_unit u JOIN units_space s ON s.id = u.space_id AND s.slug = '{space}'"
    texts = defaultdict(list)
    revisions = f"SELECT u.slug, r.number, {text_sql('r')} FROM {units} JOIN units_revision r ON r.unit_id = u.id"
    for slug, number, stored in stack.rows(f"{revisions} ORDER BY r.number"):
        texts[slug].append(read_text(stored))
        assert number == len(texts[slug]), f"{slug} has a gap before revision {number}"
    heads = stack.rows(
        f"SELECT u.slug, u.head_number, {text_sql('r')}, p.resources, (SELECT COUNT(*) FROM units_auditevent a"
        " WHERE a.unit_id = u.id AND a.action IN ('unit.create', 'revision.create'))"
        f" FROM {units} LEFT JOIN units_revision r ON r.id = u.head_revision_id"
        " LEFT JOIN units_projection p ON p.unit_id = u.id"
    )
    for slug, number, stored, projection, audited in heads:
        text = read_text(stored)
        assert (number, audited, text) == (len(texts[slug]), len(texts[slug]), texts[slug][-1])
        assert projection == project(parse_config(KUBERNETES, text))
    return dict(texts)
