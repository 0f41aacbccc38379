"""The jobs that the sweeper does on each round. `units.wiring` lists them."""

import logging
import time
from collections.abc import Callable

from django.db import close_old_connections

logger = logging.getLogger(__name__)

PAUSE_SECONDS = 0.1  # after each step, so that writers who wait for SQLite get their turn

# Each must be short, and safe to do in any number of sweepers at once.
PERIODIC_JOBS: list[Callable[[], object]] = []


def take_steps(step: Callable[[], bool], seconds: float) -> None:
    """For a job that has more to do than fits in one round. `step` returns whether it found anything to do."""
    deadline = time.monotonic() + seconds
    while step() and time.monotonic() < deadline:
        time.sleep(PAUSE_SECONDS)


def do_periodic_jobs() -> None:
    for job in PERIODIC_JOBS:
        try:
            close_old_connections()
            job()
        except Exception:  # An outage is when the sweeper is needed most, so it has to outlive one.
            logger.exception("The periodic job %s failed; it will be tried again.", job.__name__)
