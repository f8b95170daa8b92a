"""One redacted JSON line for each call, in a file for each day."""

import os
import re
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from operator import itemgetter
from pathlib import Path
from typing import Any

from mcpeak.adapter.call import Call
from mcpeak.adapter.credentials import Credentials
from mcpeak.adapter.state import State
from mcpeak_recorder.base import jsontext

Trace = dict[str, Any]
OK = "OK"
# Written before a writing action starts, and replaced when it ends.
UNFINISHED = "UNFINISHED"

# Windows appends by seeking and then writing, so two threads could overwrite each other.
_APPENDING = threading.Lock()
_ID_AND_TIME = re.compile(rb'\{"id":"(\w+)","time":"([0-9T:.+-]+)"')


def write(state: State, credentials: Credentials, call: Call, ending: dict[str, Any]) -> None:
    """`ending` holds `code`, `message` and `repeated`."""
    started = _stamp(call.started)
    measured = {
        "id": call.id,
        "time": started,
        "writes": call.writes,
        "attempts": call.attempts,
        "duration_ms": round(call.elapsed * 1000, 1),
    }
    given = {"tool": call.tool, "task_id": call.task_id, "arguments": call.arguments}
    trace = measured | credentials.redact(given | {"steps": call.steps} | ending)
    path = f"{state.folder}/traces/{started[:10]}.jsonl"
    try:
        if not os.access(path, os.F_OK):
            state.make("traces")
        _append(path, jsontext.encode(trace), must_last=call.writes)
    except OSError as error:
        raise state.unavailable(error) from None


def _append(path: str, line: bytes, *, must_last: bool) -> None:
    with open(path, "ab", 0, opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        # The line break comes first, so that a line cut short by a crash spoils no other.
        with _APPENDING:
            written = file.write(b"\n" + line)
        if written <= len(line):
            raise OSError("the disk is full")
        if must_last:
            os.fsync(file.fileno())


def read(folder: Path, since: datetime | None, until: datetime | None) -> Iterator[Trace]:
    """Oldest first, from `since` up to but not including `until`."""
    start, end = _stamp(since) if since else "0", _stamp(until) if until else "Z"
    for path in sorted(folder.glob("traces/*.jsonl")):
        if not start[:10] <= path.stem <= end[:10]:
            continue
        calls = _lines_by_call(path)
        for call in sorted(calls, key=itemgetter(1)):
            if start <= call[1].decode() < end and (trace := _last_whole(calls[call])):
                yield trace


def _lines_by_call(path: Path) -> dict[tuple[bytes, ...], list[bytes]]:
    """By id and time, and unparsed: as objects, a day's traces would take eight times the room."""
    calls = defaultdict(list)
    with path.open("rb") as lines:
        for line in lines:
            if match := _ID_AND_TIME.match(line):
                calls[match.groups()].append(line)
    return calls


def _last_whole(lines: list[bytes]) -> Trace | None:
    for line in reversed(lines):
        with suppress(ValueError):
            trace: Trace = jsontext.parse(line)
            return trace
    return None


def as_case(trace: Trace, *, expect_failure: bool) -> dict[str, Any]:
    """Without its task id, so that the case really runs the action."""
    fields = {"code": trace["code"]} if expect_failure else {"ok": True}
    body = {
        "type": "object",
        "required": list(fields),
        "properties": {name: {"const": value} for name, value in fields.items()},
    }
    verb = "fails" if expect_failure else "no longer fails"
    return {
        "id": f"trace-{trace['id']}",
        "name": f"{trace['tool']} {verb} with {trace['code']}",
        "operation": {"type": "callTool", "tool": trace["tool"], "input": trace["arguments"]},
        "assertions": [
            {"type": "isError", "expected": expect_failure},
            {"type": "bodyMatchesSchema", "schema": body},
        ],
    }


def _stamp(moment: datetime) -> str:
    """Such texts sort as their times do."""
    return moment.astimezone(UTC).isoformat(timespec="milliseconds")
