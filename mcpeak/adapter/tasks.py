"""Running each task once, across threads, processes and restarts."""

import hashlib
import time
from typing import Any

from mcpeak.adapter.call import Call
from mcpeak.adapter.failure import Refusal
from mcpeak.adapter.state import State
from mcpeak_recorder.base.canonical import canonical

# How long past its timeout a task may stay unanswered before its process counts as dead.
GRACE = 15
_POLL = 0.02
_THIS_TASK = "WHERE tool = ? AND id = ?"


def claim(state: State, call: Call, identity: Any, *, may_write: bool) -> bytes | None:
    """The task's earlier result, or None once it is this call's to run and to `settle`."""
    key = (call.tool, call.task_id)
    digest = hashlib.sha256(canonical(identity).encode()).hexdigest()
    while True:
        now = time.time()
        with state.database() as database:
            if not may_write:
                abandoned = f"DELETE FROM tasks {_THIS_TASK} AND result IS NULL AND deadline < ?"
                database.execute(abandoned, (*key, now))
            new = (*key, digest, now + call.timeout + GRACE)
            if database.execute("INSERT OR IGNORE INTO tasks VALUES (?,?,?,?,NULL)", new).rowcount:
                return None
            query = f"SELECT digest, deadline, result FROM tasks {_THIS_TASK}"
            earlier_digest, deadline, result = database.execute(query, key).fetchone()
        if earlier_digest != digest:
            raise Refusal(
                "TASK_CONFLICT",
                "This task_id was already used with other arguments or settings.",
                "Use a new one for a new action.",
            )
        if result is not None:
            return bytes(result)
        _wait(call, deadline)


def settle(state: State, call: Call, result: bytes | None) -> None:
    """Keep a result, or free the task id."""
    key = (call.tool, call.task_id)
    with state.database() as database:
        if result is None:
            database.execute(f"DELETE FROM tasks {_THIS_TASK}", key)
        else:
            database.execute(f"UPDATE tasks SET result = ? {_THIS_TASK}", (result, *key))


def _wait(call: Call, deadline: float) -> None:
    if time.time() > deadline:
        raise Refusal(
            "OUTCOME_UNKNOWN",
            "The server stopped while it ran this task, so its change may have been made.",
            "Check, and use a new task_id to run it again.",
        )
    if call.elapsed + _POLL >= call.timeout:
        raise Refusal("TASK_RUNNING", "This task is still running.", "Ask again.", retryable=True)
    time.sleep(_POLL)
