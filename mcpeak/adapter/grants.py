"""The operator's grants of writing, which running servers see at once."""

import time

from mcpeak.adapter.call import Call
from mcpeak.adapter.state import State

_COVERING = """
SELECT 1 FROM grants
WHERE (tool IS NULL OR tool = ?) AND (task IS NULL OR task = ?) AND (until IS NULL OR until > ?)
"""


def grant(state: State, tool: str | None, task: str | None, seconds: float | None) -> None:
    """None sets no limit of that kind."""
    until = None if seconds is None else time.time() + seconds
    with state.database() as database:
        database.execute("INSERT INTO grants VALUES (?,?,?)", (tool, task, until))


def revoke(state: State) -> int:
    with state.database() as database:
        return database.execute("DELETE FROM grants").rowcount


def is_granted(state: State, call: Call) -> bool:
    with state.database() as database:
        return bool(database.execute(_COVERING, (call.tool, call.task_id, time.time())).fetchone())
