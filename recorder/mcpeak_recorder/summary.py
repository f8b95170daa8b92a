"""What a session saw, and how it is put to the user."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.base.plural import plural

if TYPE_CHECKING:
    from mcpeak_recorder.matching import Miss

MOST_NAMED = 5
_NETWORKS = {
    "isolated": "The server ran with no other network.",
    "allowed": "The server could use the network for all but HTTP (--allow-network).",
    "unenforced": "The server was not cut off from the network, as this system does not allow it.",
}


class Notes:
    """Gathered from any thread while a session runs. Most of the sets hold `host:port`."""

    def __init__(self) -> None:
        self.tool_calls = self.recorded = self.replayed = self.unused = 0
        self.unused_examples: list[str] = []
        self.misses: list[Miss] = []
        self.stray_misses: list[Miss] = []
        self.not_http: set[str] = set()
        self.blocked: set[str] = set()
        self.websockets: set[str] = set()
        self.refused: set[str] = set()
        self.not_kept: set[str] = set()
        self.missing_settings: set[str] = set()
        self.stand_ins: set[str] = set()
        self.problems: set[str] = set()

    def dropped(self, error: object) -> None:
        cause = error.message.rstrip(".") if isinstance(error, UserError) else repr(error)
        self.problems.add(f"MCPeak had to drop a connection: {cause}.")


class Summary(NamedTuple):
    """Any miss fails the run. Print `lines` and `warnings` always, and `hints` after a failure."""

    mode: str
    path: str
    tool_calls: int
    recorded: int
    replayed: int
    unused: int
    isolated: bool
    misses: list[Miss]
    lines: list[str]
    warnings: list[str]
    hints: list[str]


def summarise(notes: Notes, mode: str, path: str, finished: bool, network: str) -> Summary:
    isolated = network == "isolated"
    lines = _recorded(notes, mode, path, finished) if mode != "replay" else []
    if mode in ("replay", "record-missing"):
        lines = [*_replayed(notes, path), *lines]
    warnings = list(_warnings(notes))
    if mode == "replay":
        lines.append(_NETWORKS[network])
    if finished and not (notes.recorded or notes.replayed or notes.misses):
        warnings.append(
            "No HTTP call was captured. If the server made some, its client ignores the proxy: "
            "docs/recording.md lists the clients that can be captured."
        )
    hints = ["If the server needs a local database, add --allow-network."] * isolated
    counts = notes.tool_calls, notes.recorded, notes.replayed, notes.unused
    return Summary(mode, path, *counts, isolated, notes.misses, lines, warnings, hints)


def _recorded(notes: Notes, mode: str, path: str, finished: bool) -> list[str]:
    what = f"{plural(notes.recorded, 'HTTP call')} from {plural(notes.tool_calls, 'tool call')}"
    if mode == "record-missing":
        what = plural(notes.recorded, "new HTTP call")
    if finished or mode == "append":
        return [f"Recorded {what} in {path}."]
    if path:
        return [f"The run did not finish, so no recording was replaced. {path} holds {what}."]
    return ["The run did not finish, and nothing was recorded."]


def _replayed(notes: Notes, path: str) -> Iterator[str]:
    missed = f"; {len(notes.misses)} missed" if notes.misses else ""
    yield f"Replayed {plural(notes.replayed, 'HTTP call')} from {path}{missed}."
    if notes.stand_ins:
        yield f"Stand-ins took the place of {', '.join(sorted(notes.stand_ins))}."
    if notes.unused:
        unused = _listed(notes.unused_examples, notes.unused)
        yield f"{plural(notes.unused, 'recorded call')} went unused: {unused}."


def _warnings(notes: Notes) -> Iterator[str]:
    sentences = {
        "Forwarded when recording, but not now: {}. Set each, and name it with --env.": (
            notes.missing_settings
        ),
        "Connections that are not HTTP passed through, unrecorded: {}.": notes.not_http,
        "Connections that are not HTTP were stopped: {}. --allow-network lets them pass.": (
            notes.blocked
        ),
        "WebSockets passed through, unrecorded, and will not replay: {}.": notes.websockets,
        "The server refused MCPeak's certificate for {}. Its HTTP client pins certificates or has "
        "a trust store of its own: make it trust the file in SSL_CERT_FILE.": notes.refused,
        "Bodies passed through but were not kept: {}.": notes.not_kept,
    }
    for sentence, found in sentences.items():
        if found:
            yield sentence.format(_listed(sorted(found), len(found)))
    yield from sorted(notes.problems)[:MOST_NAMED]
    for miss in notes.stray_misses[:MOST_NAMED]:
        yield "\n".join(["Outside any tool call:", *miss.lines()])


def _listed(items: list[str], total: int) -> str:
    more = f" and {total - MOST_NAMED} more" if total > MOST_NAMED else ""
    return ", ".join(items[:MOST_NAMED]) + more
