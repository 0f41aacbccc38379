"""The jobs that the sweeper does on each round. `units.wiring` lists them."""

import logging
from collections.abc import Callable

from django.db import close_old_connections

logger = logging.getLogger(__name__)

# Each must be short, and safe to do in any number of sweepers at once.
PERIODIC_JOBS: list[Callable[[], object]] = []


def do_periodic_jobs() -> None:
    for job in PERIODIC_JOBS:
        try:
            close_old_connections()
            job()
        except Exception:  # An outage is when the sweeper is needed most, so it has to outlive one.
            logger.exception("The periodic job %s failed; it will be tried again.", job.__name__)
