"""Reloading a definition when its file changes."""

import os
import threading
import time
from collections.abc import Callable

from mcpeak.mock.answers import load_mock
from mcpeak.mock.server import MockServer
from mcpeak_recorder.base.errors import UserError

_POLL_SECONDS = 0.1


def watched_server(path: str, report: Callable[[str], None]) -> MockServer:
    # Looking before loading means that no change can fall between the two.
    loaded = _stamp(path)
    server = MockServer(load_mock(path), changing=True)
    threading.Thread(target=_watch, args=(path, loaded, server, report), daemon=True).start()
    return server


def _watch(path: str, loaded: object, server: MockServer, report: Callable[[str], None]) -> None:
    seen = loaded
    while True:
        time.sleep(_POLL_SECONDS)
        previous, seen = seen, _stamp(path)
        # Editors save in steps, so wait until the file has stayed the same for one look.
        if seen == previous != loaded:
            loaded = seen
            try:
                server.replace(load_mock(path))
            except UserError as error:
                report(f"{error.message}\nStill serving the last valid definition.")
            else:
                report(f"Reloaded {path}. The mock is back in its start state.")


def _stamp(path: str) -> object:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino
