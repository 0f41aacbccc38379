"""Log formats that keep configuration out of logs."""

import json
import logging
import traceback
from datetime import UTC, datetime
from typing import Any

from django.db import OperationalError

from units.common.log_context import current_ids

# These describe the machine. Any other exception's message may quote a unit's text or a function's arguments.
_SAFE_TO_QUOTE = (OSError, OperationalError, ImportError)


class DiscreetFormatter(logging.Formatter):
    """Shows where an exception was raised and its type, without its message."""

    def format(self, record: logging.LogRecord) -> str:
        return super().format(_reworded(record))

    def formatMessage(self, record: logging.LogRecord) -> str:  # noqa: N802
        return " ".join([super().formatMessage(record), *(f"{name}={value}" for name, value in current_ids().items())])

    def formatException(self, ei: Any) -> str:  # noqa: N802
        kind, error, frames = ei
        if kind is None:
            return ""
        summary = f"{kind.__name__}: {error}" if isinstance(error, _SAFE_TO_QUOTE) else kind.__name__
        return "".join(["Traceback (most recent call last):\n", *traceback.format_tb(frames), summary])


class JsonFormatter(DiscreetFormatter):
    """One object a line. A caller adds fields with `extra={"facts": {...}}`."""

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "pid": record.process,
            "message": _reworded(record).getMessage(),
            **current_ids(),
            **getattr(record, "facts", {}),
        }
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(line)


def _reworded(record: logging.LogRecord) -> logging.LogRecord:
    """A copy, without what libraries quote: Celery the exception, and gunicorn the request with its query."""
    record = logging.makeLogRecord({**record.__dict__, "exc_text": None})
    if record.name == "celery.app.trace" and isinstance(record.args, dict):
        record.msg = "Task %(name)s[%(id)s] failed"
    elif record.name == "gunicorn.error":
        for start in ("Invalid request", "Error handling request"):
            if str(record.msg).startswith(start):
                record.msg, record.args = start, None
    return record
