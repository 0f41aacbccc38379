"""The engine's http state backend, on loopback, with a password that lasts for one run."""

import base64
import hmac
import json
import queue
import secrets
import threading
from collections.abc import Callable
from concurrent.futures import Future
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Document = dict[str, Any]
_MAX_STATE = 256 << 20


class Backend(ThreadingHTTPServer):
    """It takes no locks: a unit has one run at a time, and a lock would outlive a killed one."""

    def __init__(self, document: Document | None) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.document, self.password = document, secrets.token_urlsafe(32)
        self.posted: queue.SimpleQueue[tuple[Document, Future[bool]]] = queue.SimpleQueue()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def environment(self) -> dict[str, str]:
        return {
            "TF_HTTP_ADDRESS": f"http://127.0.0.1:{self.server_port}/state",
            "TF_HTTP_USERNAME": "hedgerow",
            "TF_HTTP_PASSWORD": self.password,
            "TF_HTTP_RETRY_MAX": "0",
        }

    def drain(self, save: Callable[[Document], None]) -> None:
        """Save what was posted. The engine waits for this, as only the worker's own thread may use its journal."""
        while not self.posted.empty():
            document, saved = self.posted.get()
            try:
                save(document)
                self.document = document
            finally:
                saved.set_result(self.document is document)

    def server_close(self) -> None:
        self.shutdown()
        while not self.posted.empty():
            self.posted.get()[1].set_result(False)
        super().server_close()


class _Handler(BaseHTTPRequestHandler):
    server: Backend
    timeout = 30

    def do_GET(self) -> None:
        if self._admitted():
            document = self.server.document
            self._reply(200, json.dumps(document).encode()) if document else self._reply(404)

    def do_POST(self) -> None:
        if not self._admitted():
            return
        try:
            size = int(self.headers.get("Content-Length", ""))
            document = json.loads(self.rfile.read(size)) if 0 < size <= _MAX_STATE else None
        except ValueError:
            document = None
        if not isinstance(document, dict):
            self._reply(400)
            return
        saved: Future[bool] = Future()
        self.server.posted.put((document, saved))
        self._reply(200 if saved.result() else 409)

    def _admitted(self) -> bool:
        wanted = b"Basic " + base64.b64encode(f"hedgerow:{self.server.password}".encode())
        if hmac.compare_digest(self.headers.get("Authorization", "").encode(), wanted):
            return True
        self._reply(401)
        return False

    def _reply(self, status: int, body: bytes = b"") -> None:
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        """Requests are not logged."""
