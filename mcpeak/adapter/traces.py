"""One redacted JSON line for each call, in a file for each day."""

import os
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from mcpeak import jsontext
from mcpeak.adapter.call import Call
from mcpeak.adapter.credentials import Credentials
from mcpeak.adapter.state import State

Trace = dict[str, Any]
OK = "OK"
# Written before a writing action starts, and replaced when it ends.
UNFINISHED = "UNFINISHED"


def write(state: State, credentials: Credentials, call: Call, **outcome: Any) -> None:
    started = datetime.fromtimestamp(call.started_at, UTC).isoformat(timespec="milliseconds")
    given = {"task_id": call.task_id, "arguments": call.arguments, "steps": call.steps, **outcome}
    trace = {
        "id": call.id,
        "time": started,
        "tool": call.tool,
        "writes": call.writes,
        "attempts": call.attempts,
        "duration_ms": round(call.elapsed * 1000, 1),
    }
    # The line break comes first, so that a line cut short by a crash spoils no other.
    line = b"\n" + credentials.redact(trace | given)
    path = f"{state.folder}/traces/{started[:10]}.jsonl"
    if not os.access(path, os.F_OK):
        state.make("traces")
    with open(path, "ab", 0, opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        if file.write(line) < len(line):
            raise OSError("the disk is full")
        if call.writes:
            os.fsync(file.fileno())


def read(folder: Path, since: datetime | None, until: datetime | None) -> Iterator[Trace]:
    """Oldest first, from `since` up to but not including `until`."""
    for path in sorted(folder.glob("traces/*.jsonl")):
        if (since and path.stem < _day(since)) or (until and path.stem > _day(until)):
            continue
        for trace in sorted(_latest(path).values(), key=lambda trace: trace["time"]):
            started = datetime.fromisoformat(trace["time"])
            if (not since or since <= started) and (not until or started < until):
                yield trace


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


def _latest(path: Path) -> dict[str, Trace]:
    traces = {}
    with path.open("rb") as lines:
        for line in lines:
            with suppress(ValueError, LookupError, TypeError):
                trace = jsontext.parse(line)
                traces[trace["id"]] = trace
    return traces


def _day(moment: datetime) -> str:
    return moment.astimezone(UTC).date().isoformat()
