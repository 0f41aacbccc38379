"""Telling the database that this process is alive."""

import logging
import os
import socket
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from django.db import Error, connection
from django.db.models.functions import Now

from units.models import Heartbeat, ProcessKind

logger = logging.getLogger(__name__)

BEAT_SECONDS = 10
PARTING_SECONDS = 2


@contextmanager
def beating(kind: ProcessKind, queues: Sequence[str] = ()) -> Iterator[None]:
    """Beat from a thread, so that a long batch does not look like death. Leaving the block removes the row."""
    heartbeat = Heartbeat(kind=kind, host=socket.gethostname(), pid=os.getpid(), queues=list(queues))
    stop = threading.Event()
    _beat(heartbeat)
    thread = threading.Thread(target=_beat_until, args=(heartbeat, stop), name="heartbeat", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(PARTING_SECONDS)


def _beat_until(heartbeat: Heartbeat, stop: threading.Event) -> None:
    while not stop.wait(BEAT_SECONDS):
        _beat(heartbeat)
    with suppress(Error):  # The row then expires by itself.
        heartbeat.delete()
    connection.close()


def _beat(heartbeat: Heartbeat) -> None:
    heartbeat.seen_at = Now()
    try:
        heartbeat.save()
    except Error as error:
        logger.warning("Could not record a heartbeat (%s).", type(error).__name__)
    finally:
        connection.close()
