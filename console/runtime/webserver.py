"""The listening socket, and gunicorn on it."""

import argparse
import contextlib
import errno
import ipaddress
import os
import shutil
import signal
import socket
import tempfile
from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from django.core.management import CommandError
from django.urls import get_resolver
from gunicorn.app.base import BaseApplication
from gunicorn.glogging import Logger

from console.runtime.memory import MemoryReturner
from functions.model.collector import settle_collector


def add_address_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="The address to listen on (default: %(default)s).")
    parser.add_argument("--port", type=int, default=8000, help="The port; 0 picks a free one (default: %(default)s).")


def listen(host: str, port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise CommandError(f"--port must be from 0 to 65535, not {port}.")
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise CommandError(f"Port {port} on {host} is already in use. Choose another with --port.") from error
        raise CommandError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from error


def address(listener: socket.socket) -> str:
    """Return the URL at which a browser on this machine reaches the listener."""
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def allowed_hosts(bound_to: str, configured: list[str]) -> list[str]:
    """Return the Host headers to answer, besides those in the settings."""
    if ipaddress.ip_address(bound_to).is_loopback:
        return [bound_to]
    # The names by which other machines know this one cannot be guessed.
    return [] if configured else ["*"]


class DrainingHandler(WSGIHandler):
    """Reads what is left of a refused upload. A client that is cut off while sending never gets to see the refusal."""

    def __call__(self, environ: Any, start_response: Any) -> Any:
        response = super().__call__(environ, start_response)
        left = 2 * settings.HEDGEROW_MAX_REQUEST_BYTES
        with contextlib.suppress(OSError):
            while left > 0 and (chunk := environ["wsgi.input"].read(2**16)):
                left -= len(chunk)
        return response


class SharedLog(Logger):  # type: ignore[misc]
    """Sends gunicorn's messages the way of all others, in place of its own handler and format."""

    def setup(self, cfg: Any) -> None:
        self.error_log.propagate = True


def _leave_undisturbed(_arbiter: Any, worker: Any) -> None:
    if worker.pid == os.getpid():  # The arbiter calls this too, for a worker that is gone.
        for number in (signal.SIGINT, signal.SIGQUIT):
            signal.signal(number, signal.SIG_IGN)


class WebServer(BaseApplication):  # type: ignore[misc]
    def __init__(self, listener: socket.socket, on_ready: Callable[[], None]) -> None:
        self._options = {
            "bind": f"fd://{listener.detach()}",
            "worker_class": "gthread",
            "workers": settings.HEDGEROW_WEB_PROCESSES,
            "threads": settings.HEDGEROW_WEB_THREADS,
            "preload_app": True,
            "timeout": 120,
            "graceful_timeout": 3,
            "limit_request_line": 8190,
            "forwarded_allow_ips": "",  # console.runtime.proxy decides whose forwarded headers count.
            "logger_class": SharedLog,
            "control_socket_disable": True,
            # Ctrl+C reaches every process, and a second signal would interrupt the exit that the first began.
            "post_worker_init": lambda _worker: signal.signal(signal.SIGINT, signal.SIG_IGN),
            "post_request": lambda _worker, _request, _environ, _reply: self._memory.after_request(),
            "worker_exit": _leave_undisturbed,
            "when_ready": lambda _arbiter: on_ready(),
        }
        if settings.HEDGEROW_METRICS_TOKEN:
            # The processes add up their counts through files. prometheus_client reads the variable when it is imported.
            folder = os.environ["PROMETHEUS_MULTIPROC_DIR"] = tempfile.mkdtemp(prefix="hedgerow-metrics-")
            self._options["on_exit"] = lambda _arbiter: shutil.rmtree(folder, ignore_errors=True)
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._options.items():
            self.cfg.set(name, value)

    def load(self) -> DrainingHandler:
        get_resolver().check()  # Imports every view before the fork, so that no first request has to.
        handler = DrainingHandler()
        settle_collector()
        self._memory = MemoryReturner()
        return handler
