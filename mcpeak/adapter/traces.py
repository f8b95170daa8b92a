"""One redacted JSON line for each call, in a file for each day."""

import os
from collections.abc import Iterable, Iterator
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

_FIELDS = {"id", "time", "tool", "task_id", "arguments", "writes", "duration_ms", "code"}


def write(state: State, credentials: Credentials, call: Call, ending: dict[str, Any]) -> None:
    """`ending` holds `code`, `message` and `repeated`."""
    started = datetime.fromtimestamp(call.started_at, UTC).isoformat(timespec="milliseconds")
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
        if file.write(b"\n" + line) <= len(line):
            raise OSError("the disk is full")
        if must_last:
            os.fsync(file.fileno())


def read(folder: Path, since: datetime | None, until: datetime | None) -> Iterator[Trace]:
    """Oldest first, from `since` up to but not including `until`."""
    for path in sorted(folder.glob("traces/*.jsonl")):
        if (since and path.stem < _day(since)) or (until and path.stem > _day(until)):
            continue
        for started, trace in sorted(_last_of_each_call(path), key=lambda entry: entry[0]):
            if (not since or since <= started) and (not until or started < until):
                yield trace


def _last_of_each_call(path: Path) -> Iterable[tuple[datetime, Trace]]:
    """Lines that are cut short, or are no traces, are passed over."""
    latest = {}
    with path.open("rb") as lines:
        for line in lines:
            with suppress(ValueError, TypeError):
                trace = jsontext.parse(line)
                if _FIELDS.issubset(trace):
                    latest[trace["id"]] = datetime.fromisoformat(trace["time"]), trace
    return latest.values()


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


def _day(moment: datetime) -> str:
    return moment.astimezone(UTC).date().isoformat()
