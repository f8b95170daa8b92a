"""Go's HTTP client sends nothing for `localhost` or a loopback address through a proxy."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from mcpeak_recorder.base.proxies import is_loopback
from mcpeak_recorder.base.urls import find_urls, split_url

_CAUSE = (
    "Go sends no call for localhost or 127.0.0.1 through a proxy, so none can be recorded. "
    "Give it the API as {}, which is the same address, and record again."
)
# An ELF note, or the start of the text elsewhere. `go tool buildid` reads as far as we do.
_BUILD_ID_MARKS = (b"\x04\0\0\0Go\0\0", b"\xff Go build ID: ")
_BUILD_ID_WITHIN = 32 * 1024


def loopback_advice(
    command: Sequence[str], variables: Mapping[str, str], *, any_captured: bool
) -> str:
    """Empty when nothing suggests that a server's calls went past the proxy for this cause."""
    urls = map(split_url, find_urls(" ".join([*command, *variables.values()])))
    local = [u for u in urls if is_loopback(u.hostname) and not u.hostname.endswith(".localhost")]
    if any_captured and not local:
        return ""
    scheme, port = (local[0].scheme, local[0].port) if local else ("http", "PORT")
    cause = _CAUSE.format(f"{scheme}://api.localhost:{port}")
    if command and _is_go(command[0]):
        return f"The server is written in Go. {cause}"
    # A launcher, such as npx or uvx, hides what a program is written in.
    return f"If the server is written in Go: {cause}" if local and not any_captured else ""


def _is_go(program: str) -> bool:
    try:
        with Path(shutil.which(program) or program).open("rb") as file:
            start = file.read(_BUILD_ID_WITHIN)
    except OSError:
        return False
    return any(mark in start for mark in _BUILD_ID_MARKS)
