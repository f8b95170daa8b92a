"""What a run saw, and how it is put to the user."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.base.plural import plural
from mcpeak_recorder.matching import Miss
from mcpeak_recorder.model import CALL_TOOL
lazy from mcpeak_recorder.review.review import reminder

MOST_NAMED = 5
RECORD_THE_SERVER = "To replay that server's own HTTP, record it with --url URL -- CMD."
_NETWORKS = {
    "isolated": "The server ran with no other network.",
    "allowed": "The server could use the network for all but HTTP (--allow-network).",
    "unenforced": "The server was not cut off from the network, as this system does not allow it.",
}


class Notes:
    """Gathered from any thread during a run. Most of the sets hold `host:port`."""

    def __init__(self) -> None:
        self.operations: Counter[str] = Counter()
        """By method."""
        self.recorded = self.replayed = self.overridden = self.unused = 0
        self.discarded_cases: list[str] = []
        self.saved: Sequence[str] = ()
        """What the writer has to say of a recording that was there before."""
        self.set_aside = ""
        self.unused_examples: list[str] = []
        self.varied: list[str] = []
        """What a replay allowed to vary, and why, as sentences."""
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
        self.relayed: set[str] = set()
        """The MCP servers that the command only relays to."""
        self.go_advice = ""

    @property
    def any_captured(self) -> bool:
        counts = self.recorded, self.replayed, self.overridden
        return bool(any(counts) or self.misses or self.discarded_cases)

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
    set_aside: str = ""
    """Where the run is kept, when it met an outage and replaced nothing. That fails the run."""


def summarise(notes: Notes, mode: str, path: str, finished: bool, network: str) -> Summary:
    lines: list[str] = []
    if mode in ("replay", "record-missing"):
        lines += _replayed(notes, path)
    if mode == "replay":
        lines.append(_NETWORKS[network])
    elif mode != "live":
        lines += _recorded(notes, mode, path, finished)
    warnings = list(_warnings(notes))
    if notes.relayed and mode not in ("live", "replay"):
        warnings.append(
            f"The command relays to the MCP server at {', '.join(sorted(notes.relayed))}, so this "
            f"recording will not replay. {RECORD_THE_SERVER}"
        )
    if finished and not notes.any_captured:
        warnings.append(
            "No HTTP call was captured. If the server made some, its client ignores the proxy: "
            "docs/recording.md lists the clients that can be captured."
        )
    hints: list[str] = []
    if notes.go_advice:
        warnings.append(notes.go_advice)
    elif network == "isolated":
        hints.append(
            "If it passes live, the server may need a local database: add --allow-network."
        )
    return Summary(
        mode=mode,
        path=path,
        tool_calls=notes.operations[CALL_TOOL],
        recorded=notes.recorded,
        replayed=notes.replayed,
        unused=notes.unused,
        isolated=network == "isolated",
        misses=notes.misses,
        lines=lines,
        warnings=warnings,
        hints=hints,
        set_aside=notes.set_aside,
    )


def _recorded(notes: Notes, mode: str, path: str, finished: bool) -> Iterator[str]:
    causes = plural(notes.operations[CALL_TOOL], "tool call")
    if others := notes.operations.total() - notes.operations[CALL_TOOL]:
        causes += f" and {plural(others, 'other request')}"
    what = f"{plural(notes.recorded, 'HTTP call')} from {causes}"
    if mode == "record-missing":
        what = plural(notes.recorded, "new HTTP call")
    if finished or mode == "append":
        if not notes.set_aside:
            yield f"Recorded {what} in {path}."
    elif path:
        yield f"The run did not finish, so no recording was replaced. {path} holds {what}."
    else:
        yield "The run did not finish, and nothing was recorded."
    yield from notes.saved
    if finished and notes.recorded and (line := reminder(notes.set_aside or path)):
        yield line
    if cases := notes.discarded_cases:
        yield f"Nothing was kept of the cases that failed: {_listed(cases, len(cases))}."


def _replayed(notes: Notes, path: str) -> Iterator[str]:
    missed = f"; {len(notes.misses)} missed" if notes.misses else ""
    yield f"Replayed {plural(notes.replayed, 'HTTP call')} from {path}{missed}."
    if notes.stand_ins:
        yield f"Stand-ins took the place of {', '.join(sorted(notes.stand_ins))}."
    yield from notes.varied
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
