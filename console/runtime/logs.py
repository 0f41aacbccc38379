"""A log format that keeps configuration out of logs."""

import logging
import traceback
from typing import Any

from django.db import OperationalError

# These describe the machine. Any other exception's message may quote a unit's text or a function's arguments.
_SAFE_TO_QUOTE = (OSError, OperationalError, ImportError)


class DiscreetFormatter(logging.Formatter):
    """Shows where an exception was raised and its type, without its message."""

    def format(self, record: logging.LogRecord) -> str:
        record = logging.makeLogRecord({**record.__dict__, "exc_text": None})
        if record.name == "celery.app.trace" and isinstance(record.args, dict):
            record.msg = "Task %(name)s[%(id)s] failed"  # Celery's own wording quotes the exception.
        return super().format(record)

    def formatException(self, ei: Any) -> str:  # noqa: N802
        kind, error, frames = ei
        if kind is None:
            return ""
        summary = f"{kind.__name__}: {error}" if isinstance(error, _SAFE_TO_QUOTE) else kind.__name__
        return "".join(["Traceback (most recent call last):\n", *traceback.format_tb(frames), summary])
