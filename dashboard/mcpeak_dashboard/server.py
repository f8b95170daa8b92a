"""Serving the dashboard on loopback."""

import asyncio
import logging
import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# These take most of a second, which a browser can use to start.
lazy import uvicorn

from mcpeak.terminal import printable
from mcpeak_recorder.base.errors import UserError
lazy from mcpeak_dashboard.app import create_app
lazy from mcpeak_dashboard.guard import Access


class Dashboard:
    """Holds its port from the start, so that a browser may come at once."""

    def __init__(self, port: int = 0) -> None:
        try:
            self._socket = socket.create_server(("127.0.0.1", port))
        except (OSError, OverflowError) as error:
            reason = str(error).partition(" (")[0].rpartition("] ")[2]
            raise UserError(
                f"Cannot listen on port {port}: {reason}.",
                "If a dashboard is running there, use the link that it printed. "
                "Otherwise choose another port with --port N, or a free one with --port 0.",
            ) from None
        # asyncio sets this only on sockets that it made; without it, each answer waits 40 ms.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._token = secrets.token_urlsafe(24)
        self.url = f"http://127.0.0.1:{self._socket.getsockname()[1]}"
        self._base = f"/-{secrets.token_hex(8)}/"
        self.home = self.url + self._base
        self.link = f"{self.url}/?token={self._token}"
        # Other users can read a browser's command line for as long as it runs.
        self._single_use_token = secrets.token_urlsafe(24)
        self.single_use_link = f"{self.url}/?token={self._single_use_token}"

    @contextmanager
    def serving(self, folder: Path) -> Iterator[threading.Thread]:
        app = create_app(folder, Access(self._token, self._single_use_token, self._base))
        server = uvicorn.Server(
            uvicorn.Config(
                app, log_level="error", ws="none", proxy_headers=False, timeout_graceful_shutdown=2
            )
        )
        logging.getLogger("uvicorn.error").addFilter(_spare_traceback)
        thread = threading.Thread(target=server.run, args=([self._socket],), daemon=True)
        thread.start()
        try:
            yield thread
        finally:
            server.should_exit = True
            thread.join()


def _spare_traceback(record: logging.LogRecord) -> bool:
    """Stopping cancels slow requests, and a download may meet damage after it has begun."""
    error = record.exc_info[1] if record.exc_info else None
    if error and isinstance(error.__cause__, UserError):
        record.msg, record.args, record.exc_info = printable(str(error.__cause__)), (), None
    return not isinstance(error, asyncio.CancelledError)
