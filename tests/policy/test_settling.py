"""Triggers that are added one by one are checked in one pass, although a worker is free after each."""

from datetime import timedelta

import pytest
from django.db.models.functions import Now
from django.utils import timezone

from tests.factories import drain
from tests.policy.test_gates import add, closed
from units.models import Batch, Run
from units.queue import worker

pytestmark = pytest.mark.postgres


def test_a_check_waits_for_more_triggers_but_not_for_ever(world, settings, monkeypatch):
    settings.HEDGEROW_SETTLE_SECONDS, announced = 600, []
    monkeypatch.setattr(worker, "announce", announced.extend)
    for number in range(3):
        add(world, f"t{number}", "no-placeholders")
        worker.work_batch(Batch.objects.get().pk)
    assert (announced, len(closed(world))) == ([Batch.objects.get()] * 3, 3)

    Run.objects.update(created_at=timezone.now() - timedelta(days=1))
    Batch.objects.update(lease_expires_at=Now())
    add(world, "late", "no-placeholders")
    drain()
    assert (closed(world), Run.objects.get().done) == ({}, 1)
