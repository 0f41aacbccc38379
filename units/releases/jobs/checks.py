"""Running today's triggers on pinned revisions. Only the heads of undeleted units are checked unasked."""

from collections.abc import Sequence

from django.conf import settings
from more_itertools import chunked

from units.delivery.jobs.journal import fenced
from units.models import Pin, Revision, Run, Unit
from units.policy.queries.gates import load_gates
from units.queue.leases import Lease
from units.runs.jobs.triggers import PinnedChecks


def check_pins(lease: Lease, run: Run, pins: Sequence[Pin]) -> None:
    """Store a result for each trigger that lacks one. It writes no revision."""
    gates = load_gates([pin.revision_id for pin in pins if not pin.remove])
    for some in chunked((pk for pk, each in gates.items() if each.pending), settings.HEDGEROW_BATCH_UNITS):
        revisions = list(Revision.objects.filter(pk__in=some).select_related("unit__space").defer("mutations"))
        checks = PinnedChecks(run, revisions)
        done = [(revision.unit, checks.work(revision.unit)) for revision in revisions]
        with fenced(lease):
            Unit.objects.among(revision.unit_id for revision in revisions).lock()
            checks.record(done)
