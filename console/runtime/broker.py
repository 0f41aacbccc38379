"""The embedded broker: Celery's filesystem transport, made safe for several processes.

The stock transport writes each message in place and claims it by moving it to the system's temporary folder, so a
worker can read half a message, or two workers the same one. Here both steps are atomic.
"""

import time
import uuid
from pathlib import Path
from queue import Empty
from typing import Any

from kombu.exceptions import OperationalError
from kombu.transport import filesystem
from kombu.utils import json

from console.celery import app


def broker_fault(*, retries: int) -> str:
    """Why the configured broker, of either kind, cannot be reached. Empty if it can."""
    with app.connection_for_write() as broker:
        faults: tuple[type[BaseException], ...] = (OperationalError, *broker.channel_errors)
        try:
            broker.ensure_connection(max_retries=retries, interval_start=1, interval_step=0)
        except faults as error:
            return str(error) or type(error).__name__
    return ""


class Channel(filesystem.Channel):
    def _folder(self, queue: str) -> Path:
        return Path(self.data_folder_in, queue)

    def _new_queue(self, queue: str, **kwargs: Any) -> None:
        self._folder(queue).mkdir(parents=True, exist_ok=True)

    def _queue_bind(self, *args: Any) -> None:
        """Messages are sent straight to a named queue, so there is no routing table to keep."""

    def _messages(self, queue: str) -> list[Path]:
        return sorted(self._folder(queue).glob("*.msg"))

    def _put(self, queue: str, payload: Any, **kwargs: Any) -> None:  # type: ignore[override]
        self._new_queue(queue)
        draft = self._folder(queue) / f"{time.time_ns()}-{uuid.uuid4().hex}.draft"
        try:
            draft.write_text(json.dumps(payload))
            draft.rename(draft.with_suffix(".msg"))
        except OSError:
            draft.unlink(missing_ok=True)
            raise

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        for message in self._messages(queue):
            try:
                payload = message.read_bytes()
                message.unlink()  # Only one process can succeed at this, and that one has the message.
                return json.loads(payload)
            except (FileNotFoundError, ValueError):
                continue  # Taken by another worker, or cut short by a power failure; the sweeper announces it again.
        raise Empty

    def _size(self, queue: str) -> int:
        return len(self._messages(queue))

    def _purge(self, queue: str) -> int:
        messages = self._messages(queue)
        for message in messages:
            message.unlink(missing_ok=True)
        return len(messages)


class Transport(filesystem.Transport):
    Channel = Channel
