"""An index that leaves rows out still serves the queries that it is for."""

from uuid import uuid4

import pytest
from django.db import connection

from units.models import Event, Revision, Run, RunResult, Unit
from units.models.run import in_group

pytestmark = pytest.mark.postgres

ID = uuid4()
QUERIES = [
    (lambda: Revision.objects.filter(run=ID), "revisions_by_run"),
    (lambda: Revision.objects.filter(change_set=ID), "revisions_by_change_set"),
    (lambda: Run.objects.filter(origin=ID), "runs_by_origin"),
    (lambda: Run.objects.filter(change_set=ID), "runs_by_change_set"),
    (lambda: Unit.objects.filter(target=ID), "units_by_target"),
    (lambda: Unit.objects.filter(upstream__in=[ID, uuid4()]), "units_by_upstream"),
    (lambda: Unit.objects.filter(upstream__space=ID), "units_by_upstream"),
    (lambda: RunResult.objects.filter(in_group("a"), run=ID), "results_by_group"),
    (lambda: RunResult.objects.filter(run=ID).exclude(group="").values("group").distinct(), "results_by_group"),
    (lambda: RunResult.objects.filter(run__in=[ID, uuid4()]), "one_result_per_unit|units_runresult_run_id"),
    (lambda: Event.objects.order_by("pk").values("pk")[:1], "units_event_pkey|sqlite_autoindex_units_event_1"),
]


def test_partial_indexes_are_used(db):
    if connection.vendor == "postgresql":  # It would rather read an empty table whole.
        with connection.cursor() as cursor:
            cursor.execute("SET LOCAL enable_seqscan = off")
    plans = [(names, rows().explain()) for rows, names in QUERIES]
    assert [(names, plan) for names, plan in plans if not any(name in plan for name in names.split("|"))] == []
